// The strip of cost over time. Dragging over it chooses a range, and a lane's name its thread.

const NAME_WIDTH = 170, AXIS_HEIGHT = 16, TOP_LANE_HEIGHT = 44, LANE_HEIGHT = 13;
const LEAST_COLUMN_WIDTH = 3, LEAST_TICK_GAP = 90, LEAST_DRAG = 3;

const strip = {
	/** @type {Lane[]} */
	lanes: [],
	timelessShare: 0,
	/** @type {{ x: number, hasMoved: boolean } | null} Where a drag began. */
	drag: null,
};

const stripWidth = () => element('time').clientWidth;
const namesWidth = () => strip.lanes.length > 1 ? Math.min(NAME_WIDTH, stripWidth() / 4) : 0;
const binWidth = () => (stripWidth() - namesWidth()) / times.bins;
const binsInColumn = () => Math.ceil(LEAST_COLUMN_WIDTH / binWidth());

/** @param {number} lane */
const laneTop = (lane) => AXIS_HEIGHT + (lane ? TOP_LANE_HEIGHT + 2 + (lane - 1) * LANE_HEIGHT : 0);

/**
 * @param {Float64Array} values
 * @param {number} first
 */
const columnAt = (values, first) => values.subarray(first, first + binsInColumn());

/** @param {Float64Array} values */
const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

/**
 * The mean of each column's bins, since the last column may have fewer.
 * @param {Lane} lane
 */
function columnsOf({ running, waiting }) {
	const columns = [], size = binsInColumn();
	for (let bin = 0; bin < times.bins; bin += size) {
		const bins = Math.min(size, times.bins - bin);
		const mean = (/** @type {Float64Array} */ values) =>
			sumOf(values.subarray(bin, bin + bins)) / bins;
		columns.push({ bin, bins, running: mean(running), waiting: mean(waiting) });
	}
	return columns;
}

/** @param {CanvasRenderingContext2D} pen */
function paintLanes(pen) {
	const lanes = strip.lanes.map(columnsOf), left = namesWidth(), width = binWidth();
	const peaks = lanes.map(
		(columns) => Math.max(...columns.map(({ running, waiting }) => running + waiting)));
	// Threads share a scale, so that they can be compared.
	const threadPeak = Math.max(...peaks.slice(1));
	lanes.forEach((columns, lane) => {
		const height = (lane ? LANE_HEIGHT : TOP_LANE_HEIGHT) - 1, bottom = laneTop(lane) + height;
		const scale = height / (lane ? threadPeak : peaks[0]);
		pen.fillStyle = '#8882';
		pen.fillRect(left, laneTop(lane), times.bins * width, height);
		for (const { bin, bins, running, waiting } of columns) {
			const x = Math.round(left + bin * width);
			const size = Math.round(left + (bin + bins) * width) - x;
			pen.fillStyle = WAITING_COLOUR;
			pen.fillRect(x, bottom, size, waiting > 0 ? -(running + waiting) * scale : 0);
			pen.fillStyle = RUNNING_COLOUR;
			pen.fillRect(x, bottom, size, running > 0 ? -Math.max(1, running * scale) : 0);
		}
	});
}

/** @param {CanvasRenderingContext2D} pen */
function paintStripText(pen) {
	const left = namesWidth(), room = Math.floor((left - 6) / pen.measureText('m').width);
	pen.fillStyle = textColour();
	pen.globalAlpha = 0.75;
	for (const { bin, label } of ticks((stripWidth() - left) / LEAST_TICK_GAP)) {
		const x = Math.round(left + bin * binWidth());
		pen.fillRect(x, 3, 1, AXIS_HEIGHT - 3);
		if (x + 4 + pen.measureText(label).width <= stripWidth())
			pen.fillText(label, x + 4, AXIS_HEIGHT - 4);
	}
	if (left)
		strip.lanes.forEach(
			({ thread }, lane) => pen.fillText(shorten(thread || 'all threads', room), 0,
				laneTop(lane) + (lane ? LANE_HEIGHT - 3 : TOP_LANE_HEIGHT / 2 + 3)));
}

