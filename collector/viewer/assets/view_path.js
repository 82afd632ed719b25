// SPDX-License-Identifier: GPL-2.0-only
/** A critical path's summary. */

/** @import { PathAnswer } from '../answers_paths.js' */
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

/** @param {PathAnswer} path */
function caveats(path) {
	const outside = path.unrecorded.filter(({ ns }) => ns >= path.wall_ns / 100);

	return quiet([
		counted(path.nr_segments, 'segment'),
		`${counted(path.inferred_links, 'link')} inferred${path.inferred_links ? ' (~, dashed)' : ''}`,
		outside.length > 0 &&
			`it leaves the recording: add -p ${outside.map(({ pid }) => pid).join()} to record`,
	].filter(Boolean).join(' · '));
}

/**
 * @param {PathAnswer} path
 * @param {(thread: number) => void} [showThread]
 */
export function pathView(path, showThread) {
	const manyHosts = new Set(path.by_thread.map(({ host }) => host)).size > 1;
	/** @type {import('./table.js').Column<{ns: number}>[]} */
	const share = [
		{ title: 'time', value: (it) => it.ns, format: duration },
		{ title: 'share', value: (it) => it.ns, format: (ns) => percent(ns, path.wall_ns) },
	];

	return el('div', { class: 'columns' },
		el('div', { class: 'wide' },
			statesBar(path.by_state),
			table('path-lines', [
				...share,
				{ title: 'state', cell: (it) => swatch(it.state, it.state + (it.inferred ? ' ~' : '')) },
				{
					title: 'where', wraps: true,
					cell: (it) => el('div', {}, it.text,
						...it.notes.map((note) => el('div', { class: 'quiet' }, note))),
				},
			], path.summary, { ordered: true }),
			path.deadline && el('p', {}, `${path.deadline.text}.`),
			caveats(path),
			el('div', { class: 'path-flame' }, flameGraph(path.flame))),
		el('div', {},
			table('path-threads', [
				...share,
				{
					title: 'thread', wraps: true,
					cell: (it) => el('span', { attributes: { title: it.command_line } },
						threadName(it), manyHosts && ` on ${it.host}`),
				},
			], path.by_thread, {
				ordered: true,
				click: showThread && ((it) => showThread(path.threads[path.by_thread.indexOf(it)])),
			}),
			leftOut(path.by_thread.length, path.threads.length, 'path')));
}
