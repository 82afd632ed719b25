// SPDX-License-Identifier: GPL-2.0-only
/**
 * Fits the viewer's tables to a page: a long one is folded, and the rows of one that is too wide
 * wrap. Both are classes of a frame around it, since a table is made anew when it is sorted.
 */

import { el } from './dom.js';
import { count } from './format.js';

/** As in report.css. */
const ROWS_WHEN_FOLDED = 10;
/** To hide fewer would save no more room than the button takes. */
const FEWEST_HIDDEN = 3;
/** A path's lines are the answer itself. */
const NEVER_FOLDED = /-lines$/;

/** @param {HTMLTableElement} table */
function addFrame(table) {
	const rows = table.tBodies[0].rows.length;
	const frame = el('div', { class: 'report-table' });
	const unfold = el('button', {
		attributes: { id: `${table.id}-unfold`, 'aria-controls': table.id },
		click: () => {
			setFolded(!frame.classList.contains('folded'));
			unfold.scrollIntoView({ block: 'nearest' });
		},
	});

	/** @param {boolean} folded */
	function setFolded(folded) {
		frame.classList.toggle('folded', folded);
		unfold.ariaExpanded = String(!folded);
		unfold.textContent = folded ? `Show all ${count(rows)} rows` : `Show only ${ROWS_WHEN_FOLDED} rows`;
	}

	table.replaceWith(frame);
	frame.append(table);
	if (rows >= ROWS_WHEN_FOLDED + FEWEST_HIDDEN && !NEVER_FOLDED.test(table.id)) {
		frame.append(unfold);
		setFolded(true);
	}
}

/**
 * In a row that wraps, a cell is no longer under its column's title.
 * @param {HTMLTableElement} table
 */
function titleCells(table) {
	const [head, ...rows] = table.rows;

	for (const row of rows)
		for (const cell of row.cells)
			cell.dataset.title = head.cells[cell.cellIndex]?.textContent ?? '';
}

/** @param {HTMLElement} page */
function fitAll(page) {
	for (const table of page.querySelectorAll('table')) {
		if (!table.closest('.report-table'))
			addFrame(table);
		titleCells(table);
	}
	for (const frame of page.querySelectorAll('.report-table')) {
		frame.classList.remove('wrapped');
		frame.classList.toggle('wrapped', frame.scrollWidth > frame.clientWidth);
	}
}

/** @param {MutationRecord} change */
function addsTable({ addedNodes }) {
	return [...addedNodes].some((it) => it instanceof Element && it.matches('table, tbody, tr, :has(table)'));
}

/** @param {HTMLElement} page */
export function keepTablesFitted(page) {
	fitAll(page);
	addEventListener('resize', () => fitAll(page));
	new MutationObserver((changes) => changes.some(addsTable) && fitAll(page))
		.observe(page, { childList: true, subtree: true });
}
