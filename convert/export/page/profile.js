// Reads the data that writer.c puts in the page.

const CONTEXT_SIZE = 7;
const WAITING_STATES = ['blocked', 'preempted'];

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {StoredProfile} */
const stored = JSON.parse(String(element('profile').textContent));

/**
 * From "void java.lang.Thread.run()" to "Thread.run", since a box has room only for a name's start.
 * @param {string} name
 */
const withoutJavaSignature = (name) =>
	name.replace(/^[\w.$[\]]+ (?:\w+\.)*([\w$]+\.[\w$<>]+)\([^()]*\)$/, '$1');

/** @type {NamedFunction[]} Function 0 is the root's. */
const functions = [
	{ name: 'all', wholeName: 'all', image: '', isTask: true, hasChanged: false },
	...stored.functions.map(([name, image, flags, wholeName]) => ({
		name: withoutJavaSignature(name),
		wholeName: wholeName || name,
		image: stored.images[image] === name ? '' : stored.images[image],
		isTask: Boolean(flags & 1),
		hasChanged: Boolean(flags & 2),
	})),
];

/** @type {Profile} */
let profile;

/** @param {Column} column */
async function inflate(column) {
	const text = atob(column), deflated = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		deflated[i] = text.charCodeAt(i);
	const stream = new DecompressionStream('deflate');
	const writer = stream.writable.getWriter(), reader = stream.readable.getReader();
	writer.write(deflated);
	writer.close();
	const pieces = [];
	for (let piece = await reader.read(); !piece.done; piece = await reader.read())
		pieces.push(piece.value);
	return pieces;
}

/**
 * @param {Column} column
 * @param {boolean} isSigned
 */
async function readColumn(column, isSigned = false) {
	const pieces = await inflate(column);
	let count = 0;
	for (const piece of pieces)
		for (let i = 0; i < piece.length; i++)
			count += 1 - (piece[i] >> 7);
	const numbers = new Float64Array(count);
	// Bitwise operators stop at 32 bits, and weights do not.
	let at = 0, number = 0, scale = 1, sign = 0;
	for (const piece of pieces) {
		for (let i = 0; i < piece.length; i++) {
			if (scale === 1)
				sign = piece[i] & 1;
			number += (piece[i] & 127) * scale;
			scale *= 128;
			if (piece[i] >= 128)
				continue;
			numbers[at++] = isSigned ? (sign ? -(number + 1) : number) / 2 : number;
			number = 0;
			scale = 1;
		}
	}
	return numbers;
}

/** @returns {Promise<Tree>} */
async function readTree() {
	const climbs = await readColumn(stored.nodes.climb);
	const codes = await readColumn(stored.nodes.callee);
	const newCallees = await readColumn(stored.nodes.fn);
	const size = climbs.length + 1;
	const parent = new Int32Array(size), fn = new Int32Array(size);
	const end = new Int32Array(size).fill(size), isOutermost = new Uint8Array(size);
	const callees = functions.map(() => /** @type {number[]} */ ([]));
	const timesAbove = new Int32Array(functions.length);
	let depth = 0, height = 0, calleesMet = 0, functionsMet = 0;
	for (let node = 1; node < size; node++) {
		let above = node - 1;
		for (let climb = climbs[node - 1]; climb > 0; climb--, depth--) {
			end[above] = node;
			timesAbove[fn[above]]--;
			above = parent[above];
		}
		const known = callees[fn[above]];
		const code = codes[node - 1] || known.push(newCallees[calleesMet++] || ++functionsMet);
		parent[node] = above;
		fn[node] = known[code - 1];
		isOutermost[node] = timesAbove[fn[node]]++ ? 0 : 1;
		height = Math.max(height, ++depth);
	}
	return { parent, end, fn, isOutermost, height };
}

