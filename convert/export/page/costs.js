// Tables of costs.

// A cost is three numbers. The first gives widths, and the others depend on the kind of page.
const VALUE = 0, COUNT = 1, WAITING = 2, OLD = 1, NEW = 2;

/**
 * @param {number[]} sum
 * @param {number[]} cost
 */
function addCost(sum, cost) {
	for (let part = 0; part < 3; part++)
		sum[part] += cost[part];
}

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
	 * @param {number[]} cost
	 */
	add(index, cost) {
		for (let part = 0; part < 3; part++)
			this.numbers[3 * index + part] += cost[part];
	}

	/**
	 * @param {number} index
	 * @param {Costs} source
	 * @param {number} from
	 */
	addFrom(index, source, from) {
		this.numbers[3 * index] += source.numbers[3 * from];
		this.numbers[3 * index + 1] += source.numbers[3 * from + 1];
		this.numbers[3 * index + 2] += source.numbers[3 * from + 2];
	}

	/** @param {number} size */
	reserve(size) {
		if (3 * size <= this.numbers.length)
			return;
		const larger = new Float64Array(2 * 3 * size);
		larger.set(this.numbers);
		this.numbers = larger;
	}
}

/** The cost of all the stacks before each one, so that any span of them takes one subtraction. */
class RunningCosts {
	/** @param {number} stackCount */
	constructor(stackCount) {
		this.numbers = new Float64Array(3 * (stackCount + 1));
	}

	/** @param {Costs} ofStack */
	fill(ofStack) {
		const running = this.numbers, single = ofStack.numbers;
		for (let at = 0; at < single.length; at++)
			running[at + 3] = running[at] + single[at];
	}

	/**
	 * @param {number} first
	 * @param {number} end
	 * @param {number} part
	 */
	partBetween(first, end, part) {
		return this.numbers[3 * end + part] - this.numbers[3 * first + part];
	}

	/**
	 * @param {Spans} spans
	 * @param {number} part
	 */
	sumByFunction({ fn, first, end }, part) {
		const totals = new Float64Array(functions.length), numbers = this.numbers;
		for (let i = 0; i < fn.length; i++)
			totals[fn[i]] += numbers[3 * end[i] + part] - numbers[3 * first[i] + part];
		return totals;
	}
}

/** A cost for each function. A part is added up when it is first asked for, and most never are. */
class FunctionCosts {
	/**
	 * @param {RunningCosts} running
	 * @param {Spans} spans
	 */
	constructor(running, spans) {
		this.running = running;
		this.spans = spans;
		/** @type {Float64Array[]} */
		this.knownParts = [];
	}

	/** @param {number} fn */
	at(fn) {
		return [this.part(fn, 0), this.part(fn, 1), this.part(fn, 2)];
	}

	/**
	 * @param {number} fn
	 * @param {number} part
	 */
	part(fn, part) {
		if (!this.knownParts[part])
			this.knownParts[part] = this.running.sumByFunction(this.spans, part);
		return this.knownParts[part][fn];
	}
}
