// SPDX-License-Identifier: GPL-2.0-only
/** The Selection tab: the slice that was clicked, the selected threads, or the whole trace. */

/**
 * @import { Detail } from '../answers.js'
 * @import { PathAnswer, Summary } from '../answers_paths.js'
 * @import { Asker, Panel } from './panels.js'
 */
import { control } from './control.js';
import { describe } from './detail.js';
import { el } from './dom.js';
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
		thread !== undefined && control('picked-follow', 'Follow', followSelection),
		control('picked-zoom', 'Zoom to it', zoomToSelection),
		control('picked-span', 'Select its span', () =>
			update({ span: [picked.start_ns, picked.end_ns], thread: thread ?? null })),
		waker !== undefined && control('picked-waker', 'Go to its waker', () => showWaker(waker, woken)),
		func && control('picked-calls', 'All its calls', () =>
			update({ tab: 'functions', func, bucket: null }))),
	...describe(picked)];
}

/** @param {PathAnswer} path */
function followPath({ thread, start_ns: start, end_ns: end, of_reply: ofReply, request }) {
	follow(request?.id ? { request: request.id, along: [start, end] } :
		{ follow: thread, along: [start, end], reply: ofReply ? '1' : '' });
}

/**
 * What to look at, in the order in which the verb report prints it.
 * @param {Summary} summary
 */
function leads({ path, service }) {
	const ofPath = path && {
		text: pathTitle(path), action: control('lead-path', 'Follow that', () => followPath(path)),
	};
	const ofService = service && {
		text: service.headline,
		action: control('lead-requests', 'See why the slowest are slow', () =>
			update({ tab: 'requests', group: '', box: '' })),
	};

	return (service?.leads ? [ofService, ofPath] : [ofPath, ofService])
		.flatMap((lead) => (lead ? [lead] : []))
		.map(({ text, action }, rank) =>
			el('p', { class: 'lead' }, el('span', {}, `${rank ? 'Then' : 'Start with'} ${text}`), action));
}

/** @param {Asker} ask */
async function make(ask) {
	if (trace.picked)
		return pickedPanel(trace.picked);
	if (state.span || state.thread !== null)
		return [threadsView(await ask('threads', scope()))];
	/** @type {Summary} */
	const summary = await ask('summary');

	return [el('div', { class: 'columns' },
		el('div', {}, ...leads(summary), summaryView(trace.overview, summary)),
		summary.threads.length > 0 && el('div', { class: 'wide' }, threadsView(summary)))];
}

/** @type {Panel} */
export const selectionPanel = {
	title: 'Selection',
	uses: () => [trace.picked, state.span, state.thread],
	make,
};
