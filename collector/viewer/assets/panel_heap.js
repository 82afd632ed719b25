// SPDX-License-Identifier: GPL-2.0-only
/** The Heap tab. */

/** @import { Panel } from './panels.js' */
import { quiet } from './dom.js';
import { scope } from './selection.js';
import { state } from './state.js';
import { trace } from './trace.js';
import { NO_HEAP, heapView } from './view_heap.js';

/** @type {Panel} */
export const heapPanel = {
	title: 'Heap',
	uses: () => [state.span, state.thread],
	make: async (ask) =>
		[trace.overview.groups.heap ? heapView(await ask('heap', scope())) : quiet(NO_HEAP)],
};
