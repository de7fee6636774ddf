// Appended to a page by graphs.bash, which then calls these as a user would act.
'use strict';

const results = document.body.appendChild(document.createElement('pre'));
results.id = 'results';
results.hidden = true;
const say = (text) => results.append(`${text}\n`);
const shown = (id) => document.getElementById(id);
const read = (id) => say(shown(id).textContent);

/** Calls `act` when the page is ready, and says whatever goes wrong. */
function drive(act) {
	addEventListener('error', ({ message }) => say(message));
	const start = () => Promise.resolve().then(act).catch(say);
	if (document.body.ariaBusy)
		new MutationObserver(start).observe(document.body, { attributeFilter: ['aria-busy'] });
	else
		start();
}

/** The pointer goes to a row, at a share of the graph's width. */
function point(type, share, row) {
	const { left, top, width } = shown('canvas').getBoundingClientRect();
	const position = { clientX: left + share * width, clientY: top + 18 * row + 9 };
	shown('canvas').dispatchEvent(new MouseEvent(type, position));
}

const readTooltip = () =>
	say(shown('tooltip').hidden ? 'nothing' : shown('tooltip').textContent.replaceAll('\n', ' | '));

function hover(share, row) {
	point('mousemove', share, row);
	readTooltip();
}

function pixels(share, row, count) {
	const canvas = shown('canvas');
	return canvas.getContext('2d').getImageData(share * canvas.width, 18 * row + 2, count, 1).data;
}

const colourAt = (share, row) => say(pixels(share, row, 1).join());

/** Says how a box looks: blank, hatched, grey, warm or blue. */
function lookAt(share, row) {
	const line = pixels(share, row, 6), [red, , blue, opacity] = line;
	if (line.some((value, i) => value !== line[i % 4]))
		say('hatched');
	else
		say(!opacity ? 'blank' : red === blue ? 'grey' : red > blue ? 'warm' : 'blue');
}

function type(text) {
	shown('search').value = text;
	shown('search').dispatchEvent(new Event('input'));
	read('matched');
}

function press(...keys) {
	for (const key of keys)
		document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
}

/** The pointer goes to a lane, at a share of the time; below 0 are the lanes' names. */
function pointAtStrip(type, share, lane = 0) {
	const { left, top, width } = shown('shade').getBoundingClientRect();
	const position = { clientX: left + share * width, clientY: top + 55 + 13 * lane };
	shown('strip').dispatchEvent(new PointerEvent(type, {...position, pointerId: 1 }));
}

function drag(from, to, lane = 0) {
	pointAtStrip('pointerdown', from, lane);
	pointAtStrip('pointermove', to, lane);
	pointAtStrip('pointerup', to, lane);
}

function hoverStrip(share, lane) {
	pointAtStrip('pointermove', share, lane);
	readTooltip();
}

function readMenus() {
	for (const menu of shown('filters').querySelectorAll('select'))
		say(`${menu.name}: ${[...menu.options].map(({ text }) => text).join(', ')}`);
}

function choose(name, value) {
	const menu = document.getElementsByName(name)[0];
	menu.value = value;
	menu.dispatchEvent(new Event('change', { bubbles: true }));
}

/** Says the headings and rows of the tables in an element. */
function readRows(id) {
	for (const row of shown(id).querySelectorAll('h2, h3, tr'))
		say([...row.cells || [row]].map((cell) => cell.textContent).join(' | '));
}

/** Clicks the first heading or function of a table that starts with `text`. */
function clickOn(id, text) {
	[...shown(id).querySelectorAll('button')]
		.find((button) => button.textContent.startsWith(text))
		.click();
}
