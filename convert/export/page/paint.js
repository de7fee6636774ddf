// How things look on a canvas: the colours, and one box of the flame graph.

const ROW_HEIGHT = 18;
const LEAST_LABEL_WIDTH = 24;
const FONT = '11px ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace';
const MATCH_COLOUR = '#d98cff';
const NEUTRAL_COLOUR = '#d5d5d5';
const RUNNING_COLOUR = '#ee8a4e';
const WAITING_COLOUR = '#8ab4f0';
const HATCH_SIZE = 5;
const LEAST_COLOURED_CHANGE = 0.005;

/**
 * Sizes and clears a canvas, and gives what draws on it in the page's pixels.
 * @param {string} id
 * @param {number} width
 * @param {number} height
 */
function startPainting(id, width, height) {
	const canvas = /** @type {HTMLCanvasElement} */ (element(id));
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = FONT;
	return pen;
}

const textColour = () => getComputedStyle(document.body).color;

/** @param {CanvasRenderingContext2D} pen */
function hatching(pen) {
	const tile =
		Object.assign(document.createElement('canvas'), { width: HATCH_SIZE, height: HATCH_SIZE });
	const tilePen = /** @type {CanvasRenderingContext2D} */ (tile.getContext('2d'));
	tilePen.fillStyle = '#e4e0da';
	tilePen.fillRect(0, 0, HATCH_SIZE, HATCH_SIZE);
	tilePen.fillStyle = '#8d8780';
	for (let i = 0; i < HATCH_SIZE; i++)
		tilePen.fillRect(i, HATCH_SIZE - 1 - i, 1, 1);
	return /** @type {CanvasPattern} */ (pen.createPattern(tile, 'repeat'));
}

/** @param {string} text */
function hash(text) {
	let value = 0;
	for (let i = 0; i < text.length; i++)
		value = (value * 31 + text.charCodeAt(i)) % 65521;
	return value;
}

/**
 * The program's functions are red to orange, libraries' yellow, and the kernel's green.
 * @param {number} fn
 */
function runningColour(fn) {
	const { name, image } = functions[fn], variant = hash(name);
	const isKernel = /^\[kernel|^vmlinu|\.ko\b/.test(image), isLibrary = /\.so\b/.test(image);
	const [hue, saturation] = isKernel ? [115, 42] : isLibrary ? [42, 72] : [10, 88];
	return `hsl(${hue + variant % 24} ${saturation}% ${67 + variant % 11}%)`;
}

/** @param {number} fn */
const waitingColour = (fn) =>
	`hsl(${205 + hash(functions[fn].name) % 17} 75% ${73 + hash(functions[fn].name) % 9}%)`;

/**
 * Red for dearer and blue for cheaper, and the stronger the more of this box the change is.
 * @param {Box} box
 */
function changeColour(box) {
	const isInclusive = stored.difference && stored.difference.isInclusive;
	const isSampled = box instanceof CallerBox && box.path.filter((step) => step > 0).length === 1;
	const here = isInclusive || isSampled ? box.cost : box.own;
	const inAll = (isInclusive ? sums.total : sums.own).at(box.fn);
	const growth = (here[NEW] - here[OLD]) / box.cost[VALUE];
	// Only the function as a whole is known to have changed, so a box that goes against it may be
	// noise.
	const agrees = growth * Math.sign(inAll[NEW] - inAll[OLD]) >= LEAST_COLOURED_CHANGE;
	if (!functions[box.fn].hasChanged || !agrees)
		return NEUTRAL_COLOUR;
	return `hsl(${growth > 0 ? 4 : 212} 92% ${88 - 24 * Math.sqrt(Math.abs(growth))}%)`;
}

/**
 * A path, as in Go's names, goes first: it is what neighbours have in common.
 * @param {string} name
 * @param {number} room
 */
function shorten(name, room) {
	if (name.length > room)
		name = name.replace(/^[\w.@~/-]*\/(?=.)/, '');
	return name.length > room ? `${[...name].slice(0, room - 1).join('')}…` : name;
}

/** @param {Box} box */
function labelOf(box) {
	if (!(box instanceof RestBox))
		return nameOf(box.fn);
	const count = box.members.length;
	return `${NUMBER.format(count)} narrow ${count === 1 ? 'box' : 'boxes'}`;
}

/** Paints boxes on one canvas. */
class BoxPainter {
	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Uint8Array} isMatch By function.
	 */
	constructor(pen, isMatch) {
		this.pen = pen;
		this.isMatch = isMatch;
		this.hatching = hatching(pen);
		this.letterWidth = pen.measureText('m').width;
	}

	/**
	 * A box that both ran and waited has the colour of the greater part, and a bar for the lesser.
	 * @param {Box} box
	 * @returns {[string | CanvasPattern, string?, number?]} Its fill, and any bar's colour and
	 *     share.
	 */
	fillOf(box) {
		if (box instanceof RestBox)
			return [this.hatching];
		if (this.isMatch[box.fn])
			return [MATCH_COLOUR];
		if (stored.difference)
			return [changeColour(box)];
		const waiting = box.cost[WAITING] / box.cost[VALUE];
		if (functions[box.fn].isTask)
			return waiting ? [NEUTRAL_COLOUR, RUNNING_COLOUR, 1 - waiting] : [NEUTRAL_COLOUR];
		return waiting > 0.5 ? [waitingColour(box.fn), RUNNING_COLOUR, 1 - waiting] :
							   [runningColour(box.fn), WAITING_COLOUR, waiting];
	}

	/**
	 * @param {Placed} placed
	 * @param {number} y
	 * @param {boolean} isFaint
	 */
	paint({ box, x, width }, y, isFaint) {
		const pen = this.pen, inner = width > 3 ? width - 1 : width;
		const [fill, barColour, barShare] = this.fillOf(box);
		pen.globalAlpha = isFaint ? 0.6 : 1;
		pen.fillStyle = fill;
		pen.fillRect(x, y, inner, ROW_HEIGHT - 1);
		if (barColour && barShare) {
			pen.fillStyle = barColour;
			pen.fillRect(x, y + ROW_HEIGHT - 4, inner * barShare, 3);
		}
		pen.globalAlpha = 1;
		if (width < LEAST_LABEL_WIDTH)
			return;
		const room = Math.floor((width - 7) / this.letterWidth), label = labelOf(box);
		if (box instanceof RestBox) {
			if (label.length > room)
				return;
			pen.fillStyle = '#e4e0da';
			pen.fillRect(x + 1, y + 2, label.length * this.letterWidth + 4, ROW_HEIGHT - 5);
		}
		pen.fillStyle = 'black';
		pen.fillText(shorten(label, room), x + 3, y + ROW_HEIGHT - 5, width - 5);
	}

	/**
	 * @param {Placed} placed
	 * @param {number} y
	 * @param {string} colour
	 * @param {number} thickness
	 */
	outline({ x, width }, y, colour, thickness) {
		this.pen.strokeStyle = colour;
		this.pen.lineWidth = thickness;
		this.pen.strokeRect(x + thickness / 2, y + thickness / 2,
			Math.max(0, width - 1 - thickness), ROW_HEIGHT - 1 - thickness);
	}
}
