// SPDX-License-Identifier: GPL-2.0-only
/** The timeline: keeps the canvas, the labels and the fetched lanes in step with the state. */

/**
 * @import { Row } from './rows.js'
 * @import { Span } from './state.js'
 * @import { PathAnswer } from '../answers_paths.js'
 */
import { question } from './api.js';
import { themed } from './colors.js';
import { byId } from './dom.js';
import { AXIS_HEIGHT, drawAxis, drawLosses, drawSelection } from './draw_frame.js';
import { drawLane } from './draw_lanes.js';
import { drawPath } from './draw_path.js';
import { duration } from './format.js';
import { showProblem } from './header.js';
import { label, labelWidth } from './labels.js';
import { laneOf, wantPicture } from './pictures.js';
import { foldsOver, layOut, widening } from './rows.js';
import { bringIntoSight, rememberPlace, restorePlace } from './scrolling.js';
import { amend, differ, onUpdate, pathArguments, state, toggling } from './state.js';
import { trace } from './trace.js';
import { Scale } from './viewport.js';

export const COLUMN_WIDTH = 2;
/** The server's limits. */
const MOST_COLUMNS = 4096;
const MOST_LANES = 256;
/** Rows this far beyond the screen are fetched too, so that scrolling finds them drawn. */
const OVERSCAN = 60;
const THREAD_LANES = ['calls', 'states', 'syscalls'];

const root = byId('timeline');
const scroller = byId('scroller');
const canvas = /** @type {HTMLCanvasElement} */ (byId('canvas'));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d', { alpha: false }));

/** @type {Row[]} */
let rows = [];
/** @type {unknown[]} what the rows and the labels were made from */
let rowsFrom = [];
/** @type {unknown[]} */
let labelsFrom = [];
/** @type {Span | null} */
let dragged = null;
/** @type {PathAnswer | null} as of the rows */
let pathShown = null;
let frame = 0;

/** @returns {Row[]} those that stay at the top */
function pinnedRows() {
	if (!pathShown)
		return [];
	return [{
		kind: 'path', id: 'path', lane: 'path', y: AXIS_HEIGHT + 3, height: 22, indent: 0,
		name: 'Critical path', note: duration(pathShown.end_ns - pathShown.start_ns),
	}];
}

function pinnedHeight() {
	return AXIS_HEIGHT + (pathShown ? 28 : 0);
}

export function currentScale() {
	return new Scale(labelWidth(), scroller.clientWidth - 4);
}

/** @param {number} y from the timeline's top */
export function rowAt(y) {
	const isPinned = y < pinnedHeight();
	const at = isPinned ? y : y - pinnedHeight() + scroller.scrollTop;

	return (isPinned ? pinnedRows() : rows).find((row) => at >= row.y && at < row.y + row.height);
}

/** @param {Span | null} span that the pointer is dragging out */
export function showDragged(span) {
	dragged = span;
	redraw();
}

/** @returns {Row[]} those that the keys can go to, from the top */
export function allRows() {
	return [...pinnedRows(), ...rows.filter((row) => row.id)];
}

function arrange() {
	const from = [trace.overview, trace.path, trace.pathGoroutines, state.toggled, state.filter,
		state.others];

	// Until the path is known, the rows stay: all threads in between would lose the place.
	if (!differ(rowsFrom, from) || (state.follow !== null && trace.awaited > 0 && rows.length > 0))
		return;
	const keepPlace = rememberPlace(rows,
		trace.path === pathShown ? undefined : (trace.path ?? pathShown)?.thread);
	const layout = layOut();
	const empty = byId('empty');

	rowsFrom = from;
	rows = layout.rows;
	pathShown = trace.path;
	byId('labels').style.height = `${layout.height}px`;
	scroller.style.top = `${pinnedHeight()}px`;
	empty.hidden = rows.length > 0 || !trace.overview.loaded;
	empty.textContent = state.filter ? 'No thread matches the filter.' :
		'This trace has no threads to show.';
	keepPlace(rows);
}

/**
 * Brings a thread into sight, or the lane of it that has the selected slice. Whatever hid it is
 * undone: the filter, the path's choice of threads, and closed rows.
 * @param {number} index
 */
export function reveal(index) {
	const thread = trace.threads.get(index);
	const [kind, owner] = state.lane.split('.');
	const lane = THREAD_LANES.includes(kind) && Number(owner) === index ? state.lane : `states.${index}`;

	if (!thread)
		return;
	amend(widening(thread));
	amend({ toggled: toggling(foldsOver(index, lane)), cursor: lane });
	for (const row of [rows.find((it) => it.thread === index), rows.find((it) => it.lane === lane)])
		if (row)
			bringIntoSight(row);
}

