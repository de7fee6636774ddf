// The menus that choose an event, a host, a process, a thread and labels.

const MOST_OPTIONS = 200;

/** For each filter, what each of its values costs. */
function costsOfValues() {
	/** @type {Map<string, Map<string, number>>} */
	const filters = new Map([...state.filters].map(([key, value]) => [key, new Map([[value, 0]])]));
	/** @type {Map<string, string[]>} Each name's threads. */
	const threads = new Map();
	valuesOfContexts().forEach((cost, i) => {
		for (const [key, values] of cost ? profile.contexts[i].values : []) {
			const costs = filters.get(key) || new Map();
			filters.set(key, costs);
			for (const value of values)
				costs.set(value, (costs.get(value) || 0) + cost);
			if (key === 'thread')
				threads.set(values[values.length - 1], values);
		}
	});
	// A thread needs no entry of its own if it is the only one of its name.
	const costs = filters.get('thread') || new Map();
	for (const [name, withId] of threads.values())
		if (costs.get(withId) === costs.get(name) && state.filters.get('thread') !== withId)
			costs.delete(withId);
	return filters;
}

/**
 * @param {string} key
 * @param {[string, string][]} options Their values and texts.
 * @param {string} chosen
 */
function appendMenu(key, options, chosen) {
	const label = append(element('filters'), 'label', `${key.replace(/^label:/, '')} `);
	const menu = append(label, 'select');
	menu.name = key;
	menu.append(
		...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
	label.classList.toggle('active', state.filters.has(key));
}

function showFilters() {
	const active = document.activeElement, filters = element('filters');
	filters.replaceChildren();
	if (stored.events.length > 1)
		appendMenu(
			'event', stored.events.map(({ name }, i) => [String(i), name]), String(state.event));
	const order = (/** @type {string} */ key) => ['thread', 'process', 'host'].indexOf(key);
	const menus = stored.difference ? [] : [...costsOfValues()];
	for (const [key, costs] of menus.sort(
			 ([a], [b]) => order(b) - order(a) || a.localeCompare(b))) {
		const chosen = state.filters.get(key) || '';
		if (!chosen && [...costs.values()].every((cost) => cost === sums.whole))
			continue;
		const options = [...costs]
							.sort((a, b) => b[1] - a[1])
							.filter(([value], i) => i < MOST_OPTIONS || value === chosen)
							.map(([value, cost]) => /** @type {[string, string]} */ (
									 [value, `${value} · ${formatShare(cost, sums.whole)}`]));
		appendMenu(key, [['', 'all'], ...options], chosen);
	}
	for (const menu of filters.querySelectorAll('select'))
		if (active instanceof HTMLSelectElement && active.name === menu.name)
			menu.focus();
}

/**
 * @param {string} key
 * @param {string} value Or '' for all.
 */
function changeFilter(key, value) {
	const filters = new Map(state.filters);
	if (value)
		filters.set(key, value);
	else
		filters.delete(key);
	change({ filters });
}

function listenToFilters() {
	element('filters').addEventListener('change', ({ target }) => {
		const { name, value } = /** @type {HTMLSelectElement} */ (target);
		if (name === 'event')
			change({ event: Number(value) });
		else
			changeFilter(name, value);
	});
}
