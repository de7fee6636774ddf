// What the reader has chosen. It is kept in the address, so that a link shows the same view.

/** @type {State} */
let state;

const shownEvent = () => stored.events[state.event];

/** @param {string} key */
const isFilter = (key) => /^(host|process|thread)$|^label:/.test(key);

/** @param {string | null} text */
const wholeNumbers = (text) =>
	text && /^-?\d+(\.-?\d+)*$/.test(text) ? text.split('.').map(Number) : [];

/**
 * An address may have been typed, or made for another page, so what does not fit is passed over.
 * @returns {State}
 */
function stateOfAddress() {
	const fields = new URLSearchParams(location.hash.slice(1));
	const [event] = wholeNumbers(fields.get('event'));
	const [chosen] = wholeNumbers(fields.get('function'));
	const [first, end] = wholeNumbers(fields.get('range'));
	const bins = stored.times ? stored.times.bins : 0, theme = fields.get('theme');
	return {
		event: stored.events[event] ? event : 0,
		filters: new Map(stored.difference ? [] : [...fields].filter(([key]) => isFilter(key))),
		range: first >= 0 && first < end && end <= bins ? [first, end] : null,
		isInverted: fields.has('inverted'),
		zoom: wholeNumbers(fields.get('zoom')),
		chosen: functions[chosen] ? chosen : 0,
		search: fields.get('search') || '',
		sort: fields.get('sort') || '',
		hasWholeNames: fields.has('whole'),
		theme: theme === 'light' || theme === 'dark' ? theme : '',
	};
}

function addressOfState() {
	const fields = {
		event: state.event,
		range: state.range && state.range.join('.'),
		inverted: Number(state.isInverted),
		zoom: state.zoom.join('.'),
		function: state.chosen,
		search: state.search,
		sort: state.sort,
		whole: Number(state.hasWholeNames),
		theme: state.theme,
	};
	const pairs = [...state.filters, ...Object.entries(fields)].filter(([, value]) => value);
	return String(new URLSearchParams(pairs.map(([key, value]) => [key, String(value)])));
}

const addressIsCurrent = () => location.hash.slice(1) === addressOfState();

function keepStateInAddress() {
	if (!addressIsCurrent())
		location.replace(`#${addressOfState()}`);
}
