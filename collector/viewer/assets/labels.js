// SPDX-License-Identifier: GPL-2.0-only
/** The names at the left of the rows. */

/** @import { Row } from './rows.js' */
import { el } from './dom.js';
import { state, toggle, update } from './state.js';

export const LABEL_WIDTH = 210;
const INDENT_WIDTH = 11;

/** @param {Row} row */
function twisty({ key, open }) {
	if (!key)
		return el('span', { class: 'twisty' });
	return el('button', {
		class: 'twisty',
		attributes: { 'aria-expanded': open, 'aria-label': open ? 'Close' : 'Open' },
		click: (event) => {
			event.stopPropagation();
			toggle(key);
		},
	});
}

/** @param {Row} row */
function choose(row) {
	if (row.thread !== undefined)
		update({ thread: state.thread === row.thread ? null : row.thread, lane: '', at: null });
	else if (row.key)
		toggle(row.key);
}

/** @param {Row} row */
export function label(row) {
	const selected = row.thread !== undefined && row.thread === state.thread;

	return el('div', {
		class: ['label', row.kind, row.minor && 'minor', selected && 'selected']
			.filter(Boolean).join(' '),
		attributes: {
			'data-lane': row.lane || undefined, 'data-thread': row.thread,
			title: row.minor ? undefined : row.note || row.name,
		},
		style: {
			top: `${row.y}px`, height: `${row.height}px`,
			width: row.kind === 'heading' ? '' : `${LABEL_WIDTH}px`,
			paddingLeft: `${6 + INDENT_WIDTH * row.indent}px`,
		},
		click: () => choose(row),
	},
	twisty(row),
	el('span', { class: 'name' }, row.name),
	row.note && el('span', { class: 'quiet' }, row.note));
}