/** Also numbers the stacks, which are the nodes that have rows. */
async function readRows() {
	const nodeSteps = await readColumn(stored.rows.nodeStep);
	const binSteps = await readColumn(stored.rows.binStep, true);
	/** @type {Rows} */
	const rows = {
		stack: new Int32Array(nodeSteps.length),
		context: new Int32Array(await readColumn(stored.rows.context)),
		bin: new Int32Array(nodeSteps.length),
		length: new Float64Array(nodeSteps.length).fill(1),
		line: new Int32Array(await readColumn(stored.rows.line)),
		count: await readColumn(stored.rows.count, true),
		weight: await readColumn(stored.rows.weight, true),
	};
	const nodes = [0];
	for (let row = 0, node = 0, bin = 0; row < nodeSteps.length; row++) {
		node += nodeSteps[row];
		if (nodeSteps[row] || !row)
			nodes.push(node);
		rows.stack[row] = nodes.length - 1;
		rows.bin[row] = bin += binSteps[row];
	}
	return { rows, nodeOfStack: new Int32Array(nodes) };
}

/**
 * @param {Float64Array} fields Those of struct page_context.
 * @param {Float64Array} labels
 * @returns {Context}
 */
function readContext([measure, side, host, process, thread, threadId, labelSet], labels) {
	const threadName = stored.names[thread] || stored.names[process];
	const threads = [threadName || '[unknown]'];
	if (threadId)
		threads.push(`${threads[0]} (${threadId - 1})`);
	const values = new Map([
		['host', [stored.names[host] || '[unknown]']],
		['process', [stored.names[process] || '[unknown]']],
		['thread', threads],
	]);
	for (let label = labelSet; label; label = labels[3 * label - 3]) {
		const key = `label:${stored.names[labels[3 * label - 2]]}`;
		const value = stored.names[labels[3 * label - 1]] || '[empty]';
		values.set(key, [...new Set([...values.get(key) || [], value])]);
	}
	const hasWaits = stored.events.some((event) => event.measure === measure && event.hasWaits);
	const states = values.get('label:state') || [];
	const isWaiting = hasWaits && states.some((name) => WAITING_STATES.includes(name));
	return { measure, isNew: side === 1, isWaiting, values };
}

async function readContexts() {
	const fields = await readColumn(stored.contexts), labels = await readColumn(stored.labels);
	const contexts = [];
	for (let at = 0; at < fields.length; at += CONTEXT_SIZE)
		contexts.push(readContext(fields.subarray(at, at + CONTEXT_SIZE), labels));
	return contexts;
}

/**
 * A wait goes on from the start of its bin, so it may cover more of them.
 * @param {Rows} rows
 * @param {Context[]} contexts
 */
function lengthenWaits({ bin, context, count, length, weight }, contexts) {
	const times = stored.times;
	for (let row = 0; times && row < bin.length; row++) {
		if (!bin[row] || !contexts[context[row]].isWaiting)
			continue;
		const milliseconds = weight[row] / Math.max(1, count[row]) / 1e6;
		length[row] = Math.max(1, Math.min(milliseconds / times.width, times.bins - bin[row] + 1));
	}
}

async function readLines() {
	const fields = await readColumn(stored.lines), texts = stored.lineTexts;
	const lines = [{ file: '', number: 0, text: '' }];
	for (let at = 0; at < fields.length; at += 3)
		lines.push(
			{ file: texts[fields[at]], number: fields[at + 1], text: texts[fields[at + 2]] });
	return lines;
}

async function readProfile() {
	const tree = await readTree();
	const { rows, nodeOfStack } = await readRows();
	const firstStack = findFirstStacks(tree, nodeOfStack), contexts = await readContexts();
	lengthenWaits(rows, contexts);
	profile = {
		tree,
		nodeOfStack,
		firstStack,
		rows,
		leafSpans: listLeafSpans(tree, nodeOfStack),
		outermostSpans: listOutermostSpans(tree, firstStack),
		contexts,
		lines: await readLines(),
	};
}
