// SPDX-License-Identifier: GPL-2.0-only
/** The Selection tab: the slice that was clicked, the selected threads, or the whole trace. */

/**
 * @import { Detail } from '../answers.js'
 * @import { Summary } from '../answers_paths.js'
 * @import { Asker, Panel } from './panels.js'
 */
import { describe } from './detail.js';
import { button, el } from './dom.js';
import { follow, followSelection, scope, zoomToSelection } from './selection.js';
import { state, update } from './state.js';
import { reveal } from './timeline.js';
import { trace } from './trace.js';
import { pathTitle } from './view_path.js';
import { summaryView, threadsView } from './view_threads.js';
import { viewShowing } from './viewport.js';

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
async function make(ask) {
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
			path && button('Follow that', () => follow({
				follow: path.thread, along: [path.start_ns, path.end_ns], reply: path.of_reply ? '1' : '',
			}))),
		summary.threads.length > 0 && el('div', { class: 'wide' }, threadsView(summary)))];
}

/** @type {Panel} */
export const selectionPanel = {
	title: 'Selection',
	uses: () => [trace.picked, state.span, state.thread],
	make,
};
