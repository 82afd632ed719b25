// SPDX-License-Identifier: GPL-2.0-only
/** Paints what crosses all rows: the time axis, lost spans and the selection. */

/** @import { Scale } from './viewport.js' */
import { themed } from './colors.js';
import { duration, instant, roundStep } from './format.js';
import { state } from './state.js';
import { trace } from './trace.js';

export const AXIS_HEIGHT = 24;
const TICK_SPACING = 125;
const HATCH_SPACING = 7;

/**
 * Round times, at least TICK_SPACING apart.
 * @param {Scale} scale
 */
function ticks(scale) {
	const step = roundStep(TICK_SPACING * scale.nsPerPixel);
	const times = [];

	for (let time = Math.ceil(scale.from / step) * step; time <= scale.to; time += step)
		times.push(time);
	return { step, times };
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {number} height
 */
export function drawAxis(pen, scale, height) {
	const { step, times } = ticks(scale);

	for (const time of times) {
		const x = Math.round(scale.x(time));
		const text = instant(time, step);

		pen.fillStyle = themed('line');
		pen.fillRect(x, 4, 1, height);
		pen.fillStyle = themed('quiet');
		if (x + 5 + pen.measureText(text).width < scale.right)
			pen.fillText(text, x + 5, AXIS_HEIGHT / 2);
	}
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {number} height
 */
export function drawLosses(pen, scale, height) {
	const { losses, loaded, read_ns: read } = trace.overview;
	const visible = losses.filter((loss) => loss.end_ns >= scale.from && loss.start_ns <= scale.to);

	if (!loaded) {
		pen.fillStyle = themed('raised');
		pen.fillRect(scale.x(read), AXIS_HEIGHT, scale.width, height);
	}
	if (!visible.length)
		return;
	pen.save();
	pen.beginPath();
	for (const loss of visible) {
		const left = scale.x(loss.start_ns);

		pen.rect(left, AXIS_HEIGHT, Math.max(scale.x(loss.end_ns) - left, 3), height);
	}
	pen.clip();
	pen.beginPath();
	for (let x = scale.left; x < scale.right + height; x += HATCH_SPACING) {
		pen.moveTo(x, 0);
		pen.lineTo(x - height, height);
	}
	pen.strokeStyle = themed('warning');
	pen.stroke();
	pen.restore();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {number} height
 * @param {[number, number] | null} span
 */
export function drawSelection(pen, scale, height, span) {
	pen.fillStyle = themed('accent');
	for (const time of [...span ?? [], ...state.mark === null ? [] : [state.mark]])
		pen.fillRect(Math.round(scale.x(time)), 0, 1, height);
	if (!span || span[1] < scale.from || span[0] > scale.to)
		return;
	const [left, right] = span.map((time) => scale.x(time));
	const text = duration(span[1] - span[0]);
	const width = pen.measureText(text).width + 12;

	pen.fillStyle = themed('tint');
	pen.fillRect(left, 0, right - left, height);
	pen.fillStyle = themed('accent');
	pen.fillRect((left + right - width) / 2, 4, width, AXIS_HEIGHT - 8);
	pen.fillStyle = themed('page');
	pen.fillText(text, (left + right - width) / 2 + 6, AXIS_HEIGHT / 2);
}
