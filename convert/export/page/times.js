// Times as text, and the ticks of an axis. All are in milliseconds.

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const TICK_STEPS = [
	...[1, 2, 5, 10, 20, 50, 100, 200, 500],
	...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
	...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
	...[1, 2, 3, 6, 12].map((count) => count * HOUR),
	...[1, 2, 7, 14, 30, 90, 365].map((count) => count * DAY),
];
const CLOCK = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });
const DATE = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });
const DATE_AND_TIME = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'long' });
const SECONDS = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });

const times = stored.times || { first: 0, width: 1, bins: 0, start: 0 };

/** A short recording is measured from its start, as `time:` does. */
const isOnCalendar =
	times.start > 0 && times.first + times.bins * times.width - times.start >= 10 * MINUTE;

/** @param {number} bin */
const timeOfBin = (bin) => times.first + bin * times.width;

/** @param {number} time */
const formatElapsed = (time) => `${SECONDS.format(Math.max(0, time - times.start) / SECOND)} s`;

/**
 * @param {number} firstBin
 * @param {number} endBin
 */
function formatRange(firstBin, endBin) {
	const first = timeOfBin(firstBin), end = timeOfBin(endBin);
	return isOnCalendar ? `${DATE_AND_TIME.format(first)} to ${DATE_AND_TIME.format(end)}` :
						  `${formatElapsed(first)} to ${formatElapsed(end)}`;
}

function describeSpan() {
	const range = formatRange(0, times.bins);
	return times.start && !isOnCalendar ? `${range} after ${DATE_AND_TIME.format(times.start)}` :
										  range;
}

/** @param {number} time */
const zoneOffset = (time) => new Date(time).getTimezoneOffset() * MINUTE;

/**
 * Round times, in the reader's zone if they are on the calendar, with their places in bins.
 * @param {number} mostTicks
 */
function ticks(mostTicks) {
	const end = timeOfBin(times.bins), least = (end - times.first) / mostTicks;
	const step =
		TICK_STEPS.find((length) => length >= Math.max(least, isOnCalendar ? MINUTE : 0)) || least;
	const origin = isOnCalendar ? zoneOffset(times.first) : times.start, marks = [];
	for (let count = Math.ceil((times.first - origin) / step); origin + count * step < end;
		 count++) {
		const round = count * step;
		const time = round + (isOnCalendar ? zoneOffset(round + origin) : origin);
		const label =
			!isOnCalendar ? formatElapsed(time) : (round % DAY ? CLOCK : DATE).format(time);
		marks.push({ bin: (time - times.first) / times.width, label });
	}
	return marks;
}
