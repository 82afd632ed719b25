// SPDX-License-Identifier: GPL-2.0-only
/** Syscalls by name, and the ways in which they failed. */

/** @import { FailureGroup, FailureSum, SyscallsAnswer } from '../answers_tables.js' */
import { el, quiet } from './dom.js';
import { count, duration, instant } from './format.js';
import { leftOut, table } from './table.js';

export const NO_SYSCALLS = 'No syscalls are recorded here.';

/** @typedef {(time: number, thread: number) => void} ShowFailure */

/** @param {FailureSum} sum */
function lastProcess({ comm, pid }) {
	return `${comm}/${pid}`;
}

/**
 * @param {FailureGroup} group
 * @param {ShowFailure} [show]
 */
function objectsView({ objects, nr_objects: total }, show) {
	return el('div', {}, table('failure-objects', [
		{ title: 'failures', value: (it) => it.count, format: count },
		{
			title: 'on', wraps: true,
			cell: (it) => el('span', { class: it.routine ? 'quiet' : '' }, it.object || '–'),
		},
		{ title: 'processes', value: (it) => it.nr_processes, format: count, minor: true },
		{ title: 'last by', cell: lastProcess },
		{ title: 'last at', value: (it) => it.last_ns, format: (ns) => instant(ns, 1000), minor: true },
	], objects, { click: show && ((it) => show(it.last_ns, it.thread)) }),
	leftOut(objects.length, total, 'syscalls'));
}

/**
 * @param {SyscallsAnswer} answer
 * @param {ShowFailure} [show] is given the last failure of a row that is clicked
 * @param {{key: string, toggle: (key: string) => void}} [open] if the caller keeps the open group
 */
export function failuresView({ groups, nr_groups: total }, show, open) {
	if (!groups.length)
		return el('div', {}, quiet('No syscall failed.'));
	return el('div', { class: 'wide scrolls' }, table('failures', [
		{ title: 'failed', cell: (it) => it.name },
		{
			title: 'error',
			cell: (it) => el('span', { class: it.all.routine ? 'quiet' : 'warning' }, it.error),
		},
		{ title: 'failures', value: (it) => it.all.count, format: count },
		{ title: 'processes', value: (it) => it.all.nr_processes, format: count, minor: true },
		{ title: 'objects', value: (it) => it.nr_objects, format: count, minor: true },
		{ title: 'such as', cell: (it) => it.objects[0].object, wraps: true },
	], groups, {
		details: (it) => objectsView(it, show),
		selected: (it) => it.key === open?.key,
		click: ({ key, all }) => {
			if (key !== open?.key)
				show?.(all.last_ns, all.thread);
			open?.toggle(key);
		},
	}), leftOut(groups.length, total, 'syscalls'));
}

/** @param {SyscallsAnswer} answer */
export function syscallsView({ syscalls }) {
	return el('div', { class: 'scrolls' }, table('syscalls', [
		{ title: 'syscall', cell: (it) => it.name },
		{ title: 'calls', value: (it) => it.calls, format: count },
		{ title: 'errors', value: (it) => it.errors, format: count },
		{ title: 'wall', value: (it) => it.wall_ns, format: duration },
		{ title: 'median', value: (it) => it.latency.p50_ns, format: duration },
		{ title: 'max', value: (it) => it.latency.max_ns, format: duration },
	], syscalls));
}
