// SPDX-License-Identifier: GPL-2.0-only
/** The tabs, in their order. Those with statistics cover the selected thread and span. */

/**
 * @import { Arguments } from './api.js'
 * @import { Child } from './dom.js'
 */
import { eventsPanel } from './panel_events.js';
import { flamePanel } from './panel_flame.js';
import { functionsPanel } from './panel_functions.js';
import { heapPanel } from './panel_heap.js';
import { pathPanel } from './panel_path.js';
import { requestsPanel } from './panel_requests.js';
import { selectionPanel } from './panel_selection.js';
import { syscallsPanel } from './panel_syscalls.js';

/** @typedef {(name: string, args?: Arguments) => Promise<any>} Asker */

/**
 * @typedef {object} Panel
 * @property {string} title
 * @property {() => unknown[]} uses it is made again when one of these changes
 * @property {(ask: Asker) => Child[] | Promise<Child[]>} make
 */

/** @type {Record<string, Panel>} */
export const PANELS = {
	selection: selectionPanel,
	path: pathPanel,
	requests: requestsPanel,
	flame: flamePanel,
	functions: functionsPanel,
	syscalls: syscallsPanel,
	heap: heapPanel,
	events: eventsPanel,
};
