// SPDX-License-Identifier: GPL-2.0-only
/**
 * The plot of requests' lengths by their starts. The points are a few SVG paths that stretch with
 * their frame, so that a new size, a new theme and printing need no redrawing.
 */

/**
 * @import { RequestsAnswer } from '../answers_paths.js'
 * @import { Span } from './state.js'
 */
import { el } from './dom.js';
import { count, duration, instant } from './format.js';
import { lengthAxis, timeAxis } from './scatter_axes.js';
import { listenToPlot } from './scatter_input.js';

/**
 * @typedef {{x: number, y: number}} Place fractions of the frame, from its top left corner
 * @typedef {Place & {id: number, start: number, ns: number, standsFor: number, group: number}} Point
 * @typedef {{starts: Span, lengths: Span}} Box
 *
 * @typedef {object} PlotOptions
 * @property {(id: number, span: Span) => void} follow
 * @property {(box: Box | null) => void} setBox
 * @property {Box | null} [box]
 * @property {number | null} [followed] the id of a request to mark
 * @property {(id: number) => boolean} [hasPath] if only some can be followed
 */

const SVG = 'http://www.w3.org/2000/svg';
const GRID = 10000;
const NUMBERS_PER_POINT = 5;
const HINT = 'Click a point to follow it; drag a box to contrast. Keys: arrows, Enter; Space at two corners.';
const HINT_WITHOUT_SERVER = 'Click an orange point to follow it. Keys: arrows, Enter.';

/**
 * Not Math.min(...values), which has room for only so many.
 * @param {number[]} values
 * @returns {Span}
 */
function extentOf(values) {
	return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
}

/** @param {number[]} numbers */
function readPoints(numbers) {
	const unplaced = Array.from({ length: numbers.length / NUMBERS_PER_POINT }, (_, index) => {
		const [id, start, ns, standsFor, group] =
			numbers.slice(index * NUMBERS_PER_POINT, (index + 1) * NUMBERS_PER_POINT);

		return { id, start, ns, standsFor, group, x: 0, y: 0 };
	});
	const time = timeAxis(extentOf(unplaced.map((it) => it.start)));
	const length = lengthAxis(extentOf(unplaced.map((it) => it.ns)));

	for (const point of unplaced) {
		point.x = time.placeOf(point.start);
		point.y = 1 - length.placeOf(point.ns);
	}
	return { points: unplaced, time, length };
}

/**
 * Each point is a stroke too short to see, with round ends.
 * @param {[string, Point[]][]} layers with their classes
 */
function dots(layers) {
	const picture = document.createElementNS(SVG, 'svg');

	picture.setAttribute('viewBox', `0 0 ${GRID} ${GRID}`);
	picture.setAttribute('preserveAspectRatio', 'none');
	for (const [name, points] of layers) {
		const path = document.createElementNS(SVG, 'path');

		path.setAttribute('class', name);
		path.setAttribute('d',
			points.map(({ x, y }) => `M${Math.round(x * GRID)} ${Math.round(y * GRID)}h1`).join(''));
		picture.append(path);
	}
	return picture;
}

/** @param {number} fraction */
function inPercent(fraction) {
	return `${100 * Math.min(Math.max(fraction, 0), 1)}%`;
}

/**
 * Lays an element between two corners, or hides it.
 * @param {HTMLElement} element
 * @param {Place | null | undefined} a
 * @param {Place} [b]
 */
function lay(element, a, b) {
	element.hidden = !a;
	if (!a)
		return element;
	const other = b ?? a;

	element.style.inset = [Math.min(a.y, other.y), 1 - Math.max(a.x, other.x),
		1 - Math.max(a.y, other.y), Math.min(a.x, other.x)].map(inPercent).join(' ');
	return element;
}

/**
 * @param {Point} point
 * @param {RequestsAnswer} answer
 * @param {PlotOptions} options
 */
function describe({ id, start, ns, standsFor, group }, answer, { hasPath }) {
	return [
		`request ${id}`, duration(ns), `at ${instant(start, 1000)}`, answer.groups[group]?.name,
		standsFor > 1 && `the slowest of ${count(standsFor)} here`,
		hasPath && !hasPath(id) && 'its path is not in this page',
	].filter(Boolean).join(' · ');
}

/**
 * @param {RequestsAnswer} answer with at least one point
 * @param {PlotOptions} options
 */
export function scatterPlot(answer, options) {
	const { points, time, length } = readPoints(answer.points);
	const { box, hasPath } = options;
	const hint = hasPath ? HINT_WITHOUT_SERVER : HINT;
	/** @param {0 | 1} end */
	const corner = (end) => (box ?
		{ x: time.placeOf(box.starts[end]), y: 1 - length.placeOf(box.lengths[end]) } : undefined);
	const outline = lay(el('div', { class: 'outline' }), corner(0), corner(1));
	const ring = lay(el('div', { class: 'ring' }), null);
	const readout = el('p', { class: 'readout', attributes: { id: 'request-readout', role: 'status' } },
		hint);
	const frame = el('div', {
		class: points.length > 2000 ? 'frame crowded' : 'frame',
		attributes: {
			id: 'request-plot', tabindex: 0, role: 'application', 'aria-describedby': readout.id,
			'aria-label': 'Each request’s length by its start',
		},
	},
	...length.ticks.map(({ ns, label }) => el('div',
		{ class: 'length-tick', style: { bottom: inPercent(length.placeOf(ns)) } }, el('span', {}, label))),
	...time.ticks.map(({ ns, label }) => el('div',
		{ class: 'time-tick', style: { left: inPercent(time.placeOf(ns)) } }, el('span', {}, label))),
	dots([
		['few', points.filter((it) => it.standsFor < 10)],
		['many', points.filter((it) => it.standsFor >= 10)],
		['kept', hasPath ? points.filter((it) => hasPath(it.id)) : []],
	]),
	outline, ring,
	lay(el('div', { class: 'ring followed' }), points.find((it) => it.id === options.followed)));

	listenToPlot(frame, points, {
		point(point) {
			lay(ring, point);
			readout.textContent = point ? describe(point, answer, options) : hint;
			readout.classList.toggle('telling', Boolean(point));
		},
		follow: ({ id, start, ns }) => options.follow(id, [start, start + ns]),
		sketch: (a, b) => (a ? lay(outline, a, b) : lay(outline, corner(0), corner(1))),
		box: (a, b) => options.setBox({
			starts: extentOf([a, b].map(({ x }) => time.valueAt(x))),
			lengths: extentOf([a, b].map(({ y }) => length.valueAt(1 - y))),
		}),
		clear: box ? () => options.setBox(null) : undefined,
	});
	return el('figure', { class: 'scatter' },
		el('figcaption', { class: 'quiet' }, 'Length (log scale) by start',
			points.length < answer.count &&
				`; ${count(points.length)} points, each the slowest of its close neighbours`,
			hasPath && '; the orange ones have their paths in this page'),
		frame, readout);
}
