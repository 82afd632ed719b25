// SPDX-License-Identifier: GPL-2.0-only
/** What the page knows of the trace: its outline, and answers that several parts use. */

/**
 * @import { Detail, Overview, Thread } from '../answers.js'
 * @import { PathAnswer } from '../answers_paths.js'
 */
import { threadName } from './format.js';

export const trace = {
	/** @type {Overview} */
	overview: {
		title: '', loaded: false, progress: 0, start_ns: 0, end_ns: 0, read_ns: 0,
		start_realtime_ms: 0, events: 0, lost: 0, missed_switches: 0, complete: true, groups: {},
		notes: [],
		hosts: [], losses: [], threads: [], processes: [], meters: [],
	},
	/** @type {Map<number, Thread>} */
	threads: new Map(),
	/** @type {Detail | null} the slice that was clicked */
	picked: null,
	/** @type {PathAnswer | null} the path that is followed */
	path: null,
	/** @type {{goroutines: number[]} | null} those that are on it */
	pathGoroutines: null,
	hasGoroutines: false,
	/** How many of those answers are still being asked for. */
	awaited: 0,
};

/** @param {Overview} overview */
export function setOverview(overview) {
	trace.overview = overview;
	trace.threads = new Map(overview.threads.map((thread) => [thread.index, thread]));
	trace.hasGoroutines = overview.threads.some((thread) => thread.goroutine);
}

/** @param {Thread} thread or a goroutine */
export function actorName(thread) {
	return thread.goroutine ? `goroutine ${thread.goroutine}` : threadName(thread);
}
