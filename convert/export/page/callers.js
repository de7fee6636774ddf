// The inverted tree, in which a function lies above its callers.
//
// The whole of it would be too large to build. A node is split by caller when its children are
// first drawn, and the split is kept, so that a drag has only to add up the stacks again.

const inverted = {
	/** @type {CallerNode[]} Each comes after its parent. */
	nodes: [],
	/** By node. */
	costs: new Costs(0),
	/** By stack: the deepest node that it has been given to. */
	holder: new Int32Array(0),
	/** By stack: the node of the profile's tree that its holder's children stand for, or 0. */
	next: new Int32Array(0),
};

class CallerNode {
	/**
	 * @param {number} parent
	 * @param {number} fn
	 */
	constructor(parent, fn) {
		this.parent = parent;
		this.fn = fn;
		this.number = inverted.nodes.push(this) - 1;
		/** @type {number[]} Those that pass through it, until it is split. */
		this.stacks = [];
		/** @type {CallerNode[] | null} */
		this.knownChildren = null;
	}

	/** @returns {CallerNode[]} */
	get children() {
		if (!this.knownChildren)
			this.knownChildren = this.split();
		return this.knownChildren;
	}

	split() {
		const { fn, parent } = profile.tree, { holder, next } = inverted;
		const stacks = this.stacks.filter((stack) => next[stack]);
		/** @type {Map<number, CallerNode>} */
		const children = new Map();
		for (const stack of stacks) {
			const caller = fn[next[stack]];
			let child = children.get(caller);
			if (!child)
				children.set(caller, child = new CallerNode(this.number, caller));
			child.stacks.push(stack);
			holder[stack] = child.number;
			next[stack] = parent[next[stack]];
		}
		this.stacks = [];
		inverted.costs.reserve(inverted.nodes.length);
		for (const stack of stacks)
			inverted.costs.addFrom(holder[stack], sums.ofStack, stack);
		return [...children.values()];
	}
}

function startInvertedTree() {
	const root = new CallerNode(0, 0);
	root.stacks = [...profile.nodeOfStack.keys()];
	inverted.holder = new Int32Array(profile.nodeOfStack.length);
	inverted.next = profile.nodeOfStack.slice();
}

/** Gives the root, once the nodes have the costs that the stacks have now. */
function addUpCallers() {
	if (!inverted.nodes.length)
		startInvertedTree();
	const { nodes, holder } = inverted, { ofStack } = sums;
	const costs = inverted.costs = new Costs(nodes.length);
	for (let stack = 1; stack < holder.length; stack++)
		costs.addFrom(holder[stack], ofStack, stack);
	for (let node = nodes.length - 1; node > 0; node--)
		costs.addFrom(nodes[node].parent, costs, node);
	return nodes[0];
}
