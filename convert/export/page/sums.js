// Adds up the rows that the filters and the range of time let through.

// A cost is three numbers. The first gives widths, and the others depend on the kind of page.
const VALUE = 0, COUNT = 1, WAITING = 2, OLD = 1, NEW = 2;

/** A cost for each of several things. */
class Costs {
	/** @param {number} size */
	constructor(size) {
		this.numbers = new Float64Array(3 * size);
	}

	/** @param {number} index */
	at(index) {
		return [this.part(index, 0), this.part(index, 1), this.part(index, 2)];
	}

	/**
	 * @param {number} index
	 * @param {number} part
	 */
	part(index, part) {
		return this.numbers[3 * index + part];
	}

	/**
	 * @param {number} index
	 * @param {Costs} source
	 * @param {number} from
	 */
	add(index, source, from) {
		this.numbers[3 * index] += source.numbers[3 * from];
		this.numbers[3 * index + 1] += source.numbers[3 * from + 1];
		this.numbers[3 * index + 2] += source.numbers[3 * from + 2];
	}
}

const sums = {
	/** By context. */
	isChosen: new Uint8Array(0),
	/** Of the event, before any choice. */
	whole: 0,
	ofStack: new Costs(0),
	ofNode: new Costs(0),
	own: new Costs(functions.length),
	total: new Costs(functions.length),
	hasNegative: false,
};

const rowValues = () => shownEvent().showsCount ? profile.rows.count : profile.rows.weight;

/** The value of the shown event in each context, at all times. */
function valuesOfContexts() {
	const { rows, contexts } = profile, values = rowValues();
	const totals = new Float64Array(contexts.length);
	for (let row = 0; row < values.length; row++)
		totals[rows.context[row]] += values[row];
	return totals.map((total, i) => contexts[i].measure === shownEvent().measure ? total : 0);
}

function chooseContexts() {
	sums.whole = valuesOfContexts().reduce((sum, value) => sum + value, 0);
	sums.isChosen = Uint8Array.from(profile.contexts,
		({ measure, values }) => Number(measure === shownEvent().measure &&
			[...state.filters].every(([key, value]) => (values.get(key) || []).includes(value))));
}

/**
 * How many bins a row that has a time covers. A wait goes on from the start of its own.
 * @param {number} row
 */
function binsCovered(row) {
	const { bin, context, count, weight } = profile.rows;
	if (!stored.times || !profile.contexts[context[row]].isWaiting)
		return 1;
	const milliseconds = weight[row] / Math.max(1, count[row]) / 1e6;
	return Math.max(
		1, Math.min(milliseconds / stored.times.width, stored.times.bins - bin[row] + 1));
}

/**
 * The part of a row that has been chosen.
 * @param {number} row
 */
function shareOfRow(row) {
	const { context, bin } = profile.rows, range = state.range;
	if (!sums.isChosen[context[row]])
		return 0;
	if (!range)
		return 1;
	const first = bin[row] - 1;
	if (first < 0 || first >= range[1])
		return 0;
	const length = binsCovered(row);
	return Math.max(0, Math.min(first + length, range[1]) - Math.max(first, range[0])) / length;
}

/**
 * Adds each chosen row to the cost whose index `indexOf` gives, unless that is 0.
 * @param {Costs} costs
 * @param {(row: number) => number} indexOf
 */
function addRows({ numbers }, indexOf) {
	const { rows, contexts } = profile, values = rowValues(), difference = stored.difference;
	for (let row = 0; row < values.length; row++) {
		const at = 3 * indexOf(row), share = at && shareOfRow(row);
		if (!share)
			continue;
		const context = contexts[rows.context[row]], value = share * values[row];
		if (difference) {
			const scale = context.isNew ? difference.newScale : difference.oldScale;
			numbers[at + (context.isNew ? NEW : OLD)] += value * scale;
			// So what has gone is still to be seen.
			numbers[at + VALUE] = Math.max(numbers[at + OLD], numbers[at + NEW]);
			continue;
		}
		numbers[at + VALUE] += value;
		numbers[at + COUNT] += share * rows.count[row];
		numbers[at + WAITING] += context.isWaiting ? value : 0;
	}
}

/**
 * Adds each node's cost to its parent's and its function's. This is most of the work of a drag.
 * @param {Float64Array} ofNode
 * @param {Float64Array} total
 */
function addUpTree(ofNode, total) {
	const { parent, fn, isOutermost } = profile.tree;
	for (let node = fn.length - 1; node > 0; node--) {
		const first = ofNode[3 * node], second = ofNode[3 * node + 1], third = ofNode[3 * node + 2];
		if (!first && !second && !third)
			continue;
		const above = 3 * parent[node], own = 3 * fn[node];
		ofNode[above] += first;
		ofNode[above + 1] += second;
		ofNode[above + 2] += third;
		if (!isOutermost[node])
			continue;
		total[own] += first;
		total[own + 1] += second;
		total[own + 2] += third;
	}
}

function addUp() {
	const { tree, rows, nodeOfStack } = profile;
	if (!sums.ofNode.numbers.length) {
		sums.ofStack = new Costs(nodeOfStack.length);
		sums.ofNode = new Costs(tree.fn.length);
	}
	const { ofStack, ofNode, own, total } = sums;
	for (const costs of [ofStack, ofNode, own, total])
		costs.numbers.fill(0);
	addRows(ofStack, (row) => rows.stack[row]);
	sums.hasNegative = false;
	for (let stack = 1; stack < nodeOfStack.length; stack++) {
		if (ofStack.part(stack, VALUE) < 0)
			sums.hasNegative = true;
		ofNode.add(nodeOfStack[stack], ofStack, stack);
		own.add(tree.fn[nodeOfStack[stack]], ofStack, stack);
	}
	addUpTree(ofNode.numbers, total.numbers);
}

/**
 * What a function's calls cost, by caller and by callee. A sample counts once for each.
 * @param {number} fn
 */
function sumCalls(fn) {
	const tree = profile.tree;
	const callers = new Costs(functions.length), callees = new Costs(functions.length);
	const callerEnds = new Int32Array(functions.length);
	const calleeEnds = new Int32Array(functions.length);
	for (let node = 1; node < tree.fn.length; node++) {
		const caller = tree.fn[tree.parent[node]], callee = tree.fn[node];
		if (callee === fn && node >= callerEnds[caller]) {
			callers.add(caller, sums.ofNode, node);
			callerEnds[caller] = tree.end[node];
		}
		if (caller === fn && node >= calleeEnds[callee]) {
			callees.add(callee, sums.ofNode, node);
			calleeEnds[callee] = tree.end[node];
		}
	}
	return { callers, callees };
}

/**
 * A function's own cost, by line.
 * @param {number} fn
 */
function sumLines(fn) {
	const { tree, rows, nodeOfStack, lines } = profile, costs = new Costs(lines.length);
	if (lines.length > 1)
		addRows(costs, (row) => tree.fn[nodeOfStack[rows.stack[row]]] === fn ? rows.line[row] : 0);
	return costs;
}

/**
 * What the stacks cost that have any of some functions.
 * @param {Uint8Array} isMatch By function.
 */
function sumMatches(isMatch) {
	const { fn, end } = profile.tree, costs = new Costs(1);
	for (let node = 1; node < fn.length; node = isMatch[fn[node]] ? end[node] : node + 1)
		if (isMatch[fn[node]])
			costs.add(0, sums.ofNode, node);
	return costs.at(0);
}
