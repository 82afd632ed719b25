// SPDX-License-Identifier: GPL-2.0-only
/** A table that sorts by any column, either way, and whose rows can be chosen or opened. */

/** @import { Child } from './dom.js' */
import { el } from './dom.js';
import { count } from './format.js';
import { makeOneTabStop } from './table_keys.js';

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => number} [value] makes it a column of numbers
 * @property {(value: number) => string} [format] of that value; 0 is a dash
 * @property {(item: Item) => boolean} [unknown] the trace does not tell that value
 * @property {(item: Item) => Child} [cell] for any other column, which sorts by its text
 * @property {boolean} [wraps] takes the width that is left
 * @property {boolean} [clips] the same, but keeps to one line
 * @property {boolean} [minor] is left out where the table has little room
 * @property {string} [key] what the server calls this order
 */

/**
 * @template Item
 * @typedef {object} TableOptions
 * @property {(item: Item) => void} [click]
 * @property {(item: Item) => boolean} [selected]
 * @property {(item: Item) => Child} [details] shown under a row that is clicked or selected
 * @property {boolean} [ordered] the rows' own order means something, and stays
 * @property {() => void} [resort] has the rows asked for again, in the order of sortKey()
 */

/**
 * @typedef {object} Sort
 * @property {string} title of the column
 * @property {string | undefined} key
 * @property {boolean} reversed from the natural order: the largest first, or texts from A on
 */

/** By the table's id, so that it outlasts a redraw. @type {Map<string, Sort>} */
const sorts = new Map();

const collator = new Intl.Collator('en', { numeric: true });

/**
 * How the user has sorted a table, as the server takes it.
 * @param {string} id
 */
export function sortKey(id) {
	const sort = sorts.get(id);

	return sort?.key ? `${sort.reversed ? '-' : ''}${sort.key}` : null;
}

/**
 * A third click brings back the rows' own order, which may be that of no column.
 * @param {string} id
 * @param {{title: string, key?: string}} column
 */
function stepSort(id, { title, key }) {
	const sort = sorts.get(id);

	if (sort?.title === title && sort.reversed)
		sorts.delete(id);
	else
		sorts.set(id, { title, key, reversed: sort?.title === title });
}

/**
 * @template Item
 * @param {Column<Item>} column
 */
function classOf({ value, wraps, clips, minor }) {
	return [value && 'number', wraps && 'text', clips && 'clipped', minor && 'minor']
		.filter(Boolean).join(' ');
}

/**
 * @template Item
 * @param {Column<Item>} column
 * @param {Item} item
 */
function cell(column, item) {
	if (!column.value)
		return el('td', { class: classOf(column) }, column.cell?.(item));
	if (column.unknown?.(item))
		return el('td', { class: `${classOf(column)} quiet` }, 'unknown');
	const value = column.value(item);

	return el('td', { class: classOf(column), attributes: { 'data-value': value } },
		value ? (column.format ?? String)(value) : '–');
}

/**
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 */
function compareCells(a, b) {
	if (a.classList.contains('number'))
		return Number(b.dataset.value ?? 0) - Number(a.dataset.value ?? 0);
	return collator.compare(a.textContent ?? '', b.textContent ?? '');
}

/**
 * Puts the rows in the chosen order. The headings stay where they are, and so keep the focus.
 * @param {HTMLTableElement} element
 * @param {HTMLTableRowElement[]} rows in their own order
 * @param {Sort | undefined} sort
 * @param {boolean} byServer it has put them in that order already, if it knows the column
 */
function arrange(element, rows, sort, byServer) {
	const body = element.tBodies[0];
	const headings = [...element.rows[0].cells];
	const at = byServer && !sort?.key ? -1 : headings.findIndex((it) => it.textContent === sort?.title);
	const details = body.querySelector(':scope > .details');
	const opened = details?.previousElementSibling;
	const sign = sort?.reversed ? -1 : 1;

	for (const it of headings)
		it.removeAttribute('aria-sort');
	headings[at]?.setAttribute('aria-sort',
		headings[at].classList.contains('number') === sort?.reversed ? 'ascending' : 'descending');
	body.replaceChildren(...at < 0 || byServer ? rows :
		[...rows].sort((a, b) => sign * compareCells(a.cells[at], b.cells[at])));
	if (details)
		opened?.after(details);
}

/**
 * Opens a row, or closes it if it is open. Only one of a table is open at a time.
 * @param {HTMLTableRowElement} row
 * @param {() => Child} details
 */
function toggleDetails(row, details) {
	const shown = row.parentElement?.querySelector(':scope > .details');
	const opened = shown?.previousElementSibling;

	opened?.setAttribute('aria-expanded', 'false');
	shown?.remove();
	if (row === opened)
		return;
	row.setAttribute('aria-expanded', 'true');
	row.after(el('tr', { class: 'details' },
		el('td', { attributes: { colspan: row.cells.length } }, details())));
}

/**
 * @template Item
 * @param {string} id
 * @param {Column<Item>[]} columns
 * @param {Item} item
 * @param {TableOptions<Item>} options
 */
function itemRow(id, columns, item, { click, selected, details }) {
	const row = el('tr', {
		attributes: {
			id, 'aria-selected': details ? undefined : selected?.(item), 'aria-expanded': details && false,
		},
	}, ...columns.map((column) => cell(column, item)));

	row.classList.toggle('active', Boolean(click ?? details));
	if (details)
		row.addEventListener('click', () => toggleDetails(row, () => details(item)));
	if (click)
		row.addEventListener('click', () => click(item));
	return row;
}

/**
 * @template Item
 * @param {string} id its rows and headings get ids that start with it
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 * @param {TableOptions<Item>} [options]
 * @returns {HTMLTableElement}
 */
export function table(id, columns, items, options = {}) {
	const { selected, details, ordered, resort } = options;
	const rows = items.map((item, index) => itemRow(`${id}-row-${index}`, columns, item, options));
	const headings = columns.map((column, at) => {
		const sortable = !ordered && (resort ? column.key : column.title) &&
			rows.some((row) => row.cells[at].textContent);
		const click = () => {
			stepSort(id, column);
			arrange(element, rows, sorts.get(id), Boolean(resort));
			resort?.();
		};

		return el('th', { class: classOf(column), attributes: { scope: 'col' } }, sortable ?
			el('button', { click, attributes: { id: `${id}-sort-${at}` } }, column.title) : column.title);
	});
	const element = el('table', { attributes: { id } },
		!ordered && !resort && el('caption', { class: 'warning' },
			'Only the rows listed here are sorted. Others, which are left out, might come before them.'),
		el('thead', {}, el('tr', {}, ...headings)), el('tbody'));
	const opened = selected ? items.findIndex(selected) : -1;

	arrange(element, rows, ordered ? undefined : sorts.get(id), Boolean(resort));
	if (details && opened >= 0)
		toggleDetails(rows[opened], () => details(items[opened]));
	makeOneTabStop(element);
	return element;
}

/**
 * Says so if a table has only some of its rows. Right after the table, it also brings out the
 * caption that warns of sorting those (tables.css).
 * @param {number} shown
 * @param {number} total
 * @param {string} verb that lists them all
 */
export function leftOut(shown, total, verb) {
	return shown < total && el('p', { class: 'quiet left-out' },
		`The first ${count(shown)} of ${count(total)}; “wakeline ${verb} --json” has all.`);
}
