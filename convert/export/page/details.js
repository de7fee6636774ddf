// The chosen function: its callers, its callees and its hot lines.

const MOST_DETAIL_ROWS = 30;

/**
 * A heading and a table of the things that cost most, unless none has a cost.
 * @param {HTMLElement} parent
 * @param {string} heading
 * @param {Costs} costs
 * @param {(row: HTMLElement, index: number) => void} appendName
 */
function appendList(parent, heading, costs, appendName) {
	const listed = [];
	for (let index = 1; index < costs.numbers.length / 3; index++)
		if (costs.part(index, VALUE))
			listed.push(index);
	if (!listed.length)
		return;
	listed.sort((a, b) => costs.part(b, VALUE) - costs.part(a, VALUE));
	append(parent, 'h3', heading);
	const table = append(parent, 'table');
	for (const index of listed.slice(0, MOST_DETAIL_ROWS)) {
		const row = append(table, 'tr'), cost = costs.at(index);
		if (stored.difference)
			for (const side of [OLD, NEW])
				appendFigure(row, formatValue(cost[side], true), cost[side]);
		else
			appendFigure(row, formatShare(cost[VALUE]), cost[VALUE]);
		appendName(row, index);
	}
	if (listed.length > MOST_DETAIL_ROWS)
		append(parent, 'p', `${NUMBER.format(listed.length - MOST_DETAIL_ROWS)} more cost less.`,
			'note');
}

/**
 * @param {HTMLElement} row
 * @param {number} line
 */
function appendLine(row, line) {
	const { file, number, text } = profile.lines[line], cell = append(row, 'td', '', 'name');
	append(cell, 'span', `${file}:${number} `, 'image');
	append(cell, 'code', text);
	cell.title = text;
}

function showDetails() {
	const fn = state.chosen;
	element('details').hidden = !fn;
	refill('details', (parent) => {
		if (!fn)
			return;
		const { callers, callees } = sumCalls(fn), sides = stored.difference ? ', old and new' : '';
		append(parent, 'h2', functions[fn].wholeName);
		const facts = [
			functions[fn].image, describeCost('total', sums.total.at(fn)),
			describeCost('self', sums.own.at(fn)), describeChange(fn)
		];
		append(parent, 'p', facts.filter(Boolean).join('\n'), 'note');
		appendList(parent, `Callers${sides}`, callers, appendFunction);
		appendList(parent, `Callees${sides}`, callees, appendFunction);
		appendList(parent, `Hot lines${sides}`, sumLines(fn), appendLine);
	});
}
