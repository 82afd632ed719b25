// SPDX-License-Identifier: GPL-2.0-only
/** The keys that work anywhere on the page. W, A, S and D are as in Perfetto. */

import { cursorRow } from './cursor.js';
import { byId } from './dom.js';
import { clearSelection, followSelection, selectSpan, zoomToSelection } from './selection.js';
import { update } from './state.js';
import { hideTooltip } from './tooltip.js';
import { pan, visibleSpan, zoom } from './viewport.js';

/** While a key is held. A short press counts as TAP_SECONDS. */
const ZOOM_PER_SECOND = 20;
const WIDTHS_PER_SECOND = 1.2;
const TAP_SECONDS = 0.08;

/** @type {Map<string, number>} the keys that are down, and until when each has had its effect */
const held = new Map();

/** By the keys' places, so that they form a cross on every layout. */
/** @type {Record<string, (seconds: number) => void>} */
const MOVES = {
	KeyW: (seconds) => zoom(ZOOM_PER_SECOND ** -seconds),
	KeyS: (seconds) => zoom(ZOOM_PER_SECOND ** seconds),
	KeyA: (seconds) => pan(-WIDTHS_PER_SECOND * seconds),
	KeyD: (seconds) => pan(WIDTHS_PER_SECOND * seconds),
};

/** @type {Record<string, () => void>} */
const ACTIONS = {
	f: zoomToSelection, c: followSelection, escape: clearSelection, 0: () => update({ view: null }),
	v: () => selectSpan(visibleSpan(), cursorRow()?.thread),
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
function isForAnother(event) {
	return event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey ||
		event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement ||
		(event.key === 'Escape' && byId('help').matches(':popover-open'));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
	if (isForAnother(event) || event.repeat)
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

export function startKeys() {
	addEventListener('keydown', onKey);
	addEventListener('keyup', (event) => held.delete(event.code));
	addEventListener('blur', () => held.clear());
}
