// Starts the page, and redoes what a change of the state outdates.

/** @param {Partial<State>} changes */
function show(changes) {
	state = {...state, ...changes };
	const contextsAreNew = 'event' in changes || 'filters' in changes;
	const sumsAreNew = contextsAreNew || 'range' in changes;
	if (contextsAreNew) {
		chooseContexts();
		showFilters();
	}
	if (sumsAreNew)
		addUp();
	if ('search' in changes)
		findMatches();
	showControls();
	showStrip(contextsAreNew);
	showFlames(sumsAreNew || 'isInverted' in changes);
	showTable();
	showDetails();
}

/** @param {Partial<State>} changes */
function change(changes) {
	show(changes);
	keepStateInAddress();
}

async function startPage() {
	showHeading();
	await readProfile();
	show(stateOfAddress());
	listenToControls();
	listenToFilters();
	listenToStrip();
	listenToFlames();
	listenToTables();
	addEventListener('hashchange', () => addressIsCurrent() || show(stateOfAddress()));
	addEventListener('resize', () => show({}));
	darkPreference.addEventListener('change', () => show({}));
}

startPage()
	.catch((error) => {
		element('nothing').textContent =
			`This page is damaged, or this browser is too old for it: ${error}`;
		element('nothing').hidden = false;
	})
	.finally(() => document.body.removeAttribute('aria-busy'));
