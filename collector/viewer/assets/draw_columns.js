// SPDX-License-Identifier: GPL-2.0-only
/**
 * Paints what a lane has column by column. That is thousands of boxes, which cost far less as the
 * pixels of a small image than as shapes, and the image is only stretched when the view moves.
 */

/**
 * @import { Drawn } from './pictures.js'
 * @import { Row } from './rows.js'
 * @import { Scale } from './viewport.js'
 * @import { Lane } from '../answers.js'
 */
import { isDark, pixelOf } from './colors.js';

/** An image with one pixel's width for each column. */
export class Columns {
	/**
	 * @param {number} count
	 * @param {number} height
	 */
	constructor(count, height) {
		this.data = new ImageData(count, height);
		this.pixels = new Int32Array(this.data.data.buffer);
		this.count = count;
		this.height = height;
		this.isEmpty = true;
	}

	/**
	 * @param {number} column
	 * @param {number} low from the bottom
	 * @param {number} high
	 * @param {string} color
	 */
	fill(column, low, high, color) {
		const { pixels, count, height } = this;
		const pixel = pixelOf(color);

		for (let y = Math.round(low); y < Math.min(Math.round(high), height); y++)
			pixels[(height - 1 - y) * count + column] = pixel;
		this.isEmpty = false;
	}
}

/** Making a canvas costs more than filling it, so each row keeps its own, up to this many. */
const MOST_KEPT = 512;

/** @typedef {{canvas: OffscreenCanvas, lane?: Lane, dark?: boolean, isEmpty?: boolean}} Kept */
/** @type {Map<string, Kept>} by the lane's name */
const images = new Map();

/**
 * @param {Row} row
 * @param {Drawn} drawn
 * @param {(columns: Columns) => void} fill
 */
function imageOf(row, { picture, lane }, fill) {
	const kept = images.get(row.lane) ?? { canvas: new OffscreenCanvas(1, row.height - 1) };

	if (kept.lane !== lane || kept.dark !== isDark()) {
		const columns = new Columns(picture.columns, kept.canvas.height);

		fill(columns);
		if (kept.canvas.width !== columns.count)
			kept.canvas.width = columns.count;
		if (!columns.isEmpty)
			kept.canvas.getContext('2d')?.putImageData(columns.data, 0, 0);
		if (images.size > MOST_KEPT)
			images.clear();
		images.set(row.lane, Object.assign(kept, { lane, dark: isDark(), isEmpty: columns.isEmpty }));
	}
	return kept.isEmpty ? null : kept.canvas;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Row} row
 * @param {Drawn} drawn
 * @param {(columns: Columns) => void} fill called once for each answer and theme
 */
export function drawColumns(pen, scale, row, drawn, fill) {
	const { picture } = drawn;
	const image = imageOf(row, drawn, fill);
	const from = Math.max(picture.from_ns, scale.from);
	const to = Math.min(picture.to_ns, scale.to);
	const perNs = picture.columns / (picture.to_ns - picture.from_ns);

	if (!image || from >= to)
		return;
	pen.imageSmoothingEnabled = false;
	pen.drawImage(image, (from - picture.from_ns) * perNs, 0, (to - from) * perNs, image.height,
		scale.x(from), row.y, scale.x(to) - scale.x(from), image.height);
}
