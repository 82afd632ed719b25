// SPDX-License-Identifier: GPL-2.0-only
/** What each tab shows. Those with statistics cover the selected thread and span. */

/**
 * @import { CallsAnswer, Detail, EventsAnswer, FunctionsAnswer, Summary } from '../answers.js'
 * @import { Arguments } from './api.js'
 * @import { Child } from './dom.js'
 */
import { describe } from './detail.js';
import { button, el, quiet } from './dom.js';
import { count, counted, duration, instant, threadName } from './format.js';
import { followSelection, stopFollowing, zoomToSelection } from './selection.js';
import { state, update } from './state.js';
import { table } from './table.js';
import { reveal } from './timeline.js';
import { trace } from './trace.js';
import { flameView } from './view_flame.js';
import { NO_FUNCTIONS, functionsView, histogramView } from './view_functions.js';
import { NO_HEAP, heapView } from './view_heap.js';
import { pathTitle, pathView } from './view_path.js';
import { NO_SYSCALLS, failuresView, syscallsView } from './view_syscalls.js';
import { summaryView, threadsView } from './view_threads.js';
import { viewAround, viewShowing } from './viewport.js';

/** @typedef {(name: string, args?: Arguments) => Promise<any>} Asker */

/**
 * @typedef {object} Panel
 * @property {string} title
 * @property {() => unknown[]} uses it is made again when one of these changes
 * @property {(ask: Asker) => Child[] | Promise<Child[]>} make
 */

/** As in the server's api_events.c. */
const EVENTS_PER_PAGE = 200;

function scope() {
	return { span: state.span, thread: state.thread };
}

/** @param {number} time */
function showTime(time) {
	update({ mark: time, view: viewShowing(time) });
}

/**
 * @param {number} thread
 * @param {number} time
 */
function showWaker(thread, time) {
	update({ lane: `states.${thread}`, at: [time, time], mark: time, view: viewShowing(time) });
	reveal(thread);
}

/** @param {Detail} picked */
function pickedPanel(picked) {
	const { thread, waker, woken_ns: woken = 0, function: func } = picked;

	return [el('div', { class: 'tools' },
		thread !== undefined && button('Follow', followSelection),
		button('Zoom to it', zoomToSelection),
		button('Select its span', () =>
			update({ span: [picked.start_ns, picked.end_ns], thread: thread ?? null })),
		waker !== undefined && button('Go to its waker', () => showWaker(waker, woken)),
		func && button('All its calls', () => update({ tab: 'functions', func, bucket: null }))),
	...describe(picked)];
}

/** @param {Asker} ask */
async function selectionPanel(ask) {
	if (trace.picked)
		return pickedPanel(trace.picked);
	if (state.span || state.thread !== null)
		return [threadsView(await ask('threads', scope()))];
	/** @type {Summary} */
	const summary = await ask('summary');
	const { path } = summary;

	return [el('div', { class: 'columns' },
		el('div', {}, summaryView(trace.overview, summary),
			path && el('p', {}, `Start with ${pathTitle(path)}`),
			path && button('Follow that', () => update({
				follow: path.thread, along: [path.start_ns, path.end_ns],
				reply: path.of_reply ? '1' : '', view: viewAround(path.start_ns, path.end_ns),
				tab: 'path',
			}))),
		summary.threads.length > 0 && el('div', { class: 'wide' }, threadsView(summary)))];
}

function pathPanel() {
	if (!trace.path)
		return [quiet(trace.awaited ? 'Following…' :
			'Click a call or a thread’s name, or drag out a span, and then choose Follow.')];
	return [el('div', { class: 'tools' },
		el('h3', {}, pathTitle(trace.path)),
		button('Wake-ups only', () => update({ wakeups: state.wakeups ? '' : '1' }), Boolean(state.wakeups)),
		button('Show other threads', () => update({ others: state.others ? '' : '1' }),
			Boolean(state.others)),
		button('Stop following', stopFollowing)),
	pathView(trace.path, reveal)];
}

/** @param {CallsAnswer['calls'][number]} call */
function showCall({ thread, row, start_ns: start, end_ns: end }) {
	const middle = Math.floor((start + end) / 2);

	update({ lane: `calls.${thread}.${row}`, at: [middle, middle], view: viewAround(start, end, 0.25) });
	reveal(thread);
}

/** @param {CallsAnswer} answer */
function callsView({ calls, count: total }) {
	return el('div', {},
		quiet(counted(total, 'call') + (calls.length < total ? `; the slowest ${calls.length}` : '')),
		table('calls', [
			{ title: 'wall', value: (it) => it.end_ns - it.start_ns, format: duration },
			{ title: 'CPU', value: (it) => it.cpu_ns, format: duration },
			{ title: 'start', value: (it) => it.start_ns, format: (ns) => instant(ns, 1000) },
			{
				title: 'thread', wraps: true,
				cell: (it) => threadName(trace.threads.get(it.thread) ?? { comm: '', tid: 0 }),
			},
		], calls, { click: showCall }));
}

/** @param {Asker} ask */
async function functionsPanel(ask) {
	const { groups } = trace.overview;
	/** @type {FunctionsAnswer | null} */
	const answer = groups.call || groups.probe ? await ask('functions', scope()) : null;

	if (!answer?.functions.length)
		return [quiet(NO_FUNCTIONS)];
	const chosen = answer.functions.findIndex(({ name }) => name === state.func);
	const calls = chosen >= 0 &&
		await ask('calls', { ...scope(), name: state.func, bucket: state.bucket });

	return [el('div', { class: 'columns' },
		functionsView(answer, {
			click: ({ name }) => update({ func: name === state.func ? '' : name, bucket: null }),
			selected: ({ name }) => name === state.func,
		}),
		calls && el('div', { class: 'beside' },
			el('h3', {}, state.func),
			histogramView(answer.histograms[chosen], state.bucket?.[0], (from, below) =>
				update({ bucket: from === state.bucket?.[0] ? null : [from, below] })),
			callsView(calls)))];
}

/** @param {Asker} ask */
async function syscallsPanel(ask) {
	const answer = trace.overview.groups.syscall ? await ask('syscalls', scope()) : null;

	return answer?.syscalls.length ?
		[el('div', { class: 'columns' }, syscallsView(answer), failuresView(answer, showTime))] :
		[quiet(NO_SYSCALLS)];
}

/** @param {Asker} ask */
async function eventsPanel(ask) {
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

/** @type {Record<string, Panel>} */
export const PANELS = {
	selection: {
		title: 'Selection', uses: () => [trace.picked, state.span, state.thread], make: selectionPanel,
	},
	path: {
		title: 'Critical path', uses: () => [trace.path, trace.awaited && !trace.path, state.others],
		make: pathPanel,
	},
	flame: {
		title: 'Flame graph', uses: () => [state.span, state.thread, state.weight],
		make: async (ask) =>
			[flameView(await ask('flame', scope()), state.weight, (weight) => update({ weight }))],
	},
	functions: {
		title: 'Functions', uses: () => [state.span, state.thread, state.func, state.bucket],
		make: functionsPanel,
	},
	syscalls: { title: 'Syscalls', uses: () => [state.span, state.thread], make: syscallsPanel },
	heap: {
		title: 'Heap', uses: () => [state.span, state.thread],
		make: async (ask) =>
			[trace.overview.groups.heap ? heapView(await ask('heap', scope())) : quiet(NO_HEAP)],
	},
	events: {
		title: 'Events', uses: () => [state.span, state.thread, state.search, state.skip],
		make: eventsPanel,
	},
};
