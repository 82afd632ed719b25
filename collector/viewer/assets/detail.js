// SPDX-License-Identifier: GPL-2.0-only
/** What is known of one slice, for the tooltip and the selection's panel. */

/**
 * @import { Child } from './dom.js'
 * @import { Detail } from '../answers.js'
 */
import { el, facts } from './dom.js';
import { duration, instant, percent } from './format.js';

/**
 * @param {Detail} detail
 * @returns {HTMLElement[]}
 */
export function describe(detail) {
	const wall = detail.end_ns - detail.start_ns;
	/** @type {[string, Child][]} */
	const times = Object.entries(detail.times ?? {})
		.filter(([name, ns]) => ns > 0 || name === 'running')
		.map(([name, ns]) => [name === 'running' ? 'CPU' : name,
			`${duration(ns)} (${percent(ns, wall)})`]);

	return [
		el('h3', {}, detail.title),
		facts([
			['wall', duration(wall)],
			...times,
			['start', instant(detail.start_ns)],
			...Object.entries(detail.facts),
		]),
	];
}
