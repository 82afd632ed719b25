// SPDX-License-Identifier: GPL-2.0-only
/** The selection: what the user can do with it, and the answers that it needs from the server. */

/** @import { Span } from './state.js' */
import { ask, question } from './api.js';
import { showProblem } from './header.js';
import { onUpdate, pathArguments, state, update } from './state.js';
import { trace } from './trace.js';
import { viewAround } from './viewport.js';

/** @returns {Span | null} of the slice that was clicked, or else the one dragged out */
function selectedSpan() {
	return trace.picked ? [trace.picked.start_ns, trace.picked.end_ns] : state.span;
}

export function followSelection() {
	const along = selectedSpan();

	update({
		follow: trace.picked?.thread ?? state.thread ?? -1, along, reply: '', tab: 'path',
		view: along ? viewAround(...along) : state.view,
	});
}

export function zoomToSelection() {
	const span = selectedSpan() ?? state.along;

	if (span)
		update({ view: viewAround(...span) });
}

export function stopFollowing() {
	update({ follow: null, along: null });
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
