// SPDX-License-Identifier: GPL-2.0-only
/** The Heap tab. */

/** @import { Asker, Panel } from './panels.js' */
import { quiet } from './dom.js';
import { scope } from './selection.js';
import { state } from './state.js';
import { trace } from './trace.js';
import { NO_HEAP, heapView } from './view_heap.js';

/** @param {Asker} ask */
async function make(ask) {
	if (!trace.overview.groups.heap)
		return [quiet(NO_HEAP)];
	const heap = await ask('heap', scope());

	return [heapView(heap, state.span ? await ask('leaks', scope()) : undefined)];
}

/** @type {Panel} */
export const heapPanel = {
	title: 'Heap',
	uses: () => [state.span, state.thread],
	make,
};
