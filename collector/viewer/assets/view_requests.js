// SPDX-License-Identifier: GPL-2.0-only
/** The tables of requests: their groups, the slowest, and the contrast between two sets of them. */

/**
 * @import { ContrastAnswer, RequestsAnswer } from '../answers_paths.js'
 * @import { PlotOptions } from './scatter.js'
 */
import { swatch } from './colors.js';
import { el, quiet } from './dom.js';
import { count, counted, duration, instant, threadName } from './format.js';
import { leftOut, table } from './table.js';
import { linesView } from './view_path.js';

/**
 * @param {RequestsAnswer} answer
 * @param {string} chosen a label, or ""
 * @param {(label: string) => void} choose gets "" if the chosen one is clicked again
 */
export function groupsView(answer, chosen, choose) {
	return el('div', {},
		el('h3', {}, 'Groups'),
		table('request-groups', [
			{ title: 'request', cell: (it) => it.name, wraps: true },
			{ title: 'count', value: (it) => it.count, format: count },
			{ title: 'p50', value: (it) => it.p50_ns, format: duration },
			{ title: 'p90', value: (it) => it.p90_ns, format: duration },
			{ title: 'p99', value: (it) => it.p99_ns, format: duration },
			{ title: 'max', value: (it) => it.max_ns, format: duration },
			{ title: 'queued', value: (it) => parseInt(it.queued, 10) || 0, format: (share) => `${share}%` },
			{ title: 'served by', cell: (it) => it.server },
		], answer.groups, {
			click: ({ label }) => choose(label === chosen ? '' : label),
			selected: ({ label }) => label === chosen,
		}),
		leftOut(answer.groups.length, answer.nr_groups, 'requests'));
}

/**
 * @param {RequestsAnswer} answer
 * @param {Pick<PlotOptions, 'follow' | 'followed'>} options
 */
export function slowestView(answer, { follow, followed }) {
	return el('div', {},
		el('h3', {}, 'The slowest'),
		table('slowest-requests', [
			{ title: 'id', value: (it) => it.id },
			{ title: 'start', value: (it) => it.start_ns, format: (ns) => instant(ns, 1000) },
			{ title: 'length', value: (it) => it.end_ns - it.start_ns, format: duration },
			{ title: 'queued', value: (it) => it.queued_ns, format: duration },
			{ title: 'request', cell: (it) => it.label, wraps: true },
			{ title: 'thread', cell: threadName },
			{ title: 'from', cell: (it) => it.peer },
		], answer.slowest, {
			click: (it) => follow(it.id, [it.start_ns, it.end_ns]),
			selected: ({ id }) => id === followed,
		}),
		...answer.remarks.map(quiet));
}

/** @param {ContrastAnswer} answer */
export function contrastView({ title, sides, rows, remarks = [] }) {
	return el('div', { attributes: { id: 'contrast' } },
		el('h3', {}, title),
		sides && rows && table('contrast-rows', [
			{ title: sides[0].name, value: (it) => it.first_ns, format: duration },
			{ title: sides[1].name, value: (it) => it.second_ns, format: duration },
			{ title: 'difference', cell: (it) => el('div', { class: 'number' }, it.difference) },
			{
				title: 'in the mean request', wraps: true,
				cell: (it) => el('div', {}, it.state && swatch(it.state, `${it.state}: `), it.text),
			},
		], rows, { ordered: true }),
		...remarks.map(quiet));
}

/** @param {ContrastAnswer} answer */
export function sumView({ sum }) {
	return sum && el('div', { class: 'scrolls' },
		el('h3', {}, `All ${counted(sum.count, 'request')}, summed · ${duration(sum.wall_ns)}`),
		...linesView('sum-lines', sum));
}
