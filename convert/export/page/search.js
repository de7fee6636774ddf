// Which functions the text in the search box finds.

const found = {
	isMatch: new Uint8Array(functions.length),
	isValid: true
};

/**
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function matcher(text) {
	const pattern = /^\/(.+)\/$/.exec(text), lowerCase = text.toLowerCase();
	if (!pattern)
		return (name) => text !== '' && name.toLowerCase().includes(lowerCase);
	const expression = new RegExp(pattern[1]);
	return (name) => expression.test(name);
}

function findMatches() {
	try {
		const matches = matcher(state.search);
		found.isMatch = Uint8Array.from(functions,
			({ name, wholeName }, fn) => Number(fn > 0 && (matches(name) || matches(wholeName))));
		found.isValid = true;
	} catch {
		found.isMatch.fill(0);
		found.isValid = false;
	}
}

function describeMatches() {
	if (!found.isValid)
		return 'Not a valid pattern';
	if (!state.search)
		return '';
	const cost = sumMatches(found.isMatch);
	return `Matched ${stored.difference ? formatCost(cost) : formatShare(cost[VALUE])}`;
}
