// SPDX-License-Identifier: GPL-2.0-only
/** The heap: what is still allocated, by stack, by thread, and by when it was allocated. */

/** @import { HeapAnswer } from '../answers_tables.js' */
import { areaChart } from './charts.js';
import { el, quiet } from './dom.js';
import { count, counted, instant, size, threadName } from './format.js';
import { leftOut, table } from './table.js';

export const NO_HEAP = 'No allocations are recorded. Record with --heap.';

const FRAMES_SHOWN = 6;

/** @param {HeapAnswer} heap */
function stacksTable({ stacks, nr_stacks: total }) {
	return el('div', { class: 'wide' }, table('leaks', [
		{
			title: 'trend',
			cell: (it) => el('span', { class: it.verdict === 'steady' ? 'quiet' : 'warning' },
				it.verdict, it.verdict === 'growing' && ` ${size(it.bytes_per_second)}/s`),
		},
		{ title: 'live', value: (it) => it.live_bytes, format: size },
		{ title: 'blocks', value: (it) => it.live_count, format: count },
		{
			title: 'allocated in', wraps: true,
			cell: ({ frames }) => el('span', { attributes: { title: frames.join('\n') } },
				frames.slice(0, FRAMES_SHOWN).join(' < ') || 'no stack was recorded',
				frames.length > FRAMES_SHOWN && ' < …'),
		},
	], stacks), leftOut(stacks.length, total, 'heap'));
}

/** @param {HeapAnswer} heap */
export function heapView(heap) {
	const notes = [
		heap.verdict === 'incomplete' && 'Events were lost, so some of these may have been freed.',
		heap.estimated && 'Allocations were sampled, so these are estimates.',
		heap.attached_late && 'Allocations from before the recording are unknown.',
		...heap.untracked.map((it) =>
			`Process ${it.pid} grew by at least ${size(it.bytes)} that no recorded call explains.`),
	].filter(Boolean);

	return el('div', {},
		el('h3', {}, `${size(heap.live_bytes)} in ${counted(heap.live_count, 'block')} ` +
			`not freed by ${instant(heap.end_ns, 1e6)}`),
		notes.length > 0 && el('p', { class: 'warning' }, notes.join(' ')),
		el('div', { class: 'columns' }, stacksTable(heap), el('div', {},
			quiet(`Leaks over time: those bytes, as they were allocated, up to ${size(heap.live_bytes)}`),
			areaChart(heap.leak_history),
			quiet(`All bytes in use, up to ${size(heap.peak_bytes)}`),
			areaChart(heap.history),
			table('heap-threads', [
				{ title: 'thread', cell: threadName },
				{ title: 'live', value: (it) => it.live_bytes, format: size },
				{ title: 'peak', value: (it) => it.peak_bytes, format: size },
				{ title: 'over time', cell: (it) => areaChart(it.history) },
			], heap.threads))));
}
