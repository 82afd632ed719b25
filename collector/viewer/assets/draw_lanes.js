// SPDX-License-Identifier: GPL-2.0-only
/** Paints one lane: slices with their names, mixed columns, or a graph. */

/**
 * @import { Columns } from './draw_columns.js'
 * @import { Drawn } from './pictures.js'
 * @import { Row } from './rows.js'
 * @import { Scale } from './viewport.js'
 * @import { Lane } from '../answers.js'
 */
import { STATES, colorOfName, inkOn, themed } from './colors.js';
import { drawColumns } from './draw_columns.js';
import { counted, size } from './format.js';

/** As in the server's lane.h. */
const PART = 0xf;
const MERGED = 0x10;
const FAILED = 0x20;
const INFERRED = 0x40;

const NARROWEST_LABEL = 22;
const FEWEST_LETTERS = 4;
/** Of a column. The server rounds their edges down, so this allows only for floating point. */
const ROUNDING = 1e-6;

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

/** @type {WeakMap<Lane, Slice[]>} */
const unpacked = new WeakMap();

/** @param {Drawn} drawn */
export function slicesOf({ picture, lane }) {
	const { slices = [] } = lane;
	const all = unpacked.get(lane) ?? [];

	for (let i = 5 * all.length; i < slices.length; i += 5) {
		const style = slices[i + 3];

		all.push({
			start: slices[i], end: slices[i + 1], name: picture.names[slices[i + 2]],
			thread: slices[i + 4], part: style & PART, merged: Boolean(style & MERGED),
			failed: Boolean(style & FAILED), inferred: Boolean(style & INFERRED),
		});
	}
	unpacked.set(lane, all);
	return all;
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

		if (slice.end < scale.from || slice.start > scale.to)
			continue;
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
 * @param {Columns} columns
 * @param {Row} row
 * @param {number[]} mixes
 */
function fillMixes(columns, row, mixes) {
	const colors = (PART_COLORS[row.kind] ?? []).map(themed);

	for (let i = 0, used = 0; i < mixes.length; i += 3) {
		if (i && mixes[i] !== mixes[i - 3])
			used = 0;

		const tall = Math.max(columns.height * mixes[i + 2] / 1000, 2);

		if (colors[mixes[i + 1]])
			columns.fill(mixes[i], used, used + tall, colors[mixes[i + 1]]);
		used += tall;
	}
}

/**
 * @param {Columns} columns
 * @param {Row} row
 * @param {Drawn} drawn
 */
function fillMerged(columns, row, drawn) {
	const { from_ns: from, to_ns: to } = drawn.picture;
	const perNs = columns.count / (to - from);
	const byName = new Map();

	for (const slice of slicesOf(drawn).filter(({ merged }) => merged)) {
		const color = colorOf(row, slice, byName);
		const end = Math.min(Math.round((slice.end - from) * perNs), columns.count);
		// A column that it shares with a longer slice stays free, and so sets the two apart.
		const first = Math.min(Math.ceil((slice.start - from) * perNs - ROUNDING), end - 1);

		for (let at = first; at < end; at++)
			columns.fill(at, 0, columns.height, color);
	}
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
	drawColumns(pen, scale, row, drawn, (columns) => PART_COLORS[row.kind].forEach((color, part) => {
		for (let i = 0; i < values.length; i += 2) {
			const low = part ? values[i] * pixels : 0;

			if (values[i + part])
				columns.fill(i / 2, low, low + Math.max(values[i + part] * pixels, 1), themed(color));
		}
	}));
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
		return;
	}
	drawColumns(pen, scale, row, drawn, (columns) => {
		fillMixes(columns, row, drawn.lane.mixes ?? []);
		fillMerged(columns, row, drawn);
	});
	drawSlices(pen, scale, row, slicesOf(drawn).filter(({ merged, start, end }) =>
		!merged || end - start >= NARROWEST_LABEL * scale.nsPerPixel));
}
