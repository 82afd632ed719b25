// SPDX-License-Identifier: GPL-2.0-only
/** Function statistics, and a function's histogram. */

/**
 * @import { FunctionRow, FunctionsAnswer, Histogram } from '../answers_tables.js'
 * @import { TableOptions } from './table.js'
 */
import { stackedBar } from './charts.js';
import { el } from './dom.js';
import { count, counted, duration } from './format.js';
import { leftOut, table } from './table.js';

export const NO_FUNCTIONS = 'No function calls are recorded here. Record with -F or --instrumented.';

const TALLEST_BAR = 70;

/**
 * @param {FunctionsAnswer} answer
 * @param {TableOptions<FunctionRow>} [options]
 */
export function functionsView({ functions, nr_functions: total }, options) {
	return el('div', { class: 'wide' }, table('functions', [
		{
			title: 'function', wraps: true,
			cell: (it) => el('span', {}, it.name,
				it.truncated && el('span', { class: 'warning' }, ' (truncated)')),
		},
		{ title: 'calls', value: (it) => it.calls, format: count },
		{ title: 'wall', value: (it) => it.wall_ns, format: duration },
		{ title: 'CPU', value: (it) => it.cpu_ns, format: duration },
		{ title: 'self CPU', value: (it) => it.self_cpu_ns, format: duration },
		{ title: 'runnable', value: (it) => it.runnable_ns, format: duration },
		{ title: 'blocked', value: (it) => it.blocked_ns, format: duration },
		{ title: 'its time', cell: (it) => stackedBar(it.cpu_ns, it) },
		{ title: 'median', value: (it) => it.p50_ns, format: duration },
		{ title: 'p99', value: (it) => it.p99_ns, format: duration },
		{ title: 'max', value: (it) => it.max_ns, format: duration },
	], functions, options), leftOut(functions.length, total, 'funcs'));
}

/**
 * Heights are logarithmic, so that one slow call among a million shows.
 * @param {Histogram} histogram
 * @param {number | undefined} chosen the lower bound of a bucket
 * @param {(from: number, below: number) => void} choose
 */
export function histogramView({ buckets }, chosen, choose) {
	const most = Math.max(...buckets.map((bucket) => bucket.count));

	return el('div', { class: 'histogram' }, ...buckets.map((bucket) => el('button', {
		attributes: {
			'aria-pressed': bucket.from_ns === chosen, 'data-value': bucket.count,
			disabled: bucket.count ? undefined : '',
			title: `${counted(bucket.count, 'call')} from ${duration(bucket.from_ns)} ` +
				`to ${duration(bucket.below_ns)}`,
		},
		click: () => choose(bucket.from_ns, bucket.below_ns),
	},
	bucket.count > 0 && count(bucket.count),
	el('span', {
		class: 'bar',
		style: { height: `${TALLEST_BAR * Math.log1p(bucket.count) / Math.log1p(most)}px` },
	}),
	el('span', { class: 'quiet' }, `≥${duration(bucket.from_ns)}`))));
}
