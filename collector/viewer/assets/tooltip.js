// SPDX-License-Identifier: GPL-2.0-only
/** Tells what is under the pointer. */

/**
 * @import { Row } from './rows.js'
 * @import { Span } from './state.js'
 * @import { Detail } from '../answers.js'
 */
import { ask } from './api.js';
import { swatch } from './colors.js';
import { describe } from './detail.js';
import { byId, el, facts, present } from './dom.js';
import { PART_COLORS, valueText } from './draw_lanes.js';
import { counted } from './format.js';
import { laneOf } from './pictures.js';
import { detailQuestion } from './selection.js';
import { trace } from './trace.js';

const GAP = 14;

const tooltip = byId('tooltip');

/** @type {{row: Row | undefined, at: Span, x: number, y: number} | null} */
let target = null;
let asking = false;

/**
 * @param {Row} row
 * @param {number} time
 */
function describeGraph(row, time) {
	const drawn = laneOf(row.lane);

	if (!drawn)
		return [];
	const { from_ns: from, to_ns: to, columns } = drawn.picture;
	const column = Math.floor((time - from) / (to - from) * columns);

	return [el('h3', {}, row.name), facts((row.parts ?? []).map((name, part) => [name,
		swatch(PART_COLORS[row.kind][part],
			valueText(row, drawn.lane.values?.[2 * column + part] ?? 0))]))];
}

/** @param {Span} at */
function describeLoss([from, to]) {
	const loss = trace.overview.losses.find((it) => it.end_ns >= from && it.start_ns <= to);

	return loss && el('div', { class: 'warning' }, loss.count ?
		`${counted(loss.count, 'event')} lost here (${loss.cause})` :
		`Nothing is recorded here (${loss.cause})`);
}

/**
 * @param {Row | undefined} row
 * @param {Span} at
 */
async function describeAt(row, at) {
	if (!row?.lane)
		return [];
	if (row.parts)
		return describeGraph(row, (at[0] + at[1]) / 2);
	/** @type {Detail | null} */
	const detail = await ask(detailQuestion(row.lane, at)).catch(() => null);

	return detail?.title === undefined ? [] : describe(detail);
}

async function refresh() {
	asking = true;
	for (let shown = null; target && shown !== target;) {
		shown = target;
		const content = present([...await describeAt(shown.row, shown.at), describeLoss(shown.at)]);

		if (!target)
			break;
		tooltip.replaceChildren(...content);
		tooltip.hidden = !content.length;
		tooltip.style.left = `${Math.min(shown.x + GAP, innerWidth - tooltip.offsetWidth - 4)}px`;
		tooltip.style.top = `${Math.min(shown.y + GAP, innerHeight - tooltip.offsetHeight - 4)}px`;
	}
	asking = false;
}

/**
 * @param {Row | undefined} row
 * @param {Span} at
 * @param {MouseEvent} event
 */
export function showTooltip(row, at, event) {
	target = { row, at, x: event.clientX, y: event.clientY };
	if (!asking)
		refresh();
}

export function hideTooltip() {
	target = null;
	tooltip.hidden = true;
}
