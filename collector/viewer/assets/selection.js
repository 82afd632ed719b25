// SPDX-License-Identifier: GPL-2.0-only
/** The selection: what the user can do with it, and the answers that it needs from the server. */

/** @import { Span, State } from './state.js' */
import { ask, question } from './api.js';
import { showProblem } from './header.js';
import { onUpdate, pathArguments, state, update } from './state.js';
import { trace } from './trace.js';
import { viewAround, viewShowing } from './viewport.js';

/** The filter that was put aside to show a path. */
let filterBefore = '';
/** @type {Map<string, Promise<void>>} each is settled once the trace has that member's answer */
const coming = new Map();

/** @returns {Span | null} of the slice that was clicked, or else the one dragged out */
function selectedSpan() {
	return trace.picked ? [trace.picked.start_ns, trace.picked.end_ns] : state.span;
}

/** A second click or a key may come before the server has said what the first click was on. */
export async function whenPicked() {
	for (let awaited; awaited !== coming.get('picked');) {
		awaited = coming.get('picked');
		await awaited;
	}
}

/** @returns {number | null} the thread that Follow is for; null for the command's */
export function threadToFollow() {
	return trace.picked?.thread ?? state.over ?? state.thread;
}

/** The arguments that hold a tab's answer to the selection. */
export function scope() {
	return { span: state.span, thread: state.thread };
}

/** @param {number} time */
export function showTime(time) {
	update({ mark: time, view: viewShowing(time) });
}

/** @param {number} thread */
export function selectThread(thread) {
	update({ thread: state.thread === thread ? null : thread, lane: '', at: null });
}

/**
 * The tabs go on covering all threads, unless one was selected: then this one takes its place.
 * @param {Span} span
 * @param {number | undefined} over the thread on whose row it was made
 */
export function selectSpan(span, over) {
	update({
		span, over: over ?? null, thread: state.thread === null ? null : over ?? state.thread,
		lane: '', at: null, mark: null,
	});
}

/** @returns {Partial<State>} for a change of path: the same place in another is another segment */
function droppingSegment() {
	return state.lane === 'path' ? { lane: '', at: null } : {};
}

export function toggleWakeupsOnly() {
	update({ wakeups: state.wakeups ? '' : '1', ...droppingSegment() });
}

/**
 * Shows a path, on the timeline and in its tab.
 * @param {Partial<State>} subject those of follow, along, reply and request that name it
 */
export function follow(subject) {
	if (state.follow === null)
		filterBefore = state.filter;
	update({
		follow: -1, along: null, reply: '', request: null, tab: 'path', filter: '', pathZoom: '',
		view: subject.along ? viewAround(...subject.along) : state.view, ...droppingSegment(), ...subject,
	});
}

export async function followSelection() {
	await whenPicked();
	follow({ follow: threadToFollow() ?? -1, along: selectedSpan() });
}

/** @returns {Promise<boolean>} false if nothing is selected */
export async function zoomToSelection() {
	await whenPicked();
	const span = selectedSpan() ?? state.along;

	if (span)
		update({ view: viewAround(...span) });
	return span !== null;
}

export function stopFollowing() {
	if (state.follow === null)
		return;
	update({
		follow: null, along: null, request: null, filter: state.filter || filterBefore, ...droppingSegment(),
	});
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
 * @param {'picked' | 'path' | 'pathGoroutines'} member
 * @param {() => string} current the question; "" for none
 */
function keepAnswered(member, current) {
	let asked = '';

	/** @param {string} url */
	async function fetchAnswer(url) {
		trace.awaited++;
		const answer = await ask(url).catch(showProblem);

		trace.awaited--;
		if (url === asked)
			trace[member] = answer?.end_ns === undefined && !answer?.goroutines ? null : answer;
		update();
	}

	onUpdate(() => {
		const url = trace.overview.loaded ? current() : '';

		if (url === asked)
			return;
		asked = url;
		trace[member] = null;
		if (url)
			coming.set(member, fetchAnswer(url));
	});
}

export function startSelection() {
	keepAnswered('picked', () => (state.lane && state.at ? detailQuestion(state.lane, state.at) : ''));
	keepAnswered('path', () => (state.follow === null ? '' : question('path', pathArguments())));
	keepAnswered('pathGoroutines', () => (state.follow === null || !trace.hasGoroutines ? '' :
		question('goroutines', pathArguments())));
}
