// The heading, the switches, the tooltip, and the keys that work anywhere.

/** @param {string} id */
const input = (id) => /** @type {HTMLInputElement} */ (element(id));

/**
 * @param {MouseEvent} event
 * @param {string} text Or '' for none.
 */
function showTooltip({ clientX, clientY }, text) {
	const tooltip = element('tooltip');
	tooltip.hidden = !text;
	if (!text)
		return;
	tooltip.textContent = text;
	tooltip.style.left = '0';
	const { offsetWidth, offsetHeight } = tooltip;
	const fitsBelow = clientY + 16 + offsetHeight < innerHeight;
	tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - offsetWidth))}px`;
	tooltip.style.top = `${Math.max(0, clientY + (fitsBelow ? 16 : -8 - offsetHeight))}px`;
}

function showHeading() {
	document.title = `${stored.title} - ${stored.difference ? 'difference' : 'profile'}`;
	document.body.classList.toggle('difference', Boolean(stored.difference));
	element('title').textContent = element('title').title = stored.title;
	for (const text of stored.caveats)
		append(element('caveats'), 'li', text);
}

/** @returns {[string, string][]} Colours and what they mean. */
function legend() {
	if (stored.difference)
		return [['#f8665a', 'dearer'], ['#5a9ff8', 'cheaper'], [NEUTRAL_COLOUR, 'within noise']];
	return shownEvent().hasWaits ? [[RUNNING_COLOUR, 'running'], [WAITING_COLOUR, 'waiting']] : [];
}

function showControls() {
	const all = costOfNode(0), isNarrowed = state.range || state.filters.size;
	const part = isNarrowed ? ` (${formatShare(all[VALUE], sums.whole)} of the profile)` : '';
	element('total').textContent = stored.difference ?
		stored.difference.summary :
		`${shownEvent().name}: ${formatCost(all)}${part}`;
	element('matched').textContent = describeMatches();
	if (input('search').value !== state.search)
		input('search').value = state.search;
	input('inverted').checked = state.isInverted;
	input('whole').checked = state.hasWholeNames;
	input('reset').disabled = !isNarrowed && !state.zoom.length && !state.chosen;
	document.documentElement.style.colorScheme = state.theme;
	element('legend').replaceChildren();
	for (const [colour, meaning] of legend())
		append(element('legend'), 'span', meaning).style.setProperty('--colour', colour);
}

const darkPreference = matchMedia('(prefers-color-scheme: dark)');

function switchTheme() {
	const preferred = darkPreference.matches ? 'dark' : 'light';
	const other = (state.theme || preferred) === 'dark' ? 'light' : 'dark';
	change({ theme: other === preferred ? '' : other });
}

function goBack() {
	if (state.zoom.length || state.chosen)
		change({ zoom: [], chosen: 0 });
	else
		change(state.range ? { range: null } : { filters: new Map() });
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
	const isSearching = event.target === element('search'), isHeld = event.ctrlKey || event.metaKey;
	const actions = new Map([
		['Escape', goBack],
		['/', () => input('search').select()],
		['g', () => element('canvas').focus()],
		['t', () => element('strip').focus()],
		['f', () => (element('functions').querySelector('button') || element('side')).focus()],
		['i', () => element('inverted').click()],
		['w', () => element('whole').click()],
		['d', switchTheme],
		['?', () => element('keys').toggleAttribute('open')],
	]);
	const action = actions.get(isHeld ? event.key === 'f' ? '/' : '' : event.key);
	if (isSearching && event.key === 'Enter')
		element('canvas').focus();
	if (!action || isSearching || event.altKey ||
		event.target instanceof HTMLSelectElement && event.key !== 'Escape')
		return;
	event.preventDefault();
	action();
}

function listenToControls() {
	element('search').addEventListener('input', () => change({ search: input('search').value }));
	element('inverted').addEventListener('change', () => {
		element('scroller').scrollTop = 0;
		change({ isInverted: input('inverted').checked, zoom: [] });
	});
	element('whole').addEventListener(
		'change', () => change({ hasWholeNames: input('whole').checked }));
	element('theme').addEventListener('click', switchTheme);
	element('reset').addEventListener(
		'click', () => change({ zoom: [], chosen: 0, range: null, filters: new Map() }));
	addEventListener('keydown', pressKey);
}
