// SPDX-License-Identifier: GPL-2.0-only
/** The Events tab. */

/**
 * @import { EventsAnswer } from '../answers_tables.js'
 * @import { Asker, Panel } from './panels.js'
 */
import { el } from './dom.js';
import { count, instant, threadName } from './format.js';
import { searchBox } from './search_box.js';
import { scope, showTime } from './selection.js';
import { state, update } from './state.js';
import { table } from './table.js';
import { reveal } from './timeline.js';

/** As in the server's api_events.c. */
const EVENTS_PER_PAGE = 200;

/**
 * It counts from the page that was last asked for, which may not have come yet. Where it cannot be
 * used it keeps its place and the focus, so that a second click cannot land on the other one.
 * @param {string} id
 * @param {string} label
 * @param {number} pages
 */
function pageButton(id, label, pages) {
	const button = el('button', { attributes: { id } }, label);

	button.addEventListener('click', () => {
		if (button.getAttribute('aria-disabled') !== 'true')
			update({ skip: Math.max((state.skip ?? 0) + pages * EVENTS_PER_PAGE, 0) || null });
	});
	return button;
}

const search = searchBox({
	id: 'search', label: 'Search the events', placeholder: 'Words that must all occur, then Enter',
	waitsForEnter: true, search: (text) => update({ search: text }),
});
const earlier = pageButton('events-earlier', 'Earlier', -1);
const later = pageButton('events-later', 'Later', 1);
const range = el('span', { class: 'quiet', attributes: { id: 'events-range', role: 'status' } });
const tools = el('div', { class: 'tools' }, search.input, earlier, later, range);

/** @param {EventsAnswer['events'][number]} event */
function showEvent({ time_ns: time, thread }) {
	showTime(time);
	reveal(thread);
}

/** @param {Asker} ask */
async function make(ask) {
	const skip = state.skip ?? 0;

	search.follow(state.search);
	/** @type {EventsAnswer} */
	const { events, more } = await ask('events', { ...scope(), search: state.search, skip });

	earlier.setAttribute('aria-disabled', String(!skip));
	later.setAttribute('aria-disabled', String(!more));
	if (events.length)
		range.textContent = `${count(skip + 1)} to ${count(skip + events.length)}`;
	else
		range.textContent = skip ? 'There are no more.' : 'No event matches.';
	return [
		tools,
		events.length > 0 && el('div', { class: 'scrolls' }, table('events', [
			{ title: 'time', value: (it) => it.time_ns, format: instant },
			{ title: 'CPU', cell: (it) => (it.cpu < 0 ? '' : String(it.cpu)), minor: true },
			{ title: 'thread', cell: threadName },
			{ title: 'event', cell: (it) => it.event },
			{ title: 'details', cell: (it) => it.details, wraps: true },
		], events, { ordered: true, click: showEvent })),
	];
}

/** @type {Panel} */
export const eventsPanel = {
	title: 'Events',
	uses: () => [state.span, state.thread, state.search, state.skip],
	make,
};
