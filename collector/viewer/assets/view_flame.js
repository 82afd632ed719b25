// SPDX-License-Identifier: GPL-2.0-only
/** The flame graph, with its root at the top. A click on a box widens it to the whole. */

/** @import { FlameAnswer, FlameBox } from '../answers_flame.js' */
import { STATES, colorOfName, inkOn, themed } from './colors.js';
import { button, el, quiet } from './dom.js';
import { duration, percent } from './format.js';

const WEIGHTS = { wall: 'Wall', cpu: 'CPU', off_cpu: 'Off-CPU' };
/** As in the server's enum flame_kind. */
const KINDS = ['root', 'thread', 'function', 'syscall', 'wait', 'kernel'];
const ROW_HEIGHT = 19;
const NARROWEST = 1 / 2000;

/**
 * @param {FlameBox} box
 * @returns {Partial<CSSStyleDeclaration>}
 */
function colorsOf({ kind, name }) {
	if (KINDS[kind] === 'function')
		return { background: colorOfName(name, 'var(--call-lightness)') };
	if (KINDS[kind] !== 'wait')
		return { background: ['syscall', 'kernel'].includes(KINDS[kind]) ? 'var(--syscall)' : 'var(--line)' };
	const state = STATES.find((it) => name === `[${it}]`) ?? 'blocked';

	return { background: `var(--${state})`, color: inkOn(themed(state)) };
}

/**
 * @param {FlameBox[]} boxes
 * @param {FlameBox} focus
 * @returns {HTMLElement}
 */
function graph(boxes, focus) {
	const end = focus.offset + focus.total;
	const shown = boxes.filter(({ offset, total }) =>
		offset < end && offset + total > focus.offset && total >= focus.total * NARROWEST);
	const rows = 1 + shown.reduce((deepest, { depth }) => Math.max(deepest, depth), 0);
	const element = el('div', { class: 'flame', style: { height: `${rows * ROW_HEIGHT}px` } },
		...shown.map((box) => el('div', {
			attributes: {
				'data-name': box.name, 'data-value': box.total,
				title: `${box.name}\n${duration(box.total)}, ${percent(box.total, boxes[0].total)}` +
					`\nin itself ${duration(box.self)}`,
			},
			style: {
				top: `${box.depth * ROW_HEIGHT}px`,
				left: `${100 * Math.max(box.offset - focus.offset, 0) / focus.total}%`,
				width: `${100 * Math.min(box.total / focus.total, 1)}%`,
				opacity: box.depth < focus.depth ? '0.55' : '',
				...colorsOf(box),
			},
			click: () => element.replaceWith(graph(boxes, box)),
		}, box.total > focus.total / 60 && `${box.name}  ${duration(box.total)}`)));

	return element;
}

/** @param {FlameBox[]} boxes */
export function flameGraph(boxes) {
	return boxes.length ? graph(boxes, boxes[0]) : quiet('There is no such time to show.');
}

/**
 * @param {FlameAnswer} answer
 * @param {string} weight
 * @param {(weight: string) => void} choose
 */
export function flameView(answer, weight, choose) {
	const boxes = Object.hasOwn(answer, weight) ? answer[weight] : [];

	return el('div', {},
		el('div', { class: 'tools' }, ...Object.entries(WEIGHTS).map(([name, label]) =>
			button(label, () => choose(name), name === weight))),
		flameGraph(boxes));
}
