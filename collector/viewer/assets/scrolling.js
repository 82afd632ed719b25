// SPDX-License-Identifier: GPL-2.0-only
/**
 * Keeps the user's place among the rows while those change.
 *
 *	before      make ▸ cc1 ▸ as ▸ |ld|        ld is 40 px below the top of the screen
 *	following   make ▸ |ld|                   it stays there, as far as the rows reach
 *
 * A place that the URL gives is held on to until the user acts, since the rows that it lies among
 * come only as the trace is read and its path is found.
 */

/** @import { Row } from './rows.js' */
import { byId } from './dom.js';
import { amend, onReturn, state } from './state.js';
import { trace } from './trace.js';

const scroller = byId('scroller');

let isRestoring = true;
/** Where this module last left the scroller: anything else is the user's doing. */
let leftAt = 0;

function note() {
	const scroll = Math.round(scroller.scrollTop) || null;

	leftAt = scroller.scrollTop;
	if (scroll !== state.scroll)
		amend({ scroll });
}

/** @param {number} y */
function scrollTo(y) {
	isRestoring = false;
	scroller.scrollTop = y;
	leftAt = scroller.scrollTop;
	// The rows may be changing inside an update, whose listeners must not be called again yet.
	queueMicrotask(note);
}

/** @param {Row} row */
function isInSight(row) {
	return row.y >= scroller.scrollTop && row.y + row.height <= scroller.scrollTop + scroller.clientHeight;
}

/**
 * Scrolls to a row, unless that can be seen.
 * @param {Row} row
 */
export function bringIntoSight(row) {
	if (!isInSight(row))
		scrollTo(row.y - scroller.clientHeight / 3);
}

/**
 * As little as it takes, as a list does under the arrow keys.
 * @param {Row} row
 */
export function keepInSight(row) {
	if (!isInSight(row))
		scrollTo(row.y < scroller.scrollTop ? row.y : row.y + row.height - scroller.clientHeight);
}

/**
 * Call it before the rows change, and its result after.
 * @param {Row[]} before
 * @param {number | undefined} thread whose row matters most, and is then brought into sight
 * @returns {(after: Row[]) => void}
 */
export function rememberPlace(before, thread) {
	const top = scroller.scrollTop;
	const seen = before.filter((row) => row.id && isInSight(row));
	const preferred = thread ?? state.thread;

	return (after) => {
		const byRow = new Map(after.map((row) => [row.id, row]));
		const kept = seen.filter((row) => byRow.has(row.id));
		const anchor = kept.find((row) => row.thread === preferred) ?? kept[0];
		const wanted = thread !== undefined && byRow.get(`states.${thread}`);

		if (isRestoring)
			return;
		scrollTo(anchor ? top + (byRow.get(anchor.id)?.y ?? 0) - anchor.y : 0);
		if (wanted)
			bringIntoSight(wanted);
	};
}

/** Once the rows are as the state has them. */
export function restorePlace() {
	if (!isRestoring)
		return;
	scroller.scrollTop = state.scroll ?? 0;
	leftAt = scroller.scrollTop;
	isRestoring = !trace.overview.loaded || trace.awaited > 0;
}

export function startScrolling() {
	onReturn(() => {
		isRestoring = true;
	});
	scroller.addEventListener('scroll', () => {
		if (scroller.scrollTop === leftAt)
			return;
		isRestoring = false;
		note();
	});
}
