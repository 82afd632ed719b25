// SPDX-License-Identifier: GPL-2.0-only
/** Paints the critical path over the threads: its segments on their states, and arrows between. */

/**
 * @import { Drawn } from './pictures.js'
 * @import { Row } from './rows.js'
 * @import { Scale } from './viewport.js'
 */
import { STATES, themed } from './colors.js';
import { drawSlices, slicesOf } from './draw_lanes.js';

/** With fewer pixels than this for each, arrows would be a wall; they become faint lines. */
const ARROW_SPACING = 10;

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} x
 * @param {Row} from
 * @param {Row} to
 * @param {boolean} crowded
 */
function drawArrow(pen, x, from, to, crowded) {
	const down = to.y > from.y;
	const tip = down ? to.y : to.y + to.height - 1;
	const neck = tip + (down ? -6 : 6);

	pen.globalAlpha = crowded ? 0.25 : 1;
	pen.beginPath();
	pen.moveTo(x, down ? from.y + from.height - 1 : from.y);
	pen.lineTo(x, tip);
	pen.stroke();
	if (!crowded) {
		pen.beginPath();
		pen.moveTo(x, tip);
		pen.lineTo(x - 3.5, neck);
		pen.lineTo(x + 3.5, neck);
		pen.fill();
	}
	pen.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Row[]} rows all of them: an arrow may lead off the screen
 * @param {Drawn} path
 * @returns {number} how many arrows there are
 */
export function drawPath(pen, scale, rows, path) {
	const stateRows = new Map(rows.filter((row) => row.kind === 'states')
		.map((row) => [row.thread, row]));
	const segments = slicesOf(path);
	const hops = segments.flatMap((segment, index) => {
		const from = index ? stateRows.get(segments[index - 1].thread) : undefined;
		const to = stateRows.get(segment.thread);

		return from && to && from !== to ? [{ segment, from, to }] : [];
	});

	pen.globalAlpha = 0.6;
	pen.fillStyle = themed('page');
	for (const row of stateRows.values())
		pen.fillRect(scale.left, row.y, scale.width, row.height);
	pen.globalAlpha = 1;

	for (const segment of segments) {
		const row = stateRows.get(segment.thread);
		const left = Math.round(scale.x(segment.start));
		const width = Math.max(Math.round(scale.x(segment.end)) - left, 1);

		if (!row)
			continue;
		drawSlices(pen, scale, row, [{ ...segment, name: STATES[segment.part] }]);
		pen.fillStyle = themed('text');
		pen.fillRect(left, row.y, width, 1);
		pen.fillRect(left, row.y + row.height - 2, width, 1);
	}

	pen.strokeStyle = pen.fillStyle = themed('text');
	for (const { segment, from, to } of hops) {
		pen.setLineDash(segment.inferred ? [3, 3] : []);
		drawArrow(pen, Math.round(scale.x(segment.start)) + 0.5, from, to,
			hops.length * ARROW_SPACING > scale.width);
	}
	pen.setLineDash([]);
	return hops.length;
}
