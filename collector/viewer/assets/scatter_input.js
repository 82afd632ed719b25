// SPDX-License-Identifier: GPL-2.0-only
/** What the pointer and the keys do in the plot of requests. Either can do all of it. */

/** @import { Place, Point } from './scatter.js' */

/**
 * @typedef {object} PlotActions
 * @property {(point: Point | undefined) => void} point tell of it
 * @property {(point: Point) => void} follow
 * @property {(a?: Place, b?: Place) => void} sketch a box that is not yet finished, or none
 * @property {(a: Place, b: Place) => void} box
 * @property {() => void} [clear] the box, if there is one
 */

/** In pixels: how near a point counts as on it, and how far a click may drift. */
const REACH = 12;
const DRIFT = 4;
/** With Shift, an arrow goes this part of the way through the points. */
const PAGES = 20;

/** The request that the keys were last on. It outlives the plot, which each new box makes again. */
let cursorId = 0;

/**
 * @param {HTMLElement} frame
 * @param {PointerEvent} event
 */
function placeOf(frame, { clientX, clientY }) {
	const { x, y, width, height } = frame.getBoundingClientRect();
	const [across, down] = [(clientX - x) / width, (clientY - y) / height]
		.map((it) => Math.min(Math.max(it, 0), 1));

	return { x: across, y: down };
}

/**
 * @template {Place} Other
 * @param {HTMLElement} frame
 * @param {Place} place
 * @param {Other[]} others
 * @param {number} reach
 */
function nearest(frame, place, others, reach) {
	const { width, height } = frame.getBoundingClientRect();
	let least = reach ** 2;
	let best;

	for (const other of others) {
		const squared = ((other.x - place.x) * width) ** 2 + ((other.y - place.y) * height) ** 2;

		if (squared < least)
			[least, best] = [squared, other];
	}
	return best;
}

/**
 * @param {HTMLElement} frame
 * @param {Point[]} points
 * @param {PlotActions} actions
 */
function listenToPointer(frame, points, actions) {
	/** @type {Place | null} */
	let pressed = null;
	let isDragging = false;

	function letGo() {
		pressed = null;
		isDragging = false;
		actions.sketch();
	}

	frame.addEventListener('pointerdown', (event) => {
		if (event.button)
			return;
		pressed = placeOf(frame, event);
		frame.setPointerCapture(event.pointerId);
	});
	frame.addEventListener('pointermove', (event) => {
		const place = placeOf(frame, event);

		isDragging ||= pressed !== null && !nearest(frame, place, [pressed], DRIFT);
		if (pressed && isDragging)
			actions.sketch(pressed, place);
		actions.point(isDragging ? undefined : nearest(frame, place, points, REACH));
	});
	frame.addEventListener('pointerup', (event) => {
		const [from, wasDragging] = [pressed, isDragging];
		const point = from && nearest(frame, from, points, REACH);

		letGo();
		if (from && wasDragging) {
			actions.box(from, placeOf(frame, event));
		} else if (point) {
			cursorId = point.id;
			actions.follow(point);
		}
	});
	frame.addEventListener('pointercancel', letGo);
	frame.addEventListener('pointerleave', () => actions.point(undefined));
}

/**
 * Just wide enough that rounding leaves both corners' own requests inside.
 * @param {Place} a
 * @param {Place} b
 * @returns {[Place, Place]}
 */
function around(a, b) {
	const slack = 1e-9;

	return [{ x: Math.min(a.x, b.x) - slack, y: Math.min(a.y, b.y) - slack },
		{ x: Math.max(a.x, b.x) + slack, y: Math.max(a.y, b.y) + slack }];
}

/**
 * Left and right go by start, and up and down by length. The keys begin on the slowest.
 * @param {HTMLElement} frame
 * @param {Point[]} points by start
 * @param {PlotActions} actions
 */
function listenToKeys(frame, points, actions) {
	const byLength = [...points].sort((a, b) => a.ns - b.ns);
	const page = Math.ceil(points.length / PAGES);
	const current = () => points.find(({ id }) => id === cursorId) ?? byLength[byLength.length - 1];
	/** @type {Point | undefined} */
	let corner;

	/**
	 * @param {Point[]} order
	 * @param {number} steps
	 */
	function move(order, steps) {
		cursorId = order[Math.min(Math.max(order.indexOf(current()) + steps, 0), order.length - 1)].id;
		actions.point(current());
		actions.sketch(corner, current());
	}

	function dropCorner() {
		corner = undefined;
		actions.sketch();
	}

	function setCorner() {
		const first = corner;

		corner = first ? undefined : current();
		actions.sketch(corner, current());
		if (first)
			actions.box(...around(first, current()));
	}

	frame.addEventListener('keydown', (event) => {
		const stride = event.shiftKey ? page : 1;
		/** @type {Record<string, (() => void) | undefined>} */
		const keys = {
			ArrowLeft: () => move(points, -stride),
			ArrowRight: () => move(points, stride),
			ArrowDown: () => move(byLength, -stride),
			ArrowUp: () => move(byLength, stride),
			Home: () => move(points, -Infinity),
			End: () => move(points, Infinity),
			Enter: () => actions.follow(current()),
			' ': setCorner,
			Escape: corner ? dropCorner : actions.clear,
		};
		const action = event.ctrlKey || event.altKey || event.metaKey ? undefined : keys[event.key];

		if (!action)
			return;
		event.preventDefault();
		action();
	});
	frame.addEventListener('focus', () => frame.matches(':focus-visible') && actions.point(current()));
	frame.addEventListener('blur', () => {
		dropCorner();
		actions.point(undefined);
	});
}

/**
 * @param {HTMLElement} frame
 * @param {Point[]} points by start
 * @param {PlotActions} actions
 */
export function listenToPlot(frame, points, actions) {
	listenToPointer(frame, points, actions);
	listenToKeys(frame, points, actions);
}
