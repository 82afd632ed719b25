// SPDX-License-Identifier: GPL-2.0-only
/** Small charts, made of elements. */

import { el } from './dom.js';
import { duration } from './format.js';

const SVG = 'http://www.w3.org/2000/svg';

/**
 * One bar, divided among states.
 * @param {Record<string, number>} times
 */
export function statesBar(times) {
	const parts = Object.entries(times).filter(([, ns]) => ns > 0);

	return el('div', { class: 'stacked' }, ...parts.map(([name, ns]) => el('span', {
		attributes: { title: `${name}: ${duration(ns)}` },
		style: { flex: `${ns} 1 0`, background: `var(--${name})` },
	})));
}

/**
 * The same for a row of the verbs threads and funcs, which divide blocked time further.
 * @param {number} running
 * @param {{runnable_ns: number, unknown_ns: number, blocked_by: Record<string, number>}} row
 */
export function stackedBar(running, { runnable_ns: runnable, unknown_ns: unknown, blocked_by: by }) {
	const { thread = 0, suspended = 0, ...waits } = by;

	return statesBar({ running, runnable, ...waits, blocked: thread + suspended, unknown });
}

/**
 * Values over equal steps of time, from 0 to the largest.
 * @param {number[]} values
 */
export function areaChart(values) {
	const chart = document.createElementNS(SVG, 'svg');
	const area = document.createElementNS(SVG, 'polygon');
	const top = Math.max(...values, 1);
	const steps = values.map((value, step) => {
		const y = 1 - value / top;

		return `${step},${y} ${step + 1},${y}`;
	});

	area.setAttribute('points', `0,1 ${steps.join(' ')} ${values.length},1`);
	chart.setAttribute('class', 'chart');
	chart.setAttribute('viewBox', `0 -0.03 ${values.length} 1.06`);
	chart.setAttribute('preserveAspectRatio', 'none');
	chart.append(area);
	return chart;
}
