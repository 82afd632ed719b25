// SPDX-License-Identifier: GPL-2.0-only
/** The mouse on the timeline, which works as in Perfetto. */

/** @import { Span } from './state.js' */
import { byId } from './dom.js';
import { selectSpan, zoomToSelection } from './selection.js';
import { update } from './state.js';
import { COLUMN_WIDTH, currentScale, rowAt, showDragged } from './timeline.js';
import { hideTooltip, showTooltip } from './tooltip.js';
import { aimAt, pan, zoom } from './viewport.js';

/** A press that moves less than this is a click. */
const DRAG_THRESHOLD = 4;
const WHEEL_PIXELS_PER_DOUBLING = 200;
const WHEEL_LINE_PIXELS = 30;

const root = byId('timeline');

/** @type {{x: number, lastX: number, thread?: number, pans: boolean, moved: boolean} | null} */
let press = null;

/** @param {MouseEvent} event */
function locate(event) {
	const box = root.getBoundingClientRect();
	const scale = currentScale();
	const x = event.clientX - box.left;
	/** @type {Span} */
	const at = [scale.time(x - COLUMN_WIDTH), scale.time(x + COLUMN_WIDTH)];

	return {
		scale, x, at, row: rowAt(event.clientY - box.top), inside: x >= scale.left && x <= scale.right,
	};
}

/**
 * @param {number} from
 * @param {number} to
 * @returns {Span}
 */
function spanBetween(from, to) {
	const scale = currentScale();

	return [scale.time(Math.min(from, to)), scale.time(Math.max(from, to))];
}

/** @param {PointerEvent} event */
function onPress(event) {
	const { x, row, inside } = locate(event);
	const pans = event.shiftKey || event.button === 1;

	if (inside && event.button < 2)
		press = { x, lastX: x, thread: row?.thread, pans, moved: false };
}

/** @param {PointerEvent} event */
function onMove(event) {
	const { scale, x, at, row, inside } = locate(event);

	aimAt((x - scale.left) / scale.width);
	if (inside && !press)
		showTooltip(row, at, event);
	else
		hideTooltip();
	if (!press || (!press.moved && Math.abs(x - press.x) < DRAG_THRESHOLD))
		return;
	press.moved = true;
	root.setPointerCapture(event.pointerId);
	if (press.pans)
		pan((press.lastX - x) / scale.width);
	else
		showDragged(spanBetween(press.x, x));
	press.lastX = x;
}

/** @param {PointerEvent} event */
function onRelease(event) {
	const { x, at, row } = locate(event);
	const ended = press;

	press = null;
	showDragged(null);
	if (!ended || ended.pans || event.type === 'pointercancel')
		return;
	if (ended.moved)
		selectSpan(spanBetween(ended.x, x), ended.thread);
	else if (row?.lane && !row.parts)
		update({ lane: row.lane, at, cursor: row.id, tab: 'selection' });
	else
		update({ lane: '', at: null });
}

/** @param {WheelEvent} event */
function onWheel(event) {
	const { scale, x } = locate(event);
	const unit = event.deltaMode ? WHEEL_LINE_PIXELS : 1;
	const sideways = event.shiftKey ? event.deltaX || event.deltaY :
		Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;

	hideTooltip();
	aimAt((x - scale.left) / scale.width);
	if (event.ctrlKey || event.metaKey)
		zoom(2 ** (unit * event.deltaY / WHEEL_PIXELS_PER_DOUBLING));
	else if (sideways)
		pan(unit * sideways / scale.width);
	else
		return;
	event.preventDefault();
}

/** @param {MouseEvent} event */
async function onDoubleClick(event) {
	if (locate(event).inside && !await zoomToSelection())
		zoom(1 / 2);
}

export function startGestures() {
	root.addEventListener('pointerdown', onPress);
	root.addEventListener('pointermove', onMove);
	root.addEventListener('pointerup', onRelease);
	root.addEventListener('pointercancel', onRelease);
	root.addEventListener('pointerleave', hideTooltip);
	root.addEventListener('dblclick', onDoubleClick);
	root.addEventListener('wheel', onWheel, { passive: false });
}