/** @param {boolean} lanesAreStale */
function showStrip(lanesAreStale) {
	if (times.bins > 1 && lanesAreStale)
		Object.assign(strip, sumLanes(times.bins));
	element('time').hidden = times.bins <= 1 || strip.timelessShare === 1 && !state.range;
	if (element('time').hidden)
		return;
	const timeless = strip.timelessShare ?
		` ${formatShare(strip.timelessShare, 1)} of the cost has no time, and is in no range.` :
		'';
	element('range').textContent = (state.range ? `Only ${formatRange(...state.range)}.` :
												  `${describeSpan()}. Drag to choose a range.`) +
		timeless;
	const pen = startPainting('strip', stripWidth(), laneTop(strip.lanes.length));
	paintLanes(pen);
	paintStripText(pen);
	const [first, end] = state.range || [0, 0], style = element('window').style;
	element('window').hidden = !state.range;
	style.left = `${first * binWidth()}px`;
	style.width = `${(end - first) * binWidth()}px`;
	element('shade').style.left = `${namesWidth()}px`;
}

/** @param {MouseEvent} event */
function pointOnStrip(event) {
	const { left, top } = element('strip').getBoundingClientRect();
	const lane = strip.lanes.filter((_, i) => laneTop(i) <= event.clientY - top).pop();
	return { x: event.clientX - left - namesWidth(), lane: lane || strip.lanes[0] };
}

/** @param {number} x */
const binAt = (x) => Math.max(0, Math.min(times.bins - 1, Math.floor(x / binWidth())));

/** @param {MouseEvent} event */
function describePoint(event) {
	const { x, lane } = pointOnStrip(event);
	if (x < 0)
		return lane.thread && `${lane.thread}\nClick to show only this thread.`;
	const first = binAt(x) - binAt(x) % binsInColumn(), running = columnAt(lane.running, first);
	const waiting = sumOf(columnAt(lane.waiting, first));
	const cost =
		formatValue(sumOf(running)) + (waiting ? ` running, ${formatValue(waiting)} waiting` : '');
	return [formatRange(first, first + running.length), lane.thread, cost].filter(Boolean).join(
		'\n');
}

/** @param {PointerEvent} event */
function movePointerOnStrip(event) {
	const drag = strip.drag, { x } = pointOnStrip(event);
	showTooltip(event, drag ? '' : describePoint(event));
	element('strip').style.cursor = x < 0 ? 'pointer' : '';
	if (!drag || !drag.hasMoved && Math.abs(x - drag.x) < LEAST_DRAG)
		return;
	drag.hasMoved = true;
	show({ range: [binAt(Math.min(x, drag.x)), binAt(Math.max(x, drag.x)) + 1] });
}

/** @param {PointerEvent} event */
function releasePointerOnStrip(event) {
	const drag = strip.drag, { x, lane } = pointOnStrip(event);
	strip.drag = null;
	if (drag && drag.hasMoved)
		keepStateInAddress();
	else if (drag && x < 0)
		changeFilter('thread', lane.thread);
	else if (drag)
		change({ range: null });
}

/** @param {KeyboardEvent} event */
function pressKeyOnStrip(event) {
	const [first, end] = state.range || [0, times.bins], size = end - first;
	const half = Math.ceil(size / 2), moves = new Map([
		['ArrowLeft', [first - half, size]],
		['ArrowRight', [first + half, size]],
		['ArrowDown', [first + Math.floor((size - half) / 2), half]],
		['ArrowUp', [first - half, Math.min(2 * size, times.bins)]],
	]);
	const [wanted, length] = moves.get(event.key) || [];
	if (!length)
		return;
	event.preventDefault();
	const start = Math.max(0, Math.min(wanted, times.bins - length));
	change({ range: length < times.bins ? [start, start + length] : null });
}

function listenToStrip() {
	const canvas = element('strip');
	canvas.addEventListener('pointerdown', (event) => {
		strip.drag = { x: pointOnStrip(event).x, hasMoved: false };
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener('pointermove', movePointerOnStrip);
	canvas.addEventListener('pointerup', releasePointerOnStrip);
	canvas.addEventListener('pointercancel', () => strip.drag = null);
	canvas.addEventListener('pointerleave', (event) => showTooltip(event, ''));
	canvas.addEventListener('keydown', pressKeyOnStrip);
}
