// SPDX-License-Identifier: GPL-2.0-only
/** The Events tab. */

/**
 * @import { EventsAnswer } from '../answers_tables.js'
 * @import { Asker, Panel } from './panels.js'
 */
import { button, el } from './dom.js';
import { count, instant, threadName } from './format.js';
import { scope, showTime } from './selection.js';
import { state, update } from './state.js';
import { table } from './table.js';

/** As in the server's api_events.c. */
const EVENTS_PER_PAGE = 200;

/** @param {Asker} ask */
async function make(ask) {
	const search = el('input', {
		attributes: {
			id: 'search', type: 'search', size: 44, 'aria-label': 'Search the events',
			placeholder: 'Words that must all occur, then Enter',
		},
	});
	/** @type {EventsAnswer} */
	const { events, more } = await ask('events', { ...scope(), search: state.search, skip: state.skip });
	const skip = state.skip ?? 0;

	search.value = state.search;
	search.addEventListener('change', () => update({ search: search.value }));
	return [
		el('div', { class: 'tools' }, search,
			el('span', { class: 'quiet' }, events.length ?
				`${count(skip + 1)} to ${count(skip + events.length)}` : 'No event matches.'),
			skip > 0 && button('Earlier', () => update({ skip: Math.max(skip - EVENTS_PER_PAGE, 0) })),
			more && button('Later', () => update({ skip: skip + EVENTS_PER_PAGE }))),
		events.length > 0 && table('events', [
			{ title: 'time', value: (it) => it.time_ns, format: instant },
			{ title: 'CPU', cell: (it) => (it.cpu < 0 ? '' : String(it.cpu)) },
			{ title: 'thread', cell: threadName },
			{ title: 'event', cell: (it) => it.event },
			{ title: 'details', cell: (it) => it.details, wraps: true },
		], events, { ordered: true, click: (it) => showTime(it.time_ns) }),
	];
}

/** @type {Panel} */
export const eventsPanel = {
	title: 'Events',
	uses: () => [state.span, state.thread, state.search, state.skip],
	make,
};
