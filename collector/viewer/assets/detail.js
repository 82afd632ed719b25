// SPDX-License-Identifier: GPL-2.0-only
/** What is known of one slice, for the tooltip and the selection's panel. */

/**
 * @import { Child } from './dom.js'
 * @import { Detail } from '../answers.js'
 */
import { el, facts } from './dom.js';
import { duration, instant, percent, shortName } from './format.js';

/**
 * Time in no known state may have been on a CPU, so with any of it the CPU time is only a floor.
 * @param {Record<string, number>} times
 * @param {number} wall
 * @returns {[string, Child][]}
 */
function timeFacts({ running, unknown, ...waits }, wall) {
	const share = (/** @type {number} */ ns) => `${duration(ns)} (${percent(ns, wall)})`;
	const others = Object.entries({ ...waits, unknown }).filter(([, ns]) => ns > 0);

	if (wall && !running && !Object.values(waits).some(Boolean))
		return [['CPU', 'unknown']];
	return [
		['CPU', unknown && !running ? 'unknown' : `${unknown ? 'at least ' : ''}${share(running)}`],
		...others.map(([name, ns]) => /** @type {[string, Child]} */ ([name, share(ns)])),
	];
}

/**
 * @param {Detail} detail
 * @returns {HTMLElement[]}
 */
export function describe(detail) {
	const wall = detail.end_ns - detail.start_ns;

	return [
		el('h3', { attributes: { title: detail.function } },
			detail.function ? shortName(detail.title) : detail.title),
		facts([
			['wall', duration(wall)],
			...detail.times ? timeFacts(detail.times, wall) : [],
			['start', instant(detail.start_ns)],
			...Object.entries(detail.facts),
		]),
	];
}
