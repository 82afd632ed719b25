// SPDX-License-Identifier: GPL-2.0-only
/** The mouse and the keys, which work as in Perfetto. */

/** @import { Span } from './state.js' */
import { byId } from './dom.js';
import { clearSelection, followSelection, zoomToSelection } from './selection.js';
import { update } from './state.js';
import { COLUMN_WIDTH, currentScale, rowAt, showDragged } from './timeline.js';
import { hideTooltip, showTooltip } from './tooltip.js';
import { pan, zoom } from './viewport.js';

/** A press that moves less than this is a click. */
const DRAG_THRESHOLD = 4;
/** While a key is held. A short press counts as TAP_SECONDS. */
const ZOOM_PER_SECOND = 20;
const WIDTHS_PER_SECOND = 1.2;
const TAP_SECONDS = 0.08;
const WHEEL_PIXELS_PER_DOUBLING = 200;
const WHEEL_LINE_PIXELS = 30;

const root = byId('timeline');

/** Where the pointer last was, as a part of the picture's width. */
let anchor = 0.5;
/** @type {{x: number, lastX: number, pans: boolean, moved: boolean} | null} */
let press = null;
/** @type {Map<string, number>} the keys that are down, and until when each has had its effect */
const held = new Map();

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
	const { x, inside } = locate(event);

	if (inside && event.button < 2)
		press = { x, lastX: x, pans: event.shiftKey || event.button === 1, moved: false };
}

/** @param {PointerEvent} event */
function onMove(event) {
	const { scale, x, at, row, inside } = locate(event);

	anchor = Math.min(Math.max((x - scale.left) / scale.width, 0), 1);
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
		update({ span: spanBetween(ended.x, x), lane: '', at: null, mark: null });
	else if (row?.lane && !row.parts)
		update({ lane: row.lane, at, tab: 'selection' });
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
	if (event.ctrlKey || event.metaKey)
		zoom(2 ** (unit * event.deltaY / WHEEL_PIXELS_PER_DOUBLING),
			Math.max((x - scale.left) / scale.width, 0));
	else if (sideways)
		pan(unit * sideways / scale.width);
	else
		return;
	event.preventDefault();
}

/** By the keys' places, so that they form a cross on every layout. */
/** @type {Record<string, (seconds: number) => void>} */
const MOVES = {
	KeyW: (seconds) => zoom(ZOOM_PER_SECOND ** -seconds, anchor),
	KeyS: (seconds) => zoom(ZOOM_PER_SECOND ** seconds, anchor),
	KeyA: (seconds) => pan(-WIDTHS_PER_SECOND * seconds),
	KeyD: (seconds) => pan(WIDTHS_PER_SECOND * seconds),
};

/** @type {Record<string, () => void>} */
const ACTIONS = {
	f: zoomToSelection, c: followSelection, escape: clearSelection, 0: () => update({ view: null }),
};

function moveWhileHeld() {
	const now = performance.now();

	for (const [code, until] of held) {
		if (now <= until)
			continue;
		MOVES[code](Math.min((now - until) / 1000, TAP_SECONDS));
		held.set(code, now);
	}
	if (held.size)
		requestAnimationFrame(moveWhileHeld);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
	if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey || event.altKey ||
		event.repeat)
		return;
	hideTooltip();
	if (!MOVES[event.code]) {
		ACTIONS[event.key.toLowerCase()]?.();
		return;
	}
	MOVES[event.code](TAP_SECONDS);
	if (!held.size)
		requestAnimationFrame(moveWhileHeld);
	held.set(event.code, performance.now() + 1000 * TAP_SECONDS);
}

export function startGestures() {
	root.addEventListener('pointerdown', onPress);
	root.addEventListener('pointermove', onMove);
	root.addEventListener('pointerup', onRelease);
	root.addEventListener('pointercancel', onRelease);
	root.addEventListener('pointerleave', hideTooltip);
	root.addEventListener('dblclick', (event) => locate(event).inside && zoomToSelection());
	root.addEventListener('wheel', onWheel, { passive: false });
	addEventListener('keydown', onKey);
	addEventListener('keyup', (event) => held.delete(event.code));
	addEventListener('blur', () => held.clear());
}
