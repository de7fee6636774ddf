// The table of functions.

const LEAST_TABLE_ROW_HEIGHT = 19, SPARE_TABLE_ROWS = 10;

/** Laying out rows is slow, so the table ends just out of sight, and grows as it is scrolled. */
function tableRowsWanted() {
	const lowestInSight = element('list').scrollTop + innerHeight;
	return Math.ceil(lowestInSight / LEAST_TABLE_ROW_HEIGHT) + SPARE_TABLE_ROWS;
}

/** @returns {TableColumn[]} The first sorts the table, until another is chosen. */
function tableColumns() {
	if (!stored.difference)
		return [
			{
				key: 'own',
				heading: 'Own',
				valueOf: (fn) => sums.own.part(fn, VALUE),
				format: formatShare
			},
			{
				key: 'total',
				heading: 'Total',
				valueOf: (fn) => sums.total.part(fn, VALUE),
				format: formatShare
			},
		];
	const costs = stored.difference.isInclusive ? sums.total : sums.own;
	const format = (/** @type {number} */ value) => formatValue(value, true);
	return [
		{
			key: 'change',
			heading: 'Change',
			valueOf: (fn) =>
				functions[fn].hasChanged ? costs.part(fn, NEW) - costs.part(fn, OLD) : 0,
			format: (value) => value ? formatChange(value, true) : 'noise',
		},
		{ key: 'old', heading: 'Old', valueOf: (fn) => costs.part(fn, OLD), format },
		{ key: 'new', heading: 'New', valueOf: (fn) => costs.part(fn, NEW), format },
	];
}

/** @param {TableColumn | undefined} column Sorts by name if there is none. */
function listFunctions(column) {
	const isSearching = found.isValid && state.search, listed = [];
	const sizes = new Float64Array(functions.length);
	for (let fn = 1; fn < functions.length; fn++) {
		if (!sums.total.part(fn, VALUE) || functions[fn].isTask ||
			isSearching && !found.isMatch[fn])
			continue;
		listed.push(fn);
		sizes[fn] = column ? Math.abs(column.valueOf(fn)) : 0;
	}
	if (!column)
		return listed.sort((a, b) => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b)));
	const ties = stored.difference && !stored.difference.isInclusive ? sums.own : sums.total;
	return listed.sort((a, b) => sizes[b] - sizes[a] || ties.part(b, VALUE) - ties.part(a, VALUE));
}

/**
 * A cell with a bar behind its figure.
 * @param {HTMLElement} row
 * @param {string} text
 * @param {number} value
 */
function appendFigure(row, text, value) {
	const cell = append(row, 'td', text, value < 0 ? 'figure less' : 'figure');
	cell.style.setProperty('--share', formatShare(Math.abs(value)));
	cell.title = formatValue(value);
}

/**
 * A cell with a button that chooses a function.
 * @param {HTMLElement} row
 * @param {number} fn
 */
function appendFunction(row, fn) {
	const button = append(append(row, 'td', '', 'name'), 'button', nameOf(fn));
	append(button, 'span', functions[fn].image && ` ${functions[fn].image}`, 'image');
	button.title = functions[fn].wholeName;
	row.dataset.fn = String(fn);
}

/**
 * Fills an element anew. The focus stays on the row or heading that had it.
 * @param {string} id
 * @param {(parent: HTMLElement) => void} fill
 */
function refill(id, fill) {
	const parent = element(id), active = document.activeElement;
	const holder = active && parent.contains(active) && active.closest('[data-fn], [data-sort]');
	parent.replaceChildren();
	fill(parent);
	if (!(holder instanceof HTMLElement))
		return;
	const { fn, sort } = holder.dataset;
	const button = parent.querySelector(`[data-${fn ? `fn="${fn}"` : `sort="${sort}"`}] button`) ||
		parent.querySelector('button');
	if (button instanceof HTMLElement)
		button.focus({ preventScroll: true });
}

function showTable() {
	const columns = tableColumns();
	const sorter = state.sort === 'name' ?
		undefined :
		columns.find(({ key }) => key === state.sort) || columns[0];
	const listed = listFunctions(sorter).slice(0, tableRowsWanted());
	refill('functions', (table) => {
		const headings = append(append(table, 'thead'), 'tr'), body = append(table, 'tbody');
		for (const { key, heading } of [...columns, { key: 'name', heading: 'Function' }]) {
			const cell = append(headings, 'th', '', key === 'name' ? 'name' : 'figure');
			cell.dataset.sort = key;
			append(cell, 'button', heading);
			if (key === (sorter ? sorter.key : 'name'))
				cell.setAttribute('aria-sort', sorter ? 'descending' : 'ascending');
		}
		for (const fn of listed) {
			const row = append(body, 'tr', '', fn === state.chosen ? 'chosen' : '');
			for (const { valueOf, format } of columns)
				appendFigure(row, format(valueOf(fn)), valueOf(fn));
			appendFunction(row, fn);
		}
	});
}

/** @param {MouseEvent} event */
function clickInTable({ target }) {
	const holder = target instanceof Element && target.closest('[data-fn], [data-sort]');
	if (!(holder instanceof HTMLElement))
		return;
	const fn = Number(holder.dataset.fn);
	change(fn ? { chosen: fn === state.chosen ? 0 : fn } : { sort: holder.dataset.sort });
}

/** @param {KeyboardEvent} event */
function pressKeyInTable(event) {
	if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown')
		return;
	const buttons = [...element('side').querySelectorAll('button')];
	const next = buttons[buttons.findIndex((button) => button === event.target) +
		(event.key === 'ArrowUp' ? -1 : 1)];
	event.preventDefault();
	if (next)
		next.focus();
}

function growTable() {
	const { scrollTop, clientHeight, scrollHeight } = element('list');
	if (scrollHeight - scrollTop - clientHeight < SPARE_TABLE_ROWS * LEAST_TABLE_ROW_HEIGHT)
		showTable();
}

function listenToTables() {
	element('list').addEventListener('scroll', growTable);
	element('side').addEventListener('click', clickInTable);
	element('side').addEventListener('keydown', pressKeyInTable);
}
