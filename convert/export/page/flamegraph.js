// Draws the profile that flamegraph.c puts in the page. Boxes are made only when they are wide
// enough to see, so the work follows the screen and not the number of stacks. Names reach the
// page only through textContent and fillText(), and so stay text.
'use strict';

const ROW_HEIGHT = 18;
const LEAST_BOX_WIDTH = 0.5;
const LEAST_LABEL_WIDTH = 24;
const FONT = '11px ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace';
const MATCH_COLOUR = '#d98cff';
const ROOT_COLOUR = '#d5d5d5';
const UNIT_STEPS = {
	nanoseconds: [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']],
	bytes: [[2 ** 30, 'GiB'], [2 ** 20, 'MiB'], [2 ** 10, 'KiB'], [1, 'B']],
};
const NONE = -1;

const element = (id) => document.getElementById(id);
const profile = JSON.parse(element('profile').textContent);

// The call tree

/** Arrays by node. A node comes before its descendants, which end just before `end`. */
function readTree(numbers) {
	const size = numbers.length / 4;
	const tree = { size };
	for (const name of ['parent', 'end', 'fn'])
		tree[name] = new Int32Array(size);
	for (const name of ['ownCount', 'ownValue', 'count', 'value'])
		tree[name] = new Float64Array(size);

	const path = [];
	for (let node = 0; node < size; node++) {
		const depth = numbers[4 * node];
		path[depth] = node;
		tree.parent[node] = depth ? path[depth - 1] : NONE;
		tree.end[node] = node + 1;
		tree.fn[node] = numbers[4 * node + 1];
		tree.count[node] = tree.ownCount[node] = numbers[4 * node + 2];
		tree.value[node] = tree.ownValue[node] = numbers[4 * node + 3];
	}
	for (let node = size - 1; node >= 0; node--) {
		const parent = tree.parent[node];
		if (parent === NONE)
			continue;
		tree.count[parent] += tree.count[node];
		tree.value[parent] += tree.value[node];
		tree.end[parent] = Math.max(tree.end[parent], tree.end[node]);
	}
	return tree;
}

const tree = readTree(profile.nodes);
const nameOf = (fn) => fn === NONE ? 'all' : profile.functions[fn][0];
const longNameOf = (fn) => profile.functions[fn]?.[2] ?? nameOf(fn);
const imageOf = (fn) => fn === NONE ? '' : profile.images[profile.functions[fn][1]];

// Boxes

class Box {
	constructor(parent, fn) {
		this.parent = parent;
		this.fn = fn;
		this.depth = parent ? parent.depth + 1 : 0;
		this.count = this.value = this.ownCount = this.ownValue = 0;
		this.known = null;
	}

	/** Widest first. */
	get children() {
		this.known ??= this.findChildren().sort((a, b) => b.value - a.value || a.fn - b.fn);
		return this.known;
	}
}

/** A function, above those that it calls. */
class CalleeBox extends Box {
	constructor(parent, node) {
		super(parent, node === NONE ? NONE : tree.fn[node]);
		this.node = node;
		if (node === NONE)
			return;
		this.count = tree.count[node];
		this.value = tree.value[node];
		this.ownCount = tree.ownCount[node];
		this.ownValue = tree.ownValue[node];
	}

	findChildren() {
		const children = [];
		const end = this.node === NONE ? tree.size : tree.end[this.node];
		for (let node = this.node + 1; node < end; node = tree.end[node])
			children.push(new CalleeBox(this, node));
		return children;
	}
}

/** A function, above its callers. It holds the stacks through it: their leaves and next nodes. */
class CallerBox extends Box {
	constructor(parent, fn) {
		super(parent, fn);
		this.stacks = [];
	}

	add(leaf, next) {
		this.count += tree.ownCount[leaf];
		this.value += tree.ownValue[leaf];
		if (next !== NONE)
			this.stacks.push(leaf, next);
	}

	findChildren() {
		const children = new Map();
		for (let i = 0; i < this.stacks.length; i += 2) {
			const node = this.stacks[i + 1], fn = tree.fn[node];
			if (!children.has(fn))
				children.set(fn, new CallerBox(this, fn));
			children.get(fn).add(this.stacks[i], tree.parent[node]);
		}
		this.stacks = null;
		return [...children.values()];
	}
}

function calleeRoot() {
	const root = new CalleeBox(null, NONE);
	for (const child of root.children) {
		root.count += child.count;
		root.value += child.value;
	}
	return root;
}

function callerRoot() {
	const root = new CallerBox(null, NONE);
	for (let node = 0; node < tree.size; node++)
		if (tree.ownValue[node] || tree.ownCount[node])
			root.add(node, node);
	return root;
}

const all = calleeRoot();
const state = { root: all, zoomed: all, rows: [], matches: new Uint8Array(0) };

// Figures

function formatValue(value) {
	const steps = Object.hasOwn(UNIT_STEPS, profile.unit) ? UNIT_STEPS[profile.unit] : [];
	const step = steps.find(([size]) => value >= size);
	if (step)
		return `${Number((value / step[0]).toFixed(2))} ${step[1]}`;
	const unit = profile.unit === 'count' ? profile.valueName : profile.unit;
	return `${value.toLocaleString('en')} ${unit}`;
}

function formatCost(count, value) {
	const counted = `${count.toLocaleString('en')} ${profile.countName}, `;
	return (profile.countName ? counted : '') + formatValue(value);
}

const formatShare = (value) => `${(all.value ? 100 * value / all.value : 0).toFixed(2)}%`;

function describe(box) {
	const lines = [longNameOf(box.fn), imageOf(box.fn)];
	lines.push(`total ${formatShare(box.value)}: ${formatCost(box.count, box.value)}`);
	if (box.ownValue)
		lines.push(`self ${formatShare(box.ownValue)}: ${formatCost(box.ownCount, box.ownValue)}`);
	return lines.filter(Boolean).join('\n');
}

// Drawing

function hash(text) {
	let value = 0;
	for (let i = 0; i < text.length; i++)
		value = (value * 31 + text.charCodeAt(i)) % 65521;
	return value;
}

/** An image's functions have neighbouring hues. */
const colours = profile.functions.map(([name], fn) => {
	const image = imageOf(fn);
	const isKernel = /^\[kernel|^vmlinu|\.ko\b/.test(image), isLibrary = /\.so\b/.test(image);
	const hue = isKernel ? 190 : isLibrary ? 75 : 12;
	return `hsl(${hue + hash(name) % 36} ${isLibrary ? 55 : 85}% ${66 + hash(name) % 11}%)`;
});

/** Fills state.rows with the boxes that can be seen, as lists by depth. */
function layOut(width) {
	const rows = state.rows = [];
	for (let box = state.zoomed; box; box = box.parent)
		rows[box.depth] = [{ box, x: 0, width }];
	const scale = width / state.zoomed.value;
	for (let depth = state.zoomed.depth; rows[depth]; depth++) {
		for (let { box, x } of rows[depth]) {
			for (const child of box.children) {
				const childWidth = child.value * scale;
				if (!(childWidth >= LEAST_BOX_WIDTH))
					break;
				(rows[depth + 1] ??= []).push({ box: child, x, width: childWidth });
				x += childWidth;
			}
		}
	}
}

/** A path, as in Go's names, goes first: it is what neighbours have in common. */
function shorten(name, room) {
	if (name.length > room)
		name = name.replace(/^[\w.@~/-]*\/(?=.)/, '');
	return name.length > room ? `${[...name].slice(0, room - 1).join('')}…` : name;
}

function drawBox(context, { box, x, width }, y, letterWidth) {
	context.globalAlpha = box.depth < state.zoomed.depth ? 0.55 : 1;
	context.fillStyle = state.matches[box.fn] ? MATCH_COLOUR : colours[box.fn] ?? ROOT_COLOUR;
	context.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
	if (width < LEAST_LABEL_WIDTH)
		return;
	const label = shorten(nameOf(box.fn), Math.floor((width - 7) / letterWidth));
	context.globalAlpha = 1;
	context.fillStyle = 'black';
	context.fillText(label, x + 3, y + ROW_HEIGHT - 5, width - 5);
}

function draw() {
	const { clientWidth, clientHeight, scrollTop } = element('scroller');
	const canvas = element('canvas'), context = canvas.getContext('2d');
	const height = Math.min(clientHeight, state.rows.length * ROW_HEIGHT);
	canvas.style.width = `${clientWidth}px`;
	canvas.style.height = `${height}px`;
	canvas.width = Math.round(clientWidth * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = FONT;
	const letterWidth = context.measureText('m').width;
	const end = Math.min(state.rows.length, (scrollTop + height) / ROW_HEIGHT);
	for (let depth = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT)); depth < end; depth++)
		for (const placed of state.rows[depth])
			drawBox(context, placed, depth * ROW_HEIGHT - scrollTop, letterWidth);
}

function zoom(box) {
	state.zoomed = box;
	layOut(element('scroller').clientWidth);
	element('extent').style.height = `${state.rows.length * ROW_HEIGHT}px`;
	element('reset').disabled = !box.parent;
	element('status').textContent = box.parent ?
		`Zoomed to ${formatShare(box.value)}: ${nameOf(box.fn)}` :
		'Click a box to zoom, and press Escape to go back. Press / to search.';
	draw();
}

// Interaction

function matcher(text) {
	const pattern = /^\/(.+)\/$/.exec(text);
	if (!pattern)
		return (name) => text !== '' && name.toLowerCase().includes(text.toLowerCase());
	const expression = new RegExp(pattern[1]);
	return (name) => expression.test(name);
}

/** A sample counts once, however many of its frames match. */
function matchedValue() {
	let value = 0;
	for (let node = 0; node < tree.size;) {
		const matches = state.matches[tree.fn[node]];
		value += matches ? tree.value[node] : 0;
		node = matches ? tree.end[node] : node + 1;
	}
	return value;
}

function search() {
	const text = element('search').value;
	try {
		const matches = matcher(text);
		state.matches = Uint8Array.from(profile.functions,
			(_, fn) => matches(nameOf(fn)) || matches(longNameOf(fn)));
		element('matched').textContent = text && `Matched ${formatShare(matchedValue())}`;
	} catch {
		state.matches.fill(0);
		element('matched').textContent = 'Not a valid pattern';
	}
	draw();
}

function boxAt(event) {
	const { left, top } = element('canvas').getBoundingClientRect();
	const x = event.clientX - left, y = event.clientY - top + element('scroller').scrollTop;
	const row = state.rows[Math.floor(y / ROW_HEIGHT)] ?? [];
	return row.find((placed) => x >= placed.x && x < placed.x + placed.width)?.box;
}

function showTooltip(event) {
	const box = boxAt(event), tooltip = element('tooltip');
	tooltip.hidden = !box;
	element('canvas').style.cursor = box ? 'pointer' : '';
	if (!box)
		return;
	tooltip.textContent = describe(box);
	tooltip.style.left = '0';
	const { offsetWidth, offsetHeight } = tooltip;
	const fitsBelow = event.clientY + 16 + offsetHeight < innerHeight;
	tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - offsetWidth))}px`;
	tooltip.style.top = `${Math.max(0, event.clientY + (fitsBelow ? 16 : -8 - offsetHeight))}px`;
}

function chooseDirection() {
	state.root = element('inverted').checked ? callerRoot() : all;
	element('scroller').scrollTop = 0;
	zoom(state.root);
}

function pressKey(event) {
	if (event.target === element('search'))
		return;
	if (event.key === 'Escape') {
		zoom(state.root);
	} else if (event.key === '/' || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
		event.preventDefault();
		element('search').select();
	}
}

element('canvas').addEventListener('click', (event) => zoom(boxAt(event) ?? state.zoomed));
element('canvas').addEventListener('mousemove', showTooltip);
element('canvas').addEventListener('mouseleave', () => element('tooltip').hidden = true);
element('scroller').addEventListener('scroll', draw);
element('search').addEventListener('input', search);
element('inverted').addEventListener('change', chooseDirection);
element('reset').addEventListener('click', () => zoom(state.root));
addEventListener('keydown', pressKey);
addEventListener('resize', () => zoom(state.zoomed));

element('title').textContent = profile.title;
for (const text of profile.caveats) {
	element('caveats').appendChild(document.createElement('li')).textContent = text;
}
element('total').textContent = `${profile.valueName}: ${formatCost(all.count, all.value)}`;
document.title = `${profile.title} - flame graph`;
chooseDirection();
