// SPDX-License-Identifier: GPL-2.0-only
/** Syscalls by name, and those that failed. */

/** @import { SyscallsAnswer } from '../answers_tables.js' */
import { el, quiet } from './dom.js';
import { count, duration, instant } from './format.js';
import { leftOut, table } from './table.js';

export const NO_SYSCALLS = 'No syscalls are recorded here.';

/**
 * @param {SyscallsAnswer} answer
 * @param {(time: number) => void} [showTime]
 */
export function failuresView({ failures, nr_failures: total }, showTime) {
	if (!failures.length)
		return el('div', {}, quiet('No syscall failed.'));
	return el('div', {}, table('failures', [
		{ title: 'failures', value: (it) => it.count, format: count },
		{ title: 'syscall', cell: (it) => it.name },
		{ title: 'error', cell: (it) => el('span', { class: it.routine ? 'quiet' : 'warning' }, it.error) },
		{ title: 'on', cell: (it) => it.object, wraps: true },
		{ title: 'process', cell: (it) => `${it.comm}/${it.pid}` },
		{ title: 'last at', value: (it) => it.last_ns, format: (ns) => instant(ns, 1000) },
	], failures, { click: showTime && ((it) => showTime(it.last_ns)) }),
	leftOut(failures.length, total, 'syscalls'));
}

/** @param {SyscallsAnswer} answer */
export function syscallsView({ syscalls }) {
	return el('div', {}, table('syscalls', [
		{ title: 'syscall', cell: (it) => it.name, wraps: true },
		{ title: 'calls', value: (it) => it.calls, format: count },
		{ title: 'errors', value: (it) => it.errors, format: count },
		{ title: 'wall', value: (it) => it.wall_ns, format: duration },
		{ title: 'median', value: (it) => it.latency.p50_ns, format: duration },
		{ title: 'max', value: (it) => it.latency.max_ns, format: duration },
	], syscalls));
}
