// SPDX-License-Identifier: GPL-2.0-only
/** What a flame graph says in words: of a box, of a search, and of the samples behind it. */

/**
 * @import { Box } from './flame_layout.js'
 * @import { Frame, Matches } from './flame_tree.js'
 */
import { levelsOf } from './flame_layout.js';
import { counted, duration, percent } from './format.js';

/** @param {Box} box */
export function boxLabel({ frame, folded }) {
	return folded.length ? `⋯ ${counted(levelsOf(folded), 'level')}` :
		`${frame.label}  ${duration(frame.total)}`;
}

/**
 * @param {Box} box
 * @param {Frame} root
 */
export function boxNumbers({ frame, folded }, root) {
	if (folded.length)
		return `starts ${counted(levelsOf(folded), 'folded level')}; a click or Enter unfolds them`;
	return [
		`${duration(frame.total)}, ${percent(frame.total, root.total)} of all`,
		`${duration(frame.self)} in itself`,
		frame.samples > 0 && counted(frame.samples, 'sample'),
	].filter(Boolean).join(' · ');
}

/**
 * @param {Frame} zoomed
 * @param {boolean} areTooFew
 */
export function samplesText({ samples }, areTooFew) {
	if (areTooFew)
		return `${counted(samples, 'sample')}, too few for shares`;
	return samples ? `CPU time by ${counted(samples, 'sample')}` : '';
}

/**
 * @param {Matches} matches
 * @param {Frame} root
 */
export function matchesText({ total, samples, unsearched }, root) {
	const doubt = unsearched ? `; ${duration(unsearched)} is in boxes or names that were cut` : '';

	if (!total)
		return `No match${doubt}`;
	return `Matches: ${unsearched ? 'at least ' : ''}${duration(total)}, ` +
		`${percent(total, root.total)} of all${samples ? `, ${counted(samples, 'sample')}` : ''}${doubt}`;
}
