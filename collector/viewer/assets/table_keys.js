// SPDX-License-Identifier: GPL-2.0-only
/**
 * A table under the keyboard. Tab stops once in it, however long it is. Up and down go through the
 * rows, and from the first to the headings; left and right go along those.
 */

const ROWS_PER_PAGE = 10;

/** @type {Record<string, number>} */
const ROW_STEPS = {
	ArrowUp: -1, ArrowDown: 1, PageUp: -ROWS_PER_PAGE, PageDown: ROWS_PER_PAGE,
	Home: -Infinity, End: Infinity,
};
/** @type {Record<string, number>} */
const HEADING_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/**
 * @param {HTMLTableElement} table
 * @returns {HTMLElement[]} in their present order, without those of a table within it
 */
function activeRows(table) {
	return [...table.tBodies[0].rows].filter((row) => row.classList.contains('active'));
}

/**
 * @param {HTMLTableElement} table
 * @returns {HTMLElement[]}
 */
function sortButtons(table) {
	return [...table.tHead?.querySelectorAll('button') ?? []];
}

/**
 * A narrow table hides columns, and a folded one rows.
 * @param {HTMLElement} element
 */
function isShown(element) {
	return element.offsetParent !== null;
}

/**
 * @param {HTMLElement[]} elements
 * @param {number} index
 */
function nearest(elements, index) {
	return elements[Math.min(Math.max(index, 0), elements.length - 1)];
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLElement} from
 * @param {string} key
 * @returns {HTMLElement | undefined} nothing if the key is not the table's
 */
function destination(table, from, key) {
	const rows = activeRows(table).filter(isShown);
	const headings = sortButtons(table).filter(isShown);
	const row = rows.indexOf(from);

	if (headings.includes(from) && key in HEADING_STEPS)
		return nearest(headings, headings.indexOf(from) + HEADING_STEPS[key]);
	if (headings.includes(from))
		return key === 'ArrowDown' ? rows[0] : undefined;
	if (row === 0 && key === 'ArrowUp')
		return headings.find((it) => it.parentElement?.hasAttribute('aria-sort')) ?? headings[0];
	return row >= 0 && key in ROW_STEPS ? nearest(rows, row + ROW_STEPS[key]) : undefined;
}

/** @param {HTMLTableElement} table */
export function makeOneTabStop(table) {
	const rows = activeRows(table);
	const stops = [...rows, ...sortButtons(table)];
	const chosen = rows.find((row) => row.matches('[aria-selected="true"], [aria-expanded="true"]'));

	/** @param {HTMLElement} stop */
	function stopAt(stop) {
		for (const it of stops)
			it.tabIndex = it === stop ? 0 : -1;
	}

	stopAt(chosen ?? stops[0]);
	/* A stop that has been hidden would take the whole table out of Tab's reach. */
	new ResizeObserver(() => {
		const shown = stops.filter(isShown);

		if (shown.length && shown.every((it) => it.tabIndex < 0))
			stopAt(shown[0]);
	}).observe(table);
	table.addEventListener('focusin', ({ target }) => {
		if (target instanceof HTMLElement && target.tabIndex < 0 && stops.includes(target))
			stopAt(target);
	});
	table.addEventListener('keydown', (event) => {
		const { target, key } = event;

		if (!(target instanceof HTMLElement) || event.altKey || event.ctrlKey || event.metaKey)
			return;
		const next = destination(table, target, key);

		if (next)
			next.focus();
		else if ((key === 'Enter' || key === ' ') && stops.includes(target))
			target.click();
		else
			return;
		event.preventDefault();
		event.stopPropagation();
	});
}
