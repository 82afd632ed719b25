// SPDX-License-Identifier: GPL-2.0-only
/** The strip above the timeline: the whole trace's CPU use, and where in it the view lies. */

/** @import { Picture } from '../answers.js' */
import { ask, question } from './api.js';
import { themed } from './colors.js';
import { byId } from './dom.js';
import { instant } from './format.js';
import { showProblem } from './header.js';
import { onUpdate, state } from './state.js';
import { trace } from './trace.js';
import { pan, visibleSpan, wholeSpan } from './viewport.js';

const COLUMNS = 600;
const NARROWEST_MARK = 3;

const canvas = /** @type {HTMLCanvasElement} */ (byId('minimap'));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

/** @type {number[]} what the recorded threads used in each column, of the busiest one's */
let load = [];
let hasAsked = false;
let hasLoad = false;
let frame = 0;

async function fetchLoad() {
	const lanes = trace.overview.hosts.flatMap(({ cpus }, host) => (cpus ? [`load.${host}`] : []));
	/** @type {Picture} */
	const picture = await ask(question('lanes', { span: wholeSpan(), columns: COLUMNS, lanes }));
	const sums = Array.from({ length: picture.columns }, (_, column) =>
		lanes.reduce((sum, lane) => sum + (picture.lanes[lane].values?.[2 * column] ?? 0), 0));
	const most = Math.max(...sums, 1);

	load = sums.map((sum) => sum / most);
}

/**
 * @param {number} from
 * @param {number} to
 * @returns {[number, number]} the left edge and the width, in the canvas's pixels
 */
function placeOf(from, to) {
	const [start, end] = wholeSpan();
	const perNs = canvas.width / (end - start);
	const width = Math.max((to - from) * perNs, NARROWEST_MARK * devicePixelRatio);

	return [Math.min((from - start) * perNs, canvas.width - width), width];
}

/**
 * @param {string} color
 * @param {number} from
 * @param {number} to
 */
function underline(color, from, to) {
	const [left, width] = placeOf(from, to);

	pen.fillStyle = themed(color);
	pen.fillRect(left, 0, width, NARROWEST_MARK * devicePixelRatio);
}

function draw() {
	const [from, to] = visibleSpan();

	frame = 0;
	canvas.ariaBusy = String(!hasLoad);
	canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
	canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
	const { width, height } = canvas;
	const [left, shown] = placeOf(from, to);

	pen.fillStyle = themed('page');
	pen.fillRect(0, 0, width, height);
	pen.fillStyle = themed('running');
	load.forEach((share, column) => pen.fillRect(Math.floor(column * width / load.length), height,
		Math.ceil(width / load.length), -Math.ceil(0.8 * share * height)));
	for (const loss of trace.overview.losses)
		underline('warning', loss.start_ns, loss.end_ns);
	for (const span of [state.span, state.follow !== null && state.along])
		if (span)
			underline('text', ...span);

	pen.globalAlpha = 0.6;
	pen.fillStyle = themed('line');
	pen.fillRect(0, 0, left, height);
	pen.fillRect(left + shown, 0, width, height);
	pen.globalAlpha = 1;
	pen.strokeStyle = themed('accent');
	pen.lineWidth = 2 * devicePixelRatio;
	pen.strokeRect(left, 0, shown, height);
	canvas.ariaLabel = `The whole trace. In view: ${instant(from)} to ${instant(to)}`;
}

function redraw() {
	canvas.ariaBusy = 'true';
	frame ||= requestAnimationFrame(draw);
}

/** @param {PointerEvent} event */
function centreOn(event) {
	const [start, end] = wholeSpan();
	const [from, to] = visibleSpan();

	if (canvas.hasPointerCapture(event.pointerId))
		pan((start + (end - start) * event.offsetX / canvas.clientWidth - (from + to) / 2) / (to - from));
}

export function startMinimap() {
	onUpdate(() => {
		redraw();
		if (!trace.overview.loaded || hasAsked)
			return;
		hasAsked = true;
		fetchLoad().catch(showProblem).finally(() => {
			hasLoad = true;
			redraw();
		});
	});
	new ResizeObserver(redraw).observe(canvas);
	canvas.addEventListener('pointermove', centreOn);
	canvas.addEventListener('pointerdown', (event) => {
		canvas.setPointerCapture(event.pointerId);
		centreOn(event);
	});
}
