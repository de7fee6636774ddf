// The flame graph: what is in sight, and what the pointer and the keys do to it.

const flames = {
	/** @type {Box} */
	root: new Box(null, 0),
	/** @type {Box} */
	zoomed: new Box(null, 0),
	/** @type {Placed[][]} */
	rows: [],
	/** @type {number[] | null} The path of the box that the keys have reached. */
	cursor: null,
};

function rowsToBottomOfSight() {
	const { scrollTop, clientHeight } = element('scroller');
	return Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT);
}

/** @param {number[] | null} path */
function placedAt(path) {
	const row = path && flames.rows[path.length] || [];
	return row.find(({ box }) => path && box.step === (path[path.length - 1] || 0) &&
			String(box.path) === String(path));
}

function paintFlames() {
	const { clientWidth, clientHeight, scrollTop } = element('scroller');
	const height = Math.min(clientHeight, element('extent').offsetHeight);
	const painter = new BoxPainter(startPainting('canvas', clientWidth, height), found.isMatch);
	const end = Math.min(flames.rows.length, rowsToBottomOfSight());
	for (let depth = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT)); depth < end; depth++) {
		for (const placed of flames.rows[depth]) {
			const y = depth * ROW_HEIGHT - scrollTop;
			painter.paint(placed, y, depth < flames.zoomed.depth);
			if (state.chosen && placed.box.fn === state.chosen)
				painter.outline(placed, y, 'black', 1.5);
		}
	}
	const cursor = document.activeElement === element('canvas') && placedAt(flames.cursor);
	if (cursor)
		painter.outline(cursor, cursor.box.depth * ROW_HEIGHT - scrollTop, '#1a56db', 2.5);
}

/**
 * Each new row of the inverted graph takes a pass over the stacks, so it ends just out of sight.
 */
function layOutFlames() {
	const mostRows = state.isInverted ? rowsToBottomOfSight() + 2 : Infinity;
	const isEmpty = sums.hasNegative || !flames.root.cost[VALUE];
	flames.rows = isEmpty ? [] : layOut(flames.zoomed, element('scroller').clientWidth, mostRows);
	const rowCount = flames.rows.length < mostRows ?
		flames.rows.length :
		Math.max(flames.rows.length, profile.tree.height + 1);
	element('extent').style.height = `${rowCount * ROW_HEIGHT}px`;
	element('nothing').hidden = !isEmpty;
	element('nothing').textContent = sums.hasNegative ?
		'Some stacks have a negative value, which a flame graph cannot show.' :
		'No samples match.';
	paintFlames();
}

/** @param {boolean} sumsAreNew */
function showFlames(sumsAreNew) {
	if (sumsAreNew)
		flames.root = rootBox();
	const box = flames.zoomed = boxAfter(flames.root, state.zoom);
	element('status').textContent = box.parent ?
		`Zoomed to ${formatShare(box.cost[VALUE])}: ${labelOf(box)}` :
		'Click a box to zoom, and press Escape to go back.';
	layOutFlames();
}

/** @param {Box} box */
function describeBox(box) {
	const { wholeName, image } = functions[box.fn];
	const lines =
		box instanceof RestBox ? [`${labelOf(box)}: click to spread out`] : [wholeName, image];
	lines.push(describeCost('total', box.cost));
	if (box.own[VALUE])
		lines.push(describeCost('self', box.own));
	lines.push(describeChange(box.fn));
	return lines.filter(Boolean).join('\n');
}

/** @param {MouseEvent} event */
function boxAt(event) {
	const { left, top } = element('canvas').getBoundingClientRect();
	const x = event.clientX - left, y = event.clientY - top + element('scroller').scrollTop;
	const row = flames.rows[Math.floor(y / ROW_HEIGHT)] || [];
	const placed = row.find((other) => x >= other.x && x < other.x + other.width);
	return placed && placed.box;
}

/** @param {Box} box */
function zoomTo(box) {
	change({ zoom: box.path, chosen: functions[box.fn].isTask ? 0 : box.fn });
}

/**
 * @param {Placed} from
 * @param {string} key
 * @returns {Placed | undefined}
 */
function neighbour(from, key) {
	const { depth, parent } = from.box, row = flames.rows[depth];
	switch (key) {
		case 'ArrowUp':
			return parent ? flames.rows[depth - 1].find(({ box }) => box === parent) : undefined;
		case 'ArrowDown':
			return (flames.rows[depth + 1] || []).find(({ box }) => box.parent === from.box);
		default:
			return row[row.indexOf(from) + (key === 'ArrowLeft' ? -1 : 1)];
	}
}

/** @param {KeyboardEvent} event */
function pressKeyOnFlames(event) {
	const from = placedAt(flames.cursor) || placedAt(flames.zoomed.path);
	if (!from || !/^(Arrow|Enter)/.test(event.key))
		return;
	event.preventDefault();
	if (event.key === 'Enter') {
		zoomTo(from.box);
		return;
	}
	const { box } = neighbour(from, event.key) || from, scroller = element('scroller');
	flames.cursor = box.path;
	element('status').textContent = describeBox(box).split('\n').join('; ');
	const top = box.depth * ROW_HEIGHT;
	scroller.scrollTop =
		Math.min(top, Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight));
	layOutFlames();
}

function listenToFlames() {
	const canvas = element('canvas');
	canvas.addEventListener('click', (event) => zoomTo(boxAt(event) || flames.zoomed));
	canvas.addEventListener('mousemove', (event) => {
		const box = boxAt(event);
		canvas.style.cursor = box ? 'pointer' : '';
		showTooltip(event, box ? describeBox(box) : '');
	});
	canvas.addEventListener('mouseleave', (event) => showTooltip(event, ''));
	canvas.addEventListener('keydown', pressKeyOnFlames);
	canvas.addEventListener('blur', paintFlames);
	element('scroller')
		.addEventListener('scroll', () => state.isInverted ? layOutFlames() : paintFlames());
}
