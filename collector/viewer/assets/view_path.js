// SPDX-License-Identifier: GPL-2.0-only
/** A critical path's summary. */

/** @import { PathAnswer, PathLine, PathSum } from '../answers_paths.js' */
import { statesBar } from './charts.js';
import { swatch } from './colors.js';
import { el, quiet } from './dom.js';
import { counted, duration, percent, threadName } from './format.js';
import { leftOut, table } from './table.js';
import { flameGraph } from './view_flame.js';

/** @param {PathAnswer} path */
export function pathTitle(path) {
	return [threadName(path), path.title, duration(path.wall_ns)].filter(Boolean).join(' · ');
}

/**
 * @param {number} whole
 * @returns {import('./table.js').Column<{ns: number}>[]}
 */
function shareColumns(whole) {
	return [
		{ title: 'time', value: (it) => it.ns, format: duration },
		{ title: 'share', value: (it) => it.ns, format: (ns) => percent(ns, whole) },
	];
}

/** @param {PathLine} line */
function stateCell(line) {
	return el('div', {}, swatch(line.state, line.state + (line.inferred ? ' ~' : '')),
		line.reason && el('div', { class: 'reason' }, line.reason));
}

/** @param {PathLine} line */
function whereCell(line) {
	return el('div', { class: line.queued ? 'queued' : '' },
		line.file && el('b', {}, `${line.file}: `), line.text,
		...line.notes.map((note) => el('div', { class: 'quiet' }, note)));
}

/**
 * The lines, and what no single one of them shows.
 * @param {string} id
 * @param {PathSum} sum
 * @param {(line: PathLine) => void} [click]
 */
export function linesView(id, sum, click) {
	return [
		statesBar(sum.by_state),
		table(id, [
			...shareColumns(sum.wall_ns),
			{ title: 'state', cell: stateCell },
			{ title: 'where', wraps: true, cell: whereCell },
		], sum.summary, { ordered: true, click }),
		...sum.findings.map((finding) => el('p', { class: 'finding' }, finding)),
	];
}

/**
 * @param {string} id
 * @param {PathAnswer} path
 * @param {(thread: number) => void} [showThread]
 */
function threadsTable(id, path, showThread) {
	const manyHosts = new Set(path.by_thread.map(({ host }) => host)).size > 1;

	return table(id, [
		...shareColumns(path.wall_ns),
		{
			title: 'thread on the path', wraps: true,
			cell: (it) => el('span', { attributes: { title: it.command_line } },
				threadName(it), manyHosts && ` on ${it.host}`, it.file && el('b', {}, ` ${it.file}`)),
		},
	], path.by_thread, {
		ordered: true,
		click: showThread && ((it) => showThread(path.threads[path.by_thread.indexOf(it)])),
	});
}

/**
 * @param {PathAnswer} path
 * @param {(thread: number) => void} [showThread]
 * @param {string} [name] starts its tables' ids, for a page that has two paths
 */
export function pathView(path, showThread, name = 'path') {
	const isPartial = path.request?.began_earlier || path.request?.unanswered;

	return el('div', { class: 'columns path-summary' },
		el('div', { class: 'wide' },
			path.longest_file && el('p', { class: 'finding' }, path.longest_file),
			isPartial && el('p', { class: 'warning' }, 'Only a part of this request is in the trace.'),
			...linesView(`${name}-lines`, path,
				showThread && ((line) => showThread(path.line_threads[path.summary.indexOf(line)]))),
			quiet(`${path.quality} · ${counted(path.nr_segments, 'segment')}`),
			...path.advice.map(quiet),
			el('div', { class: 'path-flame' }, flameGraph(path.flame))),
		el('div', {},
			threadsTable(`${name}-threads`, path, showThread),
			leftOut(path.by_thread.length, path.threads.length, 'path')));
}
