// SPDX-License-Identifier: GPL-2.0-only
/** The selection: what the user can do with it, and the answers that it needs from the server. */

/** @import { Span, State } from './state.js' */
import { ask, question } from './api.js';
import { showProblem } from './header.js';
import { onUpdate, pathArguments, state, update } from './state.js';
import { trace } from './trace.js';
import { viewAround, viewShowing } from './viewport.js';

/** @returns {Span | null} of the slice that was clicked, or else the one dragged out */
function selectedSpan() {
	return trace.picked ? [trace.picked.start_ns, trace.picked.end_ns] : state.span;
}

/** The arguments that hold a tab's answer to the selection. */
export function scope() {
	return { span: state.span, thread: state.thread };
}

/** @param {number} time */
export function showTime(time) {
	update({ mark: time, view: viewShowing(time) });
}

/**
 * Shows a path, on the timeline and in its tab.
 * @param {Partial<State>} subject those of follow, along, reply and request that name it
 */
export function follow(subject) {
	update({
		follow: -1, along: null, reply: '', request: null, tab: 'path',
		view: subject.along ? viewAround(...subject.along) : state.view, ...subject,
	});
}

export function followSelection() {
	follow({ follow: trace.picked?.thread ?? state.thread ?? -1, along: selectedSpan() });
}

export function zoomToSelection() {
	const span = selectedSpan() ?? state.along;

	if (span)
		update({ view: viewAround(...span) });
}

export function stopFollowing() {
	update({ follow: null, along: null, request: null });
}

export function clearSelection() {
	if (state.lane || state.span || state.thread !== null || state.mark !== null)
		update({ lane: '', at: null, span: null, thread: null, mark: null });
	else
		stopFollowing();
}

/**
 * @param {string} lane
 * @param {Span} at
 */
export function detailQuestion(lane, at) {
	return question('detail', { lane, at, ...lane === 'path' && pathArguments() });
}

/**
 * Keeps a member of the trace the answer to a question that changes with the state.
 * @param {'picked' | 'path'} member
 * @param {() => string} current the question; "" for none
 */
function keepAnswered(member, current) {
	let asked = '';

	onUpdate(async () => {
		const url = trace.overview.loaded ? current() : '';

		if (url === asked)
			return;
		asked = url;
		trace[member] = null;
		if (!url)
			return;
		trace.awaited++;
		const answer = await ask(url).catch(showProblem);

		trace.awaited--;
		if (url === asked)
			trace[member] = answer?.end_ns === undefined ? null : answer;
		update();
	});
}

export function startSelection() {
	keepAnswered('picked', () => (state.lane && state.at ? detailQuestion(state.lane, state.at) : ''));
	keepAnswered('path', () => (state.follow === null ? '' : question('path', pathArguments())));
}
