// SPDX-License-Identifier: GPL-2.0-only
/** The summary of a trace, and the table of its threads. */

/**
 * @import { Status } from '../answers.js'
 * @import { Summary } from '../answers_paths.js'
 * @import { ThreadsAnswer } from '../answers_threads.js'
 */
import { stackedBar } from './charts.js';
import { el, facts } from './dom.js';
import { count, duration, threadName } from './format.js';
import { leftOut, table } from './table.js';

const LONG_COMMAND = 100;

/**
 * @param {Status} status
 * @param {Summary} summary
 */
export function summaryView(status, summary) {
	const groups = Object.entries(status.groups).filter(([, events]) => events > 0);
	const ending = summary.signal ? `killed by signal ${summary.signal}` :
		summary.exit_status !== undefined && `exit status ${summary.exit_status}`;

	return facts([
		['command', summary.command],
		['result', ending &&
			el('span', { class: summary.signal || summary.exit_status ? 'warning' : '' }, ending)],
		['recorded', status.start_realtime_ms > 0 && new Date(status.start_realtime_ms).toUTCString()],
		['on', status.hosts.map(({ name, kernel }) => [name, kernel].filter(Boolean).join(', Linux '))
			.join('\n')],
		['length', duration(status.end_ns - status.start_ns)],
		['build', summary.longest_file],
		['events', groups.map(([name, events]) => `${count(events)} ${name}`).join(', ') || 'none'],
		['lost', el('span', { class: status.lost ? 'warning' : '' }, count(status.lost))],
		['switches missed', count(status.missed_switches)],
		['file', !status.complete && el('span', { class: 'warning' }, 'cut short or damaged')],
		['notes', status.notes.join('\n')],
	]);
}

/**
 * A compiler's is mostly options, and would bury its neighbours' rows.
 * @param {ThreadsAnswer['threads'][number]} thread
 */
function commandCell({ command_line: command, file }) {
	if (command.length <= LONG_COMMAND)
		return command;
	const program = command.split(' ')[0].split('/').at(-1);

	return el('details', {},
		el('summary', {}, file ? `${program} … ${file}` : `${command.slice(0, LONG_COMMAND)}…`), command);
}

/** @param {ThreadsAnswer} answer */
export function threadsView({ threads, nr_threads: total }) {
	/** @type {import('./table.js').Column<ThreadsAnswer['threads'][number]>[]} */
	const fileColumn = threads.some(({ file }) => file) ?
		[{ title: 'file', cell: (it) => it.file && el('b', { class: 'source-file' }, it.file) }] : [];

	return el('div', { class: 'scrolls' }, table('threads', [
		{ title: 'thread', cell: threadName },
		...fileColumn,
		{ title: 'running', value: (it) => it.running_ns, format: duration },
		{ title: 'runnable', value: (it) => it.runnable_ns, format: duration },
		{ title: 'blocked', value: (it) => it.blocked_ns, format: duration },
		{ title: 'unknown', value: (it) => it.unknown_ns, format: duration },
		{ title: 'its time', cell: (it) => stackedBar(it.running_ns, it) },
		{ title: 'command', cell: commandCell, wraps: true },
	], threads), leftOut(threads.length, total, 'threads'));
}
