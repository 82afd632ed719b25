// SPDX-License-Identifier: GPL-2.0-only
/** The names at the left of the rows. */

/** @import { Row } from './rows.js' */
import { el } from './dom.js';
import { selectThread } from './selection.js';
import { amend, state, toggling, update } from './state.js';

const WIDEST = 210;
const MOST_OF_THE_WINDOW = 0.36;
const INDENT_WIDTH = 11;
const DEEPEST_INDENT = 6;

export function labelWidth() {
	return Math.min(WIDEST, Math.round(MOST_OF_THE_WINDOW * document.body.clientWidth));
}

/** @param {string} key */
export function toggle(key) {
	update({ toggled: toggling([key]) });
}

/** @param {Row} row */
function twisty({ key, open }) {
	if (!key)
		return el('span', { class: 'twisty' });
	return el('button', {
		class: 'twisty',
		attributes: { tabindex: -1, 'aria-expanded': open, 'aria-label': open ? 'Close' : 'Open' },
		click: (event) => {
			event.stopPropagation();
			toggle(key);
		},
	});
}

/** @param {Row} row */
export function choose(row) {
	if (row.thread !== undefined)
		selectThread(row.thread);
	else if (row.key)
		toggle(row.key);
	amend({ cursor: row.id });
}

/** @param {Row} row */
export function label(row) {
	const selected = row.thread !== undefined && row.thread === state.thread;
	const indent = INDENT_WIDTH * Math.min(row.indent, DEEPEST_INDENT) * labelWidth() / WIDEST;

	return el('div', {
		class: ['label', row.kind, row.minor && 'minor', selected && 'selected',
			row.id === state.cursor && 'cursor'].filter(Boolean).join(' '),
		attributes: {
			id: `row-${row.id}`, role: 'treeitem', 'aria-level': row.indent + 1,
			'aria-label': row.name ? undefined : row.kind, 'aria-selected': selected,
			'aria-expanded': row.key && row.open,
			'data-lane': row.lane || undefined, 'data-thread': row.thread,
			title: row.minor ? undefined : row.note || row.name,
		},
		style: {
			top: `${row.y}px`, height: `${row.height}px`,
			width: row.kind === 'heading' ? '' : `${labelWidth()}px`,
			paddingLeft: `${6 + indent}px`,
		},
		click: () => choose(row),
	},
	twisty(row),
	el('span', { class: 'name' }, row.name),
	row.file && el('span', { class: 'file' }, el('bdi', {}, row.file)),
	row.note && el('span', { class: 'quiet' }, row.note));
}
