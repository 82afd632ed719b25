// SPDX-License-Identifier: GPL-2.0-only
/**
 * The timeline by keyboard. It is a single stop for Tab, however many rows it has, and keeps the
 * focus itself, since its labels are made anew as it scrolls. A cursor marks one row: up and down
 * move that, and left and right go through the row's slices.
 */

/** @import { Row } from './rows.js' */
import { ask, question } from './api.js';
import { byId } from './dom.js';
import { showProblem } from './header.js';
import { choose, toggle } from './labels.js';
import { keepInSight } from './scrolling.js';
import { whenPicked } from './selection.js';
import { amend, pathArguments, state, update } from './state.js';
import { allRows } from './timeline.js';
import { trace } from './trace.js';
import { aimAt, viewShowing, visibleSpan } from './viewport.js';

const ROWS_PER_PAGE = 15;

const root = byId('timeline');

/** Each step starts from where the one before has ended. */
let stepping = Promise.resolve();
let stepsLeft = 0;

export function cursorRow() {
	return allRows().find((row) => row.id === state.cursor);
}

/** @param {Row | undefined} row */
function putCursor(row) {
	if (!row)
		return;
	if (row.kind !== 'path')
		keepInSight(row);
	amend({ cursor: row.id });
}

/** @param {number} by rows */
function moveCursor(by) {
	const rows = allRows();
	const at = rows.findIndex((row) => row.id === state.cursor);

	putCursor(rows[Math.min(Math.max(at + by, 0), rows.length - 1)]);
}

/**
 * Where to look on from: the selected slice, even if that is in another row, or else the view's edge.
 * @param {Row} row
 * @param {boolean} forwards
 */
function startOfStep(row, forwards) {
	const { picked } = trace;

	if (!picked)
		return visibleSpan()[forwards ? 0 : 1];
	return forwards === (row.lane === state.lane) ? picked.end_ns : picked.start_ns;
}

/**
 * @param {Row} row
 * @param {boolean} forwards
 */
async function pickNeighbour(row, forwards) {
	await whenPicked();
	/** @type {{start_ns?: number, end_ns: number}} */
	const { start_ns: start, end_ns: end } = await ask(question('neighbour', {
		lane: row.lane, [forwards ? 'after' : 'before']: startOfStep(row, forwards),
		...row.kind === 'path' && pathArguments(),
	}));

	if (start === undefined)
		return;
	const [from, to] = visibleSpan();
	const middle = Math.floor((start + end) / 2);

	// Back undoes a walk along a row as one step.
	(row.lane === state.lane ? amend : update)({
		// Of the slices that touch this nanosecond, the server takes the first that ends after it starts.
		lane: row.lane, at: [Math.max(Math.min(middle, end - 1), 0), middle], tab: 'selection',
		view: start < to && end > from ? state.view : viewShowing(middle),
	});
	aimAt((middle - visibleSpan()[0]) / (to - from));
}

/** @param {boolean} forwards */
function step(forwards) {
	const row = cursorRow();

	if (!row?.lane || row.parts) {
		if (row?.key && row.open !== forwards)
			toggle(row.key);
		return;
	}
	stepsLeft++;
	trace.awaited++;
	update();
	stepping = stepping.then(() => pickNeighbour(row, forwards)).catch(showProblem).finally(() => {
		stepsLeft--;
		trace.awaited--;
		update();
	});
}

/** @type {Record<string, (row: Row | undefined) => void>} */
const KEYS = {
	ArrowUp: () => moveCursor(-1),
	ArrowDown: () => moveCursor(1),
	PageUp: () => moveCursor(-ROWS_PER_PAGE),
	PageDown: () => moveCursor(ROWS_PER_PAGE),
	Home: () => moveCursor(-Infinity),
	End: () => moveCursor(Infinity),
	ArrowLeft: () => step(false),
	ArrowRight: () => step(true),
	Enter: (row) => row && choose(row),
	' ': (row) => row?.key && toggle(row.key),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
	if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey || event.altKey)
		return;
	event.preventDefault();
	// A held key repeats faster than the server answers, and must not run on after it is let go.
	if (event.repeat && stepsLeft)
		return;
	KEYS[event.key](cursorRow());
}

/** Coming by Tab, the user must see where the keys will act. */
function onFocus() {
	const top = byId('scroller').scrollTop;

	if (root.matches(':focus-visible'))
		putCursor(cursorRow() ?? allRows().find((row) => row.kind !== 'path' && row.y >= top));
}

export function startCursor() {
	root.addEventListener('keydown', onKey);
	root.addEventListener('focus', onFocus);
	// A click would give the focus to the scroller, or to a button that the next redraw replaces.
	root.addEventListener('focusin', () => root.focus({ preventScroll: true }));
}
