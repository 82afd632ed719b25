// SPDX-License-Identifier: GPL-2.0-only
/** The flame graphs that a page can have: the critical path's, and the choice among the others. */

/**
 * @import { FlameAnswer, FlameBox } from '../answers_flame.js'
 * @import { Place } from './flame_graph.js'
 */
import { el, quiet } from './dom.js';
import { FlameGraph } from './flame_graph.js';
import { counted, duration } from './format.js';
import { state, update } from './state.js';

const WEIGHTS = /** @type {const} */ ([
	{ name: 'wall', label: 'Wall' },
	{ name: 'cpu', label: 'CPU' },
	{ name: 'off_cpu', label: 'Off-CPU' },
	{ name: 'sampled', label: 'Sampled CPU', optional: true },
	{ name: 'idle', label: 'Idle threads', optional: true },
]);

/** @type {FlameBox[] | null} */
let mainPath = null;

/**
 * @param {string} id
 * @param {'flameZoom' | 'pathZoom'} zoomKey
 * @param {'flameSearch' | 'pathSearch'} searchKey
 * @returns {Place}
 */
function keptInUrl(id, zoomKey, searchKey) {
	return {
		id,
		chosen: () => ({ zoom: state[zoomKey], text: state[searchKey] }),
		choose: ({ zoom = state[zoomKey], text = state[searchKey] }) =>
			update({ [zoomKey]: zoom, [searchKey]: text }),
	};
}

/**
 * @param {string} id
 * @returns {Place}
 */
function keptForNow(id) {
	const chosen = { zoom: '', text: '' };

	return {
		id,
		chosen: () => chosen,
		choose(changes) {
			Object.assign(chosen, changes);
			update();
		},
	};
}

/**
 * @param {Place} place
 * @param {FlameBox[]} boxes
 */
function graphIn(place, boxes) {
	return boxes.length ? new FlameGraph(boxes, place).element : quiet('There is no such time to show.');
}

/**
 * For a page that can show a second path beside this one, which alone is then in the URL.
 * @param {FlameBox[]} boxes
 */
export function setMainPath(boxes) {
	mainPath = boxes;
}

/** @param {FlameBox[]} boxes of a critical path */
export function flameGraph(boxes) {
	return graphIn(mainPath && boxes !== mainPath ? keptForNow('second-flame') :
		keptInUrl('path-flame', 'pathZoom', 'pathSearch'), boxes);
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
		graphIn(keptInUrl('flame', 'flameZoom', 'flameSearch'), answer[weight] ?? []));
}
