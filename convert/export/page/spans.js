// Which stacks count for which node and function. They are spans of the stacks' numbers.

/**
 * @param {number} size
 * @returns {Spans}
 */
const createSpans = (size) =>
	({ fn: new Int32Array(size), first: new Int32Array(size), end: new Int32Array(size) });

/**
 * @param {Tree} tree
 * @param {Int32Array} nodeOfStack
 */
function findFirstStacks(tree, nodeOfStack) {
	const firstStack = new Int32Array(tree.fn.length + 1);
	for (let node = 0, stack = 1; node < firstStack.length; node++) {
		firstStack[node] = stack;
		if (stack < nodeOfStack.length && nodeOfStack[stack] === node)
			stack++;
	}
	return firstStack;
}

/**
 * @param {Tree} tree
 * @param {Int32Array} nodeOfStack
 */
function listLeafSpans(tree, nodeOfStack) {
	const spans = createSpans(nodeOfStack.length);
	for (let stack = 1; stack < nodeOfStack.length; stack++) {
		spans.fn[stack] = tree.fn[nodeOfStack[stack]];
		spans.first[stack] = stack;
		spans.end[stack] = stack + 1;
	}
	return spans;
}

/**
 * Neighbouring spans of one function are joined, which leaves far fewer than there are nodes.
 * @param {Tree} tree
 * @param {Int32Array} firstStack
 * @returns {Spans}
 */
function listOutermostSpans(tree, firstStack) {
	const { fn, first, end } = createSpans(tree.fn.length);
	const lastSpan = new Int32Array(functions.length);
	// Span 0 stays empty, and stands for none.
	let count = 1;
	for (let node = 1; node < tree.fn.length; node++) {
		if (!tree.isOutermost[node])
			continue;
		const own = tree.fn[node];
		if (end[lastSpan[own]] !== firstStack[node]) {
			lastSpan[own] = count++;
			fn[lastSpan[own]] = own;
			first[lastSpan[own]] = firstStack[node];
		}
		end[lastSpan[own]] = firstStack[tree.end[node]];
	}
	return { fn: fn.slice(0, count), first: first.slice(0, count), end: end.slice(0, count) };
}
