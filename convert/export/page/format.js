// Figures and names as text. Names reach the page only through textContent, title and fillText(),
// and so stay text.

/** @type {Map<string, [number, string][]>} */
const UNIT_STEPS = new Map([
	['nanoseconds', [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']]],
	['milliseconds', [[1e3, 's'], [1, 'ms']]],
	['bytes', [[2 ** 30, 'GiB'], [2 ** 20, 'MiB'], [2 ** 10, 'KiB'], [1, 'B']]],
]);
const NUMBER = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const SHORT_NUMBER =
	new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @param {number} fn */
const nameOf = (fn) => state.hasWholeNames ? functions[fn].wholeName : functions[fn].name;

/**
 * @param {number} value
 * @param {boolean} isShort A unit that has no symbol is left out.
 */
function formatValue(value, isShort = false) {
	const { unit, name } = shownEvent(), steps = UNIT_STEPS.get(unit);
	if (steps) {
		const [size, symbol] = steps.find(([least]) => Math.abs(value) >= least) || steps[1];
		return `${NUMBER.format(value / size)} ${symbol}`;
	}
	if (isShort)
		return (Math.abs(value) < 1e5 ? NUMBER : SHORT_NUMBER).format(value);
	return `${NUMBER.format(value)} ${unit === 'count' ? name : unit}`;
}

/**
 * @param {number} value
 * @param {boolean} isShort
 */
const formatChange = (value, isShort = false) =>
	(value > 0 ? '+' : '') + formatValue(value, isShort);

/**
 * @param {number} value
 * @param {number} whole
 */
const formatShare = (value, whole = partOfNode(0, VALUE)) =>
	`${(whole ? 100 * value / whole : 0).toFixed(2)}%`;

/** @param {number[]} cost */
function formatCost(cost) {
	if (stored.difference)
		return `${formatValue(cost[OLD])} to ${formatValue(cost[NEW])}, ${
			formatChange(cost[NEW] - cost[OLD])}`;
	const { countName, hasWaits } = shownEvent();
	if (hasWaits)
		return `${formatValue(cost[VALUE])}, ${formatValue(cost[WAITING])} of it waiting`;
	return (countName ? `${NUMBER.format(cost[COUNT])} ${countName}, ` : '') +
		formatValue(cost[VALUE]);
}

/**
 * @param {string} kind
 * @param {number[]} cost
 */
const describeCost = (kind, cost) =>
	`${kind}${stored.difference ? '' : ` ${formatShare(cost[VALUE])}`}: ${formatCost(cost)}`;

/**
 * What became of a function, in a difference.
 * @param {number} fn
 */
function describeChange(fn) {
	if (!stored.difference || functions[fn].isTask)
		return '';
	const total = sums.total.at(fn);
	const presence = !total[NEW] ? 'Only in the old runs. ' :
		!total[OLD]				 ? 'Only in the new runs. ' :
								   '';
	const kind = stored.difference.isInclusive ? 'total' : 'own';
	return `${presence}The change in its ${kind} cost is ${
		functions[fn].hasChanged ? 'beyond' : 'within'} noise.`;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Node} parent
 * @param {Tag} tag
 * @param {string} text
 * @param {string} className
 */
function append(parent, tag, text = '', className = '') {
	const child = parent.appendChild(document.createElement(tag));
	child.textContent = text;
	if (className)
		child.className = className;
	return child;
}
