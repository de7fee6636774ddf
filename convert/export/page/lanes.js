// Cost over time: in all, and for each busy thread.

const MOST_LANES = 12;
const LEAST_LANE_SHARE = 0.01;

/**
 * The threads that get a lane, busiest first. Where the time is spread over many threads, as in
 * a pool or over many runs, those of one name share a lane.
 */
function busyThreads() {
	/** @type {Map<string, number>[]} By name, and by name and id. */
	const [byName, byId] = [new Map(), new Map()];
	let total = 0;
	valuesOfContexts().forEach((value, i) => {
		const { values, isWaiting } = profile.contexts[i];
		const names = values.get('thread') || [], name = names[0], withId = names[1] || name;
		if (!sums.isChosen[i] || isWaiting)
			return;
		byName.set(name, (byName.get(name) || 0) + value);
		byId.set(withId, (byId.get(withId) || 0) + value);
		total += value;
	});
	/** @param {Map<string, number>} threads */
	const busiest =
		(threads) => [...threads].sort((a, b) => b[1] - a[1]).slice(0, MOST_LANES).filter(([,
			value]) => value >= LEAST_LANE_SHARE * total);
	const covered = busiest(byId).reduce((sum, [, value]) => sum + value, 0);
	const threads = covered >= 0.8 * total ? byId : byName;
	const busy = busiest(threads).map(([thread]) => thread);
	return busy.length > 1 || shownEvent().hasWaits && threads.size > 1 ? busy : [];
}

/**
 * The first lane is of all that the filters let through. Also gives the share that has no time.
 * @param {number} bins
 */
function sumLanes(bins) {
	const threads = ['', ...busyThreads()], { rows, contexts } = profile, values = rowValues();
	/** @type {Lane[]} */
	const lanes = threads.map(
		(thread) => ({ thread, running: new Float64Array(bins), waiting: new Float64Array(bins) }));
	const sharedOf =
		contexts.map(({ isWaiting }) => isWaiting ? lanes[0].waiting : lanes[0].running);
	const ownOf = contexts.map((context) => {
		const lane =
			lanes.find(({ thread }) => (context.values.get('thread') || []).includes(thread));
		return lane && (context.isWaiting ? lane.waiting : lane.running);
	});
	let total = 0, timeless = 0;
	for (let row = 0; row < values.length; row++) {
		if (!sums.isChosen[rows.context[row]])
			continue;
		total += values[row];
		if (!rows.bin[row]) {
			timeless += values[row];
			continue;
		}
		const shared = sharedOf[rows.context[row]], own = ownOf[rows.context[row]];
		const length = rows.length[row];
		for (let left = length, bin = rows.bin[row] - 1; left > 0; left--, bin++) {
			const value = values[row] * Math.min(1, left) / length;
			shared[bin] += value;
			if (own)
				own[bin] += value;
		}
	}
	return { lanes, timelessShare: total ? timeless / total : 0 };
}
