// SPDX-License-Identifier: GPL-2.0-only
/** One function: the histogram and the list of its calls, and what samples say of it. */

/**
 * @import { Call, CallsAnswer, Histogram, SampledRow } from '../answers_tables.js'
 * @import { Child } from './dom.js'
 * @import { Span } from './state.js'
 */
import { el, quiet } from './dom.js';
import { baseName, count, counted, duration, instant, threadName } from './format.js';
import { table } from './table.js';
import { trace } from './trace.js';
import { functionName, homeOf } from './view_functions.js';

const TALLEST_BAR = 56;

/**
 * @typedef {object} CallChoices
 * @property {Span | null} bucket whose calls are listed; null for all
 * @property {(bucket: Span | null) => void} chooseBucket
 * @property {(call: Call) => void} showCall
 */

/**
 * Heights are logarithmic, so that one slow call among a million shows. The bars share whatever
 * width there is, so that the slowest is never scrolled out of sight.
 * @param {Histogram} histogram
 * @param {CallChoices} choices
 */
function histogramView({ buckets }, { bucket: chosen, chooseBucket }) {
	const most = Math.max(...buckets.map((bucket) => bucket.count));
	const bars = buckets.map(({ from_ns: from, below_ns: below, count: calls }) => {
		const label = `${counted(calls, 'call')} from ${duration(from)} to ${duration(below)}`;

		return el('button', {
			attributes: {
				id: `bucket-${from}`, title: label, 'aria-label': label, 'data-value': calls,
				'aria-pressed': from === chosen?.[0], disabled: calls ? undefined : '',
			},
			click: () => chooseBucket(from === chosen?.[0] ? null : [from, below]),
		},
		calls > 0 && el('span', { class: calls < 100 ? '' : 'roomy' }, count(calls)),
		el('span', {
			class: 'bar',
			style: { height: `${TALLEST_BAR * Math.log1p(calls) / Math.log1p(most)}px` },
		}));
	});
	const middle = Math.floor(buckets.length / 2);

	return el('div', {}, el('div', { class: 'histogram' }, ...bars), el('div', { class: 'axis' },
		el('span', {}, duration(buckets[0].from_ns)),
		middle > 1 && el('span', { class: 'tick', style: { left: `${100 * middle / buckets.length}%` } },
			duration(buckets[middle].from_ns)),
		el('span', {}, duration(buckets[buckets.length - 1].below_ns))));
}

/**
 * @param {string} id
 * @param {Call[]} calls
 * @param {CallsAnswer} answer
 * @param {CallChoices} choices
 */
function callsTable(id, calls, { scheduled }, { showCall }) {
	/* The CPU time of a part of a call is not kept. */
	const isPart = (/** @type {Call} */ it) => it.wall_ns < it.end_ns - it.start_ns;

	return table(id, [
		{ title: 'wall', value: (it) => it.wall_ns, format: duration },
		{
			title: 'CPU', value: (it) => it.cpu_ns, format: duration,
			unknown: (it) => !scheduled || isPart(it),
		},
		{ title: 'start', value: (it) => it.start_ns, format: (ns) => instant(ns, 1000) },
		{
			title: 'thread', clips: true,
			cell: (it) => el('span', {}, it.cut && el('span', { class: 'warning' }, 'cut '),
				threadName(trace.threads.get(it.thread) ?? { comm: '', tid: 0 })),
		},
	], calls, { click: showCall });
}

/**
 * @param {Call[]} listed
 * @param {number} total
 */
function onlySlowest(listed, total) {
	return listed.length < total &&
		el('p', { class: 'quiet left-out' }, `The slowest ${listed.length} of ${count(total)}.`);
}

/**
 * @param {CallsAnswer} answer
 * @param {CallChoices} choices
 * @returns {Child[]}
 */
export function callsView(answer, choices) {
	const { histogram, calls, earlier, nr_cut: cut, nr_earlier: underWay } = answer;
	const { bucket } = choices;

	return [
		el('p', { attributes: { id: 'calls-count' } }, `${counted(histogram.count, 'call')} began here.`,
			cut > 0 && ` ${count(cut)} of them did not end here, and ${cut > 1 ? 'are' : 'is'} cut short.`,
			underWay > 0 && ` Not counted: ${counted(underWay, 'call')} already under way, ` +
				'whose time here is in the totals.'),
		histogram.count > 0 && histogramView(histogram, choices),
		bucket && quiet(`${counted(answer.count, 'call')} from ${duration(bucket[0])} ` +
			`to ${duration(bucket[1])}`),
		calls.length > 0 && callsTable('calls', calls, answer, choices),
		onlySlowest(calls, answer.count),
		underWay > 0 && !bucket && el('div', {}, el('h4', {}, 'Already under way'),
			callsTable('earlier-calls', earlier, answer, choices), onlySlowest(earlier, underWay)),
	];
}

/**
 * @param {SampledRow} row
 * @param {number} index among the functions of that name
 * @returns {Child[]}
 */
export function samplesView(row, index) {
	const home = homeOf(row);
	const lines = row.lines.map(({ file, line, ns }) => ({ name: `${baseName(file)}:${line}`, ns }));
	/** @type {[string, string, {name: string, ns: number}[]][]} */
	const parts = [
		['callers', 'mostly called by', row.callers],
		['callees', 'mostly calls', row.callees],
		['lines', 'mostly at line', lines],
	];

	return [
		el('h4', {}, `${duration(row.total_ns)} in ${counted(row.samples, 'sample')}, ` +
			`${duration(row.self_ns)} of it in itself`, home && ` (${home})`),
		...parts.map(([id, title, items]) => items.length > 0 && table(`${id}-${index}`, [
			{ title, clips: true, cell: (it) => functionName(it.name) },
			{ title: 'time', value: (it) => it.ns, format: duration },
		], items, { ordered: true })),
	];
}
