// SPDX-License-Identifier: GPL-2.0-only
/** The axes of the plot of requests. A place on one is a fraction of it, from 0 to 1. */

/** @import { Span } from './state.js' */
import { instant, roundStep } from './format.js';

/**
 * @typedef {object} Axis
 * @property {(ns: number) => number} placeOf
 * @property {(place: number) => number} valueAt in whole nanoseconds
 * @property {{ns: number, label: string}[]} ticks
 */

/** Of the range, at each end, so that no point lies on the frame and a box can go around all. */
const MARGIN = 0.04;
const MOST_TICKS = 7;

/**
 * Multiples of 1, 2 or 5 times a power of ten.
 * @param {number} from
 * @param {number} to
 */
function evenTicks(from, to) {
	const step = roundStep((to - from) / MOST_TICKS);
	const first = Math.ceil(Math.max(from, 0) / step);
	const length = Math.floor(to / step) - first + 1;

	return { step, values: Array.from({ length }, (_, index) => (first + index) * step) };
}

/**
 * As dense as fits: at 1, 2 and 5 of each decade, at each decade, or at every so many.
 * @param {number} from
 * @param {number} to
 */
function logTicks(from, to) {
	const first = Math.floor(Math.log10(from));
	const decades = Array.from({ length: Math.ceil(Math.log10(to)) - first + 1 },
		(_, index) => 10 ** (first + index));
	/** @param {number} ns */
	const isInside = (ns) => ns >= from && ns <= to;
	const dense = decades.flatMap((it) => [it, 2 * it, 5 * it]).filter(isInside);
	const sparse = decades.filter(isInside);

	if (dense.length < 3)
		return evenTicks(from, to).values;
	return dense.length <= MOST_TICKS + 1 ? dense :
		sparse.filter((_, index) => index % Math.ceil(sparse.length / MOST_TICKS) === 0);
}

/** @param {number} ns a round number, which needs no ".0" */
function lengthLabel(ns) {
	const power = Math.min(Math.floor(Math.log10(Math.max(ns, 1)) / 3), 3);

	return `${Number((ns / 1000 ** power).toPrecision(6))} ${['ns', 'us', 'ms', 's'][power]}`;
}

/**
 * @param {Span} starts the first and the last
 * @returns {Axis}
 */
export function timeAxis([first, last]) {
	const margin = Math.max((last - first) * MARGIN / 2, 1000);
	const [from, to] = [first - margin, last + margin];
	const { step, values } = evenTicks(from, to);

	return {
		placeOf: (ns) => (ns - from) / (to - from),
		valueAt: (place) => Math.max(Math.round(from + place * (to - from)), 0),
		ticks: values.map((ns) => ({ ns, label: instant(ns, step) })),
	};
}

/**
 * Logarithmic, since a tail is often a thousand times the median.
 * @param {Span} lengths the shortest and the longest
 * @returns {Axis}
 */
export function lengthAxis(lengths) {
	const [shortest, longest] = lengths.map((ns) => Math.log(Math.max(ns, 1)));
	const margin = Math.max(longest - shortest, 1) * MARGIN;
	const [from, to] = [shortest - margin, longest + margin];

	return {
		placeOf: (ns) => (Math.log(Math.max(ns, 1)) - from) / (to - from),
		valueAt: (place) => Math.round(Math.exp(from + place * (to - from))),
		ticks: logTicks(Math.exp(from), Math.exp(to)).map((ns) => ({ ns, label: lengthLabel(ns) })),
	};
}
