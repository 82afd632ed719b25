// SPDX-License-Identifier: GPL-2.0-only
/** The flame graphs that a page can have: the critical path's, and the choice among the others. */

/** @import { FlameAnswer, FlameBox } from '../answers_flame.js' */
/** @import { Place } from './flame_graph.js' */
import { el, quiet } from './dom.js';
import { FlameGraph } from './flame_graph.js';
import { counted, duration } from './format.js';
import { state, update } from './state.js';

/** @type {Place} */
const OF_SELECTION = { id: 'flame', zoomKey: 'flameZoom', searchKey: 'flameSearch' };
/** @type {Place} */
const OF_PATH = { id: 'path-flame', zoomKey: 'pathZoom', searchKey: 'pathSearch' };

const WEIGHTS = /** @type {const} */ ([
	{ name: 'wall', label: 'Wall' },
	{ name: 'cpu', label: 'CPU' },
	{ name: 'off_cpu', label: 'Off-CPU' },
	{ name: 'sampled', label: 'Sampled CPU', optional: true },
	{ name: 'idle', label: 'Idle threads', optional: true },
]);

/**
 * @param {FlameBox[]} boxes
 * @param {Place} [place]
 */
export function flameGraph(boxes, place = OF_PATH) {
	return boxes.length ? new FlameGraph(boxes, place).element : quiet('There is no such time to show.');
}

/**
 * The graph of the state's weight. The caller makes it again when that changes.
 * @param {FlameAnswer} answer
 */
export function flameView(answer) {
	const offered = WEIGHTS.filter((it) => !('optional' in it) || answer[it.name]?.length);
	const { name: weight } = offered.find(({ name }) => name === state.weight) ?? offered[0];
	const leavesOutIdle = answer.idle.length > 0 && (weight === 'wall' || weight === 'off_cpu');

	return el('div', {},
		el('div', { class: 'tools' },
			...offered.map(({ name, label }) => el('button', {
				attributes: { id: `flame-weight-${name}`, 'aria-pressed': name === weight },
				click: () => update({ weight: name }),
			}, label)),
			leavesOutIdle && el('span', { class: 'quiet', attributes: { id: 'flame-idle' } },
				`without ${duration(answer.idle[0].total)} of sleep by `,
				counted(answer.idle_threads, 'idle thread'))),
		flameGraph(answer[weight] ?? [], OF_SELECTION));
}
