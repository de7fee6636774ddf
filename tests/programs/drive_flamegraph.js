// Appended to a flame graph by graphs.bash, which then calls these as a user would act.
'use strict';

const results = document.body.appendChild(document.createElement('pre'));
results.id = 'results';
results.hidden = true;
const say = (text) => results.append(`${text}\n`);
const shown = (id) => document.getElementById(id);

/** The pointer goes to a row, at a share of the graph's width. */
function point(type, share, row) {
	const { left, top, width } = shown('canvas').getBoundingClientRect();
	const position = { clientX: left + share * width, clientY: top + 18 * row + 9 };
	shown('canvas').dispatchEvent(new MouseEvent(type, position));
}

function hover(share, row) {
	point('mousemove', share, row);
	say(shown('tooltip').hidden ? 'nothing' : shown('tooltip').textContent.replaceAll('\n', ' | '));
}

function colourAt(share, row) {
	const canvas = shown('canvas');
	say(canvas.getContext('2d').getImageData(share * canvas.width, 18 * row + 1, 1, 1).data.join());
}

function type(text) {
	shown('search').value = text;
	shown('search').dispatchEvent(new Event('input'));
	say(shown('matched').textContent);
}

const press = (key) => document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
