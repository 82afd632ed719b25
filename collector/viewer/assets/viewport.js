// SPDX-License-Identifier: GPL-2.0-only
/** The span of time on the screen, and the ways in which it moves. */

/** @import { Span } from './state.js' */
import { glide, state } from './state.js';
import { trace } from './trace.js';

const SHORTEST_VIEW_NS = 100;

let anchor = 0.5;

/** @returns {Span} never empty */
export function wholeSpan() {
	const { start_ns: start, end_ns: end } = trace.overview;

	return [start, Math.max(end, start + SHORTEST_VIEW_NS)];
}

/** @returns {Span} */
export function visibleSpan() {
	return state.view && state.view[0] < state.view[1] ? state.view : wholeSpan();
}

/**
 * @param {number} from
 * @param {number} length
 * @returns {Span | null} inside the trace; null for all of it
 */
function confined(from, length) {
	const [start, end] = wholeSpan();
	const width = Math.max(Math.round(length), SHORTEST_VIEW_NS);
	const left = Math.min(Math.max(Math.round(from), start), end - width);

	return width >= end - start ? null : [left, left + width];
}

/**
 * A view of this span, with a margin.
 * @param {number} from
 * @param {number} to
 * @param {number} [margin] on each side, as a part of the span
 */
export function viewAround(from, to, margin = 0.05) {
	const length = Math.max((to - from) * (1 + 2 * margin), SHORTEST_VIEW_NS);

	return confined((from + to - length) / 2, length);
}

/**
 * The view as it is, moved if need be to show this time.
 * @param {number} time
 */
export function viewShowing(time) {
	const [from, to] = visibleSpan();

	return time >= from && time <= to ? state.view : confined(time - (to - from) / 2, to - from);
}

/** @param {number} part of the width, from the left, that is to stay where it is in a zoom */
export function aimAt(part) {
	anchor = Math.min(Math.max(part, 0), 1);
}

/** @param {number} factor below 1 zooms in */
export function zoom(factor) {
	const [from, to] = visibleSpan();
	const length = Math.max((to - from) * factor, SHORTEST_VIEW_NS);

	glide(confined(from + (to - from - length) * anchor, length));
}

/** @param {number} widths */
export function pan(widths) {
	const [from, to] = visibleSpan();

	glide(confined(from + (to - from) * widths, to - from));
}

/** Between times and the canvas's pixels. */
export class Scale {
	/**
	 * @param {number} left
	 * @param {number} right
	 */
	constructor(left, right) {
		this.from = visibleSpan()[0];
		this.to = visibleSpan()[1];
		this.left = left;
		this.right = Math.max(right, left + 1);
		this.width = this.right - left;
		this.nsPerPixel = (this.to - this.from) / this.width;
	}

	/**
	 * Cut to just outside the picture, since a canvas draws huge shapes badly.
	 * @param {number} time
	 */
	x(time) {
		const x = this.left + (time - this.from) / this.nsPerPixel;

		return Math.min(Math.max(x, this.left - 4), this.right + 4);
	}

	/** @param {number} x */
	time(x) {
		const time = Math.round(this.from + (x - this.left) * this.nsPerPixel);

		return Math.min(Math.max(time, this.from), this.to);
	}
}
