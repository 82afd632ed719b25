// SPDX-License-Identifier: GPL-2.0-only
/** The heap: what is still allocated, by stack, by thread, and by when it was allocated. */

/**
 * @import { HeapAnswer, HeapStack, LeaksAnswer, Location } from '../answers_tables.js'
 * @import { Column } from './table.js'
 */
import { areaChart, timeChart } from './charts.js';
import { el, quiet } from './dom.js';
import { baseName, count, counted, exactSize, instant, shortName, size, threadName } from './format.js';
import { leftOut, table } from './table.js';

export const NO_HEAP = 'No allocations are recorded. Record with --heap.';

const FRAMES_SHOWN = 6;

/** @param {number} bytes */
function change(bytes) {
	return `${bytes > 0 ? '+' : ''}${size(bytes)}`;
}

/** @param {{live_bytes: number, live_count: number}} live */
function amount({ live_bytes: bytes, live_count: blocks }) {
	return `${exactSize(bytes)} in ${counted(blocks, 'block')}`;
}

/** @param {Location} location */
function place({ file, line, binary }) {
	return file ? `${file}:${line}` : binary ?? '';
}

/** @param {HeapStack} stack */
function innermostFrames({ frames, locations }) {
	const shown = frames.slice(0, FRAMES_SHOWN).flatMap((name, at) => [
		at > 0 && ' < ', shortName(name),
		locations[at].file && el('span', { class: 'quiet' }, ` ${baseName(place(locations[at]))}`),
	]);

	return el('span', {}, ...shown.length ? shown : ['no stack was recorded'],
		frames.length > FRAMES_SHOWN && ' < …');
}

/** @param {HeapStack} stack */
function wholeStack({ frames, locations, truncated, pid }) {
	return el('div', {}, quiet(`In process ${pid}`), el('ol', { class: 'frames' },
		...frames.map((name, at) => el('li', {}, name, ' ',
			el('span', { class: 'quiet' }, place(locations[at])))),
		truncated && frames.at(-1) !== '[truncated]' && el('li', {}, '[truncated]')));
}

/**
 * @param {string} title
 * @returns {Column<HeapStack>[]}
 */
function amountColumns(title) {
	return [
		{ title, value: (it) => it.live_bytes, format: size },
		{ title: 'bytes', value: (it) => it.live_bytes, format: count },
		{ title: 'blocks', value: (it) => it.live_count, format: count },
	];
}

/** @type {Column<HeapStack>} */
const STACK_COLUMN = { title: 'allocated in', wraps: true, cell: innermostFrames };

/**
 * @param {HeapAnswer} heap
 * @param {boolean} ofSpan
 */
function stacksTable({ stacks, nr_stacks: total }, ofSpan) {
	/** @type {Column<HeapAnswer['stacks'][number]>[]} */
	const changes = [{ title: 'change', value: (it) => it.change_bytes, format: change }];

	return el('div', { class: 'wide scrolls' }, table('leaks', [
		{
			title: 'trend',
			cell: (it) => el('span', { class: it.verdict === 'steady' ? 'quiet' : 'warning' },
				it.verdict, it.verdict === 'growing' && ` ${size(it.bytes_per_second)}/s`),
		},
		...amountColumns('live'), ...ofSpan ? changes : [], STACK_COLUMN,
	], stacks, { details: wholeStack }), leftOut(stacks.length, total, 'heap'));
}

/**
 * @param {string} id
 * @param {HeapAnswer | LeaksAnswer} answer
 */
function leakChart(id, { leak_history: values, start_ns: start, end_ns: end }) {
	return timeChart({
		id, title: 'Those bytes, as they were allocated', values, start, end,
		step: (end - start) / values.length, format: exactSize,
	});
}

/** @param {LeaksAnswer} leaks */
function spanLeaksView(leaks) {
	const { stacks, nr_stacks: total } = leaks;

	return el('div', { class: 'span-leaks' },
		el('h3', { attributes: { id: 'span-leaked' } }, total ?
			`This span leaked ${amount(leaks)}` : 'This span leaked nothing'),
		quiet('That is what was allocated in it, and not freed by the end of the trace.'),
		total > 0 && el('div', { class: 'columns' },
			el('div', { class: 'wide scrolls' },
				table('span-leaks', [...amountColumns('leaked'), STACK_COLUMN], stacks,
					{ details: wholeStack }),
				leftOut(stacks.length, total, 'heap --blocks')),
			leakChart('span-leak-chart', leaks)));
}

/**
 * @param {HeapAnswer} heap
 * @param {LeaksAnswer} [leaks] of the span, if one is selected
 */
export function heapView(heap, leaks) {
	const { start_ns: start, end_ns: end } = heap;
	const notes = [
		(heap.verdict === 'incomplete' || leaks?.incomplete) &&
			'Events were lost, so some of these may have been freed.',
		heap.estimated && 'Allocations were sampled, so these are estimates.',
		heap.attached_late && 'Allocations from before the recording are unknown.',
		...heap.untracked.map((it) =>
			`Process ${it.pid} grew by at least ${size(it.bytes)} that no recorded call explains.`),
	].filter(Boolean);

	return el('div', {},
		notes.length > 0 && el('p', { class: 'warning' }, notes.join(' ')),
		leaks && spanLeaksView(leaks),
		el('h3', { attributes: { id: 'heap-total' } }, leaks ?
			`In use at its end: ${amount(heap)}, a change of ${change(heap.change_bytes)}` :
			`${amount(heap)} not freed by ${instant(end, 1e6)}`),
		el('div', { class: 'columns' }, stacksTable(heap, Boolean(leaks)), el('div', {},
			!leaks && leakChart('leak-chart', heap),
			timeChart({
				id: 'use-chart', title: 'All bytes in use, at most', values: heap.history, start, end,
				step: heap.history_step_ns, format: exactSize,
			}),
			table('heap-threads', [
				{ title: 'thread', cell: threadName },
				{ title: 'live', value: (it) => it.live_bytes, format: size },
				{ title: 'peak', value: (it) => it.peak_bytes, format: size },
				{ title: 'over time', cell: (it) => areaChart(it.history) },
			], heap.threads))));
}
