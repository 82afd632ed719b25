// SPDX-License-Identifier: GPL-2.0-only
/** The Functions tab: from a function to its histogram, its calls and one of them. */

/**
 * @import { CallsAnswer, FunctionsAnswer } from '../answers_tables.js'
 * @import { Asker, Panel } from './panels.js'
 */
import { el, quiet } from './dom.js';
import { counted, duration, instant, threadName } from './format.js';
import { scope } from './selection.js';
import { state, update } from './state.js';
import { table } from './table.js';
import { reveal } from './timeline.js';
import { trace } from './trace.js';
import { NO_FUNCTIONS, functionsView, histogramView } from './view_functions.js';
import { viewAround } from './viewport.js';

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
async function make(ask) {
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

/** @type {Panel} */
export const functionsPanel = {
	title: 'Functions',
	uses: () => [state.span, state.thread, state.func, state.bucket],
	make,
};