function visibleRows() {
	const top = scroller.scrollTop - OVERSCAN;
	const bottom = scroller.scrollTop + scroller.clientHeight + OVERSCAN;
	const visible = rows.filter((row) => row.y + row.height > top && row.y < bottom);
	const from = [rows, visible[0], visible.length, state.thread, state.cursor, labelWidth()];

	if (differ(labelsFrom, from)) {
		byId('pinned').replaceChildren(...pinnedRows().map(label));
		byId('labels').replaceChildren(...visible.filter((row) => row.id).map(label));
		root.setAttribute('aria-activedescendant', `row-${state.cursor}`);
	}
	labelsFrom = from;
	return visible;
}

/**
 * @param {Scale} scale
 * @param {Row[]} shown
 */
function paintRows(scale, shown) {
	for (const row of shown) {
		const drawn = laneOf(row.lane);

		if (drawn)
			drawLane(pen, scale, row, drawn);
	}
}

/**
 * @param {Scale} scale
 * @param {Row[]} shown
 */
function outlinePick(scale, shown) {
	const row = state.lane && shown.find(({ lane }) => lane === state.lane);

	if (!row || !trace.picked)
		return;
	const left = Math.round(scale.x(trace.picked.start_ns));

	pen.strokeStyle = themed('text');
	pen.lineWidth = 2;
	pen.strokeRect(left, row.y, Math.max(scale.x(trace.picked.end_ns) - left, 2), row.height - 1);
	pen.lineWidth = 1;
}

/**
 * Runs work() so that it cannot draw left of x or above y.
 * @param {number} x
 * @param {number} y
 * @param {number} scrolled
 * @param {() => void} work
 */
function within(x, y, scrolled, work) {
	pen.save();
	pen.beginPath();
	pen.rect(x, y, currentScale().right - x, root.clientHeight);
	pen.clip();
	pen.translate(0, y - scrolled);
	work();
	pen.restore();
}

function clearCanvas() {
	const width = Math.round(root.clientWidth * devicePixelRatio);
	const height = Math.round(root.clientHeight * devicePixelRatio);

	if (canvas.width !== width || canvas.height !== height)
		Object.assign(canvas, { width, height });
	pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
	pen.font = `11px ${themed('font')}`;
	pen.textBaseline = 'middle';
	pen.fillStyle = themed('page');
	pen.fillRect(0, 0, root.clientWidth, root.clientHeight);
}

/**
 * @param {Scale} scale
 * @param {Row[]} visible
 */
function paint(scale, visible) {
	const height = root.clientHeight;
	const path = trace.path && laneOf('path');

	clearCanvas();
	within(scale.left, 0, 0, () => drawAxis(pen, scale, height));
	within(0, pinnedHeight(), scroller.scrollTop, () => {
		pen.fillStyle = themed('raised');
		for (const row of visible.filter(({ kind }) => kind === 'heading'))
			pen.fillRect(0, row.y, scale.right, row.height - 1);
	});
	within(scale.left, pinnedHeight(), scroller.scrollTop, () => {
		paintRows(scale, visible);
		root.dataset.arrows = String(path ? drawPath(pen, scale, rows, path) : 0);
		outlinePick(scale, visible);
	});
	within(scale.left, 0, 0, () => {
		paintRows(scale, pinnedRows());
		outlinePick(scale, pinnedRows());
		drawLosses(pen, scale, height);
		drawSelection(pen, scale, height, dragged ?? state.span);
	});
	pen.fillStyle = themed('line');
	pen.fillRect(0, pinnedHeight() - 1, root.clientWidth, 1);
}

/** @param {unknown} [error] */
function onPicture(error) {
	if (error)
		showProblem(error);
	draw();
}

/**
 * @param {Scale} scale
 * @param {Row[]} visible
 * @returns {boolean} whether they are here
 */
function fetchLanes(scale, visible) {
	return wantPicture(question('lanes', {
		span: [scale.from, scale.to],
		columns: Math.min(Math.ceil(scale.width / COLUMN_WIDTH), MOST_COLUMNS),
		lanes: [...trace.path ? pinnedRows() : [], ...visible].map((row) => row.lane).filter(Boolean)
			.slice(0, MOST_LANES),
		...trace.path && pathArguments(),
		// The same question has a new answer when more has been read.
		read: trace.overview.loaded ? null : trace.overview.read_ns,
	}), onPicture);
}

function draw() {
	cancelAnimationFrame(frame);
	frame = 0;
	arrange();
	const scale = currentScale();
	const visible = visibleRows();
	const fresh = fetchLanes(scale, visible);

	paint(scale, visible);
	if (fresh && rows.length)
		root.dataset.drawn = `${scale.from},${scale.to}`;
	root.ariaBusy = String(!fresh || !trace.overview.loaded || trace.awaited > 0);
}

function redraw() {
	root.ariaBusy = 'true';
	frame ||= requestAnimationFrame(draw);
}

export function startTimeline() {
	onUpdate(() => {
		// The server can be at work while the next frame is awaited.
		arrange();
		restorePlace();
		fetchLanes(currentScale(), visibleRows());
		redraw();
	});
	scroller.addEventListener('scroll', redraw);
	new ResizeObserver(draw).observe(root);
	// Paper has another width, and is printed on with no frame in between.
	matchMedia('print').addEventListener('change', draw);
}
