// Adds up the rows that the filters and the range of time let through.
//
// Stacks are numbered in the order of the tree, so those at and below a node are one span of
// numbers. A drag therefore costs a pass over the rows and the stacks, and the tree itself is not
// added up.

const sums = {
	/** By context. */
	isChosen: new Uint8Array(0),
	/** Of the event, before any choice. */
	whole: 0,
	ofStack: new Costs(0),
	running: new RunningCosts(0),
	own: new FunctionCosts(new RunningCosts(0), createSpans(0)),
	total: new FunctionCosts(new RunningCosts(0), createSpans(0)),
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
 * Adds each chosen row to one of the costs.
 * @param {Costs} costs
 * @param {Int32Array} indexes By row. A row with 0 is left out.
 */
function addRows({ numbers }, indexes) {
	const { context, bin, length, count } = profile.rows, values = rowValues();
	const { contexts } = profile, { isChosen } = sums, { difference } = stored;
	// A row without a time has bin 0, so only the whole profile holds it.
	const [first, end] = state.range || [-1, Infinity];
	for (let row = 0; row < values.length; row++) {
		const at = 3 * indexes[row], start = bin[row] - 1;
		const overlap = Math.min(start + length[row], end) - Math.max(start, first);
		if (overlap <= 0 || !at || !isChosen[context[row]])
			continue;
		const share = overlap < length[row] ? overlap / length[row] : 1,
			  value = share * values[row];
		const { isNew, isWaiting } = contexts[context[row]];
		if (difference) {
			const scale = isNew ? difference.newScale : difference.oldScale;
			numbers[at + (isNew ? NEW : OLD)] += value * scale;
			// So what has gone is still to be seen.
			numbers[at + VALUE] = Math.max(numbers[at + OLD], numbers[at + NEW]);
			continue;
		}
		numbers[at + VALUE] += value;
		numbers[at + COUNT] += share * count[row];
		numbers[at + WAITING] += isWaiting ? value : 0;
	}
}

function addUp() {
	const { rows, nodeOfStack, leafSpans, outermostSpans } = profile;
	if (!sums.ofStack.numbers.length) {
		sums.ofStack = new Costs(nodeOfStack.length);
		sums.running = new RunningCosts(nodeOfStack.length);
	}
	const { ofStack, running } = sums;
	ofStack.numbers.fill(0);
	addRows(ofStack, rows.stack);
	running.fill(ofStack);
	sums.own = new FunctionCosts(running, leafSpans);
	sums.total = new FunctionCosts(running, outermostSpans);
	sums.hasNegative = false;
	for (let stack = 1; stack < nodeOfStack.length; stack++)
		if (ofStack.part(stack, VALUE) < 0)
			sums.hasNegative = true;
}

/**
 * One part of the cost of a node and its descendants.
 * @param {number} node
 * @param {number} part
 */
function partOfNode(node, part) {
	const { firstStack, tree } = profile;
	return sums.running.partBetween(firstStack[node], firstStack[tree.end[node]], part);
}

/** @param {number} node */
const costOfNode = (node) => [partOfNode(node, 0), partOfNode(node, 1), partOfNode(node, 2)];

/** @param {number} node */
function ownCostOfNode(node) {
	const stack = profile.firstStack[node];
	return profile.nodeOfStack[stack] === node ? sums.ofStack.at(stack) : [0, 0, 0];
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
			callers.add(caller, costOfNode(node));
			callerEnds[caller] = tree.end[node];
		}
		if (caller === fn && node >= calleeEnds[callee]) {
			callees.add(callee, costOfNode(node));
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
	const { rows, leafSpans, lines } = profile, costs = new Costs(lines.length);
	if (lines.length > 1)
		addRows(
			costs, rows.line.map((line, row) => leafSpans.fn[rows.stack[row]] === fn ? line : 0));
	return costs;
}

/**
 * What the stacks cost that have any of some functions.
 * @param {Uint8Array} isMatch By function.
 */
function sumMatches(isMatch) {
	const { fn, end } = profile.tree, cost = [0, 0, 0];
	for (let node = 1; node < fn.length; node = isMatch[fn[node]] ? end[node] : node + 1)
		if (isMatch[fn[node]])
			addCost(cost, costOfNode(node));
	return cost;
}
