// SPDX-License-Identifier: GPL-2.0-only
/** Paints one lane: slices with their names, mixed columns, or a graph. */

/**
 * @import { Drawn } from './pictures.js'
 * @import { Row } from './rows.js'
 * @import { Scale } from './viewport.js'
 */
import { STATES, colorOfName, inkOn, themed } from './colors.js';
import { counted, size } from './format.js';

/** As in the server's lane.h. */
const PART = 0xf;
const MERGED = 0x10;
const FAILED = 0x20;
const INFERRED = 0x40;

const NARROWEST_LABEL = 22;
const FEWEST_LETTERS = 4;

/** The colours of each kind of lane's parts. @type {Record<string, string[]>} */
export const PART_COLORS = {
	states: STATES, path: STATES, cpu: ['running', 'outside'], load: ['running', 'outside'],
	irq: ['interrupt', 'quiet'], meter: ['timer', 'network'], heap: ['accent'],
};

/**
 * @typedef {object} Slice
 * @property {number} start
 * @property {number} end
 * @property {string} name
 * @property {number} part
 * @property {number} thread
 * @property {boolean} merged
 * @property {boolean} failed
 * @property {boolean} inferred
 */

/**
 * @param {Drawn} drawn
 * @returns {Generator<Slice>}
 */
export function* slicesOf({ picture, lane: { slices = [] } }) {
	for (let i = 0; i < slices.length; i += 5) {
		const style = slices[i + 3];

		yield {
			start: slices[i], end: slices[i + 1], name: picture.names[slices[i + 2]],
			thread: slices[i + 4], part: style & PART, merged: Boolean(style & MERGED),
			failed: Boolean(style & FAILED), inferred: Boolean(style & INFERRED),
		};
	}
}

/**
 * @param {Scale} scale
 * @param {Drawn} drawn
 * @param {number} column
 */
function columnX(scale, { picture }, column) {
	const { from_ns: from, to_ns: to, columns } = picture;

	return Math.round(scale.x(from + (to - from) * column / columns));
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
function fitted(pen, text, width) {
	let length = Math.min(text.length, Math.ceil(width / 4));
	let shown = length < text.length ? `${text.slice(0, length)}…` : text;

	for (let needs; length > 1 && (needs = pen.measureText(shown).width) > width;) {
		length = Math.min(length - 1, Math.floor(length * width / needs));
		shown = `${text.slice(0, length)}…`;
	}
	return length >= FEWEST_LETTERS || shown === text ? shown : '';
}

/**
 * @param {Row} row
 * @param {Slice} slice
 * @param {Map<string, string>} byName colours already worked out
 */
function colorOf(row, slice, byName) {
	if (row.kind === 'syscalls')
		return themed(slice.failed ? 'failed' : 'syscall');
	if (row.kind !== 'calls')
		return themed(PART_COLORS[row.kind][slice.part]);
	const color = byName.get(slice.name) ?? colorOfName(slice.name);

	byName.set(slice.name, color);
	return color;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Row} row
 * @param {Iterable<Slice>} slices
 */
export function drawSlices(pen, scale, row, slices) {
	const height = row.height - 1;
	const byName = new Map();

	for (const slice of slices) {
		const left = Math.round(scale.x(slice.start));
		const width = Math.max(Math.round(scale.x(slice.end)) - left, 1);
		const color = colorOf(row, slice, byName);

		pen.fillStyle = color;
		pen.fillRect(left, row.y, width - (width > 3 && !slice.merged ? 1 : 0), height);
		if (width < NARROWEST_LABEL || height < 12)
			continue;
		const start = Math.max(left, scale.left) + 4;
		const name = row.kind === 'path' ? `${slice.name} · ${STATES[slice.part]}` : slice.name;

		pen.fillStyle = row.kind === 'calls' ? themed('text') : inkOn(color);
		pen.fillText(fitted(pen, slice.merged ? `many: ${name}` : name, left + width - start - 3),
			start, row.y + height / 2 + 0.5);
	}
}

/**
 * Each column as a stack of its parts, in which no part is too small to be seen.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Row} row
 * @param {Drawn} drawn
 */
function drawMixes(pen, scale, row, drawn) {
	const { mixes = [] } = drawn.lane;
	const colors = PART_COLORS[row.kind] ?? [];
	const height = row.height - 1;
	/** @type {number[][]} */
	const boxes = colors.map(() => []);

	for (let i = 0, used = 0; i < mixes.length; i += 3) {
		if (mixes[i] !== mixes[i - 3])
			used = 0;
		const tall = Math.min(Math.max(height * mixes[i + 2] / 1000, 2), height - used);

		used += tall;
		boxes[mixes[i + 1]]?.push(mixes[i], row.y + height - used, tall);
	}
	boxes.forEach((own, part) => {
		pen.fillStyle = themed(colors[part]);
		for (let i = 0; i < own.length; i += 3) {
			const left = columnX(scale, drawn, own[i]);

			pen.fillRect(left, own[i + 1], columnX(scale, drawn, own[i] + 1) - left, own[i + 2]);
		}
	});
}

/**
 * @param {Row} row
 * @param {number} value
 */
export function valueText(row, value) {
	if (row.kind === 'load')
		return counted(Number((value / 1e9).toFixed(2)), 'CPU');
	return row.kind === 'meter' ? `${size(value)}/s` : size(value);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Row} row
 * @param {Drawn} drawn
 */
function drawGraph(pen, scale, row, drawn) {
	const { values = [] } = drawn.lane;
	const bottom = row.y + row.height - 1;
	let top = row.top ?? 0;

	for (let i = 0; i < values.length && !row.top; i += 2)
		top = Math.max(top, values[i] + values[i + 1]);
	pen.fillStyle = themed('line');
	pen.fillRect(scale.left, bottom - 1, scale.width, 1);
	if (!top)
		return;
	const pixels = (row.height - 4) / top;

	pen.globalAlpha = row.kind === 'heap' ? 0.45 : 1;
	PART_COLORS[row.kind].forEach((color, part) => {
		pen.fillStyle = themed(color);
		for (let i = 0; i < values.length; i += 2) {
			const left = columnX(scale, drawn, i / 2);
			const tall = values[i + part] && Math.max(values[i + part] * pixels, 1);

			if (tall)
				pen.fillRect(left, bottom - tall - (part ? values[i] * pixels : 0),
					columnX(scale, drawn, i / 2 + 1) - left, tall);
		}
	});
	const text = valueText(row, top);

	pen.globalAlpha = 0.8;
	pen.fillStyle = themed('page');
	pen.fillRect(scale.left, row.y + 2, pen.measureText(text).width + 8, 12);
	pen.globalAlpha = 1;
	pen.fillStyle = themed('quiet');
	pen.fillText(text, scale.left + 4, row.y + 9);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Row} row
 * @param {Drawn} drawn
 */
export function drawLane(pen, scale, row, drawn) {
	if (drawn.lane.values) {
		drawGraph(pen, scale, row, drawn);
	} else {
		drawMixes(pen, scale, row, drawn);
		drawSlices(pen, scale, row, slicesOf(drawn));
	}
}
