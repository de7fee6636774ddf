// The boxes of the flame graph, and where they lie. A box is made only when its parent is wide
// enough to see, so the work follows the screen and not the number of stacks.

const LEAST_BOX_WIDTH = 1.5;

class Box {
	/**
	 * @param {Box | null} parent
	 * @param {number} step What leads to it from its parent: a function, or below 0 for a rest.
	 */
	constructor(parent, step) {
		this.parent = parent;
		this.step = step;
		this.fn = Math.max(0, step);
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.cost = [0, 0, 0];
		/** @type {Box[] | null} */
		this.knownChildren = null;
	}

	/** @returns {number[]} The cost of the samples that were taken in it. */
	get own() {
		return [0, 0, 0];
	}

	/** @returns {Box[]} Widest first. */
	get children() {
		if (!this.knownChildren)
			this.knownChildren =
				this.findChildren().sort((a, b) => b.cost[VALUE] - a.cost[VALUE] || a.fn - b.fn);
		return this.knownChildren;
	}

	/** @returns {Box[]} */
	findChildren() {
		return [];
	}

	/** @returns {number[]} The steps from the root. */
	get path() {
		const steps = [];
		for (let box = /** @type {Box} */ (this); box.parent; box = box.parent)
			steps.push(box.step);
		return steps.reverse();
	}

	/**
	 * @param {Box} parent
	 * @returns {Box} The same, below another parent.
	 */
	below(parent) {
		return Object.assign(Object.create(Object.getPrototypeOf(this)), this,
			{ parent, depth: parent.depth + 1, knownChildren: null });
	}
}

/** A function, above those that it calls. */
class CalleeBox extends Box {
	/**
	 * @param {Box | null} parent
	 * @param {number} node
	 */
	constructor(parent, node) {
		super(parent, profile.tree.fn[node]);
		this.node = node;
		this.cost = costOfNode(node);
	}

	get own() {
		return ownCostOfNode(this.node);
	}

	/** @returns {Box[]} */
	findChildren() {
		const { end } = profile.tree, children = [];
		for (let node = this.node + 1; node < end[this.node]; node = end[node])
			if (partOfNode(node, VALUE))
				children.push(new CalleeBox(this, node));
		return children;
	}
}

/** A function, above its callers. */
class CallerBox extends Box {
	/**
	 * @param {Box | null} parent
	 * @param {CallerNode} node
	 */
	constructor(parent, node) {
		super(parent, node.fn);
		this.node = node;
		this.cost = inverted.costs.at(node.number);
	}

	/** @returns {Box[]} */
	findChildren() {
		return this.node.children.filter(({ number }) => inverted.costs.part(number, VALUE))
			.map((node) => new CallerBox(this, node));
	}
}

/** The children of a box that are too narrow to draw. Zooming to it spreads them out. */
class RestBox extends Box {
	/**
	 * @param {Box} parent
	 * @param {number} drawn How many children are not among them.
	 */
	constructor(parent, drawn) {
		super(parent, -1 - drawn);
		this.members = parent.children.slice(drawn);
		for (const member of this.members)
			addCost(this.cost, member.cost);
	}

	/** @returns {Box[]} */
	findChildren() {
		return this.members.map((member) => member.below(this));
	}
}

/** @returns {Box} */
function rootBox() {
	return state.isInverted ? new CallerBox(null, addUpCallers()) : new CalleeBox(null, 0);
}

/**
 * Follows steps for as long as they lead to something that has a cost.
 * @param {Box} box
 * @param {number[]} steps
 */
function boxAfter(box, steps) {
	for (const step of steps) {
		const next =
			step < 0 ? new RestBox(box, -1 - step) : box.children.find(({ fn }) => fn === step);
		if (!next || !next.cost[VALUE])
			break;
		box = next;
	}
	return box;
}

/**
 * The boxes that can be seen, as lists by depth.
 * @param {Box} zoomed
 * @param {number} width
 * @param {number} mostRows
 */
function layOut(zoomed, width, mostRows) {
	/** @type {Placed[][]} */
	const rows = [];
	for (let box = /** @type {Box | null} */ (zoomed); box; box = box.parent)
		rows[box.depth] = [{ box, x: 0, width }];
	const scale = width / zoomed.cost[VALUE];
	while (rows.length < mostRows) {
		const row = [];
		for (let { box, x } of rows[rows.length - 1]) {
			if (box instanceof RestBox && box !== zoomed)
				continue;
			let drawn = box.children.findIndex(({ cost }) => cost[VALUE] * scale < LEAST_BOX_WIDTH);
			if (drawn < 0)
				drawn = box.children.length;
			const shown = box.children.slice(0, drawn);
			if (drawn < box.children.length)
				shown.push(new RestBox(box, drawn));
			for (const child of shown) {
				row.push({ box: child, x, width: child.cost[VALUE] * scale });
				x += child.cost[VALUE] * scale;
			}
		}
		if (!row.length)
			break;
		rows.push(row);
	}
	return rows;
}
