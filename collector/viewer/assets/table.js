// SPDX-License-Identifier: GPL-2.0-only
/** A table that sorts by any column. */

/** @import { Child } from './dom.js' */
import { el, quiet } from './dom.js';
import { count } from './format.js';

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => number} [value] makes it a column of numbers
 * @property {(value: number) => string} [format] of that value; 0 is a dash
 * @property {(item: Item) => Child} [cell] for any other column
 * @property {boolean} [wraps] takes the width that is left
 */

/**
 * @template Item
 * @typedef {object} TableOptions
 * @property {(item: Item) => void} [click]
 * @property {(item: Item) => boolean} [selected]
 * @property {boolean} [ordered] the rows' own order means something, and stays
 */

/** The column that each table was last sorted by. @type {Map<string, string>} */
const sortedBy = new Map();

/**
 * @template Item
 * @param {Column<Item>} column
 * @param {Item} item
 */
function cell(column, item) {
	if (!column.value)
		return el('td', { class: column.wraps ? 'text' : '' }, column.cell?.(item));
	const value = column.value(item);

	return el('td', { class: 'number', attributes: { 'data-value': value } },
		value ? (column.format ?? String)(value) : '–');
}

/**
 * @template Item
 * @param {string} id
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 * @param {TableOptions<Item>} [options]
 * @returns {HTMLTableElement}
 */
export function table(id, columns, items, options = {}) {
	const { click, selected, ordered } = options;
	const key = columns.find(({ title }) => title === sortedBy.get(id))?.value;
	const head = el('tr', {}, ...columns.map(({ title, value }) => el('th', {
		class: value && (ordered ? 'number' : 'number sortable'),
		attributes: { 'aria-sort': value && value === key ? 'descending' : undefined },
		click: value && !ordered ? () => {
			sortedBy.set(id, title);
			element.replaceWith(table(id, columns, items, options));
		} : undefined,
	}, title)));
	const rows = (key ? [...items].sort((a, b) => key(b) - key(a)) : items).map((item) => el('tr', {
		class: click && 'active', click: click && (() => click(item)),
		attributes: { 'aria-selected': selected?.(item), tabindex: click && 0 },
	}, ...columns.map((column) => cell(column, item))));
	const element = el('table', { attributes: { id } }, el('thead', {}, head), el('tbody', {}, ...rows));

	element.addEventListener('keydown', ({ key: pressed, target }) => {
		if (pressed === 'Enter' && target instanceof HTMLElement)
			target.click();
	});
	return element;
}

/**
 * Says so if a table has only some of its rows.
 * @param {number} shown
 * @param {number} total
 * @param {string} verb that lists them all
 */
export function leftOut(shown, total, verb) {
	return shown < total &&
		quiet(`The first ${count(shown)} of ${count(total)}; “wakeline ${verb} --json” has all.`);
}
