// SPDX-License-Identifier: GPL-2.0-only
/** The runs that failed and the processes that ran out of memory, which a report begins with. */

/** @import { FailedRun, Findings, OomKill } from '../answers_findings.js' */
import { el } from './dom.js';
import { instant, size, threadName } from './format.js';
import { leftOut, table } from './table.js';

const KILLS_SHOWN = 10;
const DEATHS_SHOWN = 3;
const FRAMES_SHOWN = 16;

/** @param {OomKill} kill */
function killView({ pid, command_line: command, cgroup, limit_bytes: limit }) {
	return el('div', {},
		el('h3', { class: 'warning' }, `The OOM killer ended process ${pid}: ${command}`),
		el('p', {}, limit === undefined ? 'The machine had no memory left; add some, or use less.' :
			`It had reached the ${size(limit)} limit of ${cgroup || 'its cgroup'}; ` +
			'raise memory.max, or use less.'));
}

/** @param {FailedRun} run */
function runView({ pid, command_line: command, exit_status: status, ...run }) {
	return el('div', {},
		el('h3', { class: 'warning' }, `Process ${pid} ended with status ${status}: ${command}`),
		...run.fatal_stacks.slice(0, DEATHS_SHOWN).map((death) => el('p', {},
			`${threadName(death)} was here at signal ${death.signal}: `,
			death.frames.slice(0, FRAMES_SHOWN).join(' < '), death.frames.length > FRAMES_SHOWN && ' < …')),
		run.last_failing_syscalls.length > 0 && table(`failed-run-${pid}`, [
			{ title: 'at', value: (it) => it.time_ns, format: (ns) => instant(ns, 1000) },
			{ title: 'tid', value: (it) => it.tid },
			{ title: 'error', cell: (it) => it.error },
			{ title: 'last failing syscalls', cell: (it) => `${it.name}(${it.object})`, wraps: true },
		], run.last_failing_syscalls, { ordered: true }));
}

/**
 * @param {Findings} findings
 * @returns null if nothing failed
 */
export function failuresSection({ oom_kills: kills, failed_runs: runs = [], nr_failed_runs: total = 0 }) {
	if (!kills.length && !runs.length)
		return null;
	return [
		...kills.slice(0, KILLS_SHOWN).map(killView), leftOut(KILLS_SHOWN, kills.length, 'report'),
		...runs.map(runView), leftOut(runs.length, total, 'report'),
	];
}
