// SPDX-License-Identifier: GPL-2.0-only
/** Small charts, made of elements. */

import { el } from './dom.js';
import { duration, instant } from './format.js';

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

/**
 * @typedef {object} Series
 * @property {string} id
 * @property {string} title
 * @property {number[]} values
 * @property {number} start
 * @property {number} step the time that a value covers
 * @property {number} end which may come before that of the last step
 * @property {(value: number) => string} format
 */

/** @type {Record<string, number>} */
const CURSOR_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/**
 * An area chart with a time axis. It reads out the step under the pointer or the arrow keys.
 * @param {Series} series
 */
export function timeChart({ id, title, values, start, step, end, format }) {
	const length = Math.max(end - start, 1);
	const steps = length / (step || 1);
	const last = Math.min(values.length, Math.ceil(steps)) - 1;
	const time = (/** @type {number} */ ns) => instant(Math.min(ns, end), length / values.length);
	const summary = `up to ${format(Math.max(...values, 0))}`;
	const readout = el('div', { attributes: { id: `${id}-readout`, role: 'status' } }, summary);
	const cursor = el('div', { class: 'cursor', attributes: { hidden: '' } });
	const chart = areaChart(values);
	const plot = el('div', {
		class: 'plot', attributes: { id, tabindex: 0, role: 'group', 'aria-label': title },
	}, chart, cursor);
	let shown = last;

	/** @param {number} index */
	function show(index) {
		shown = Math.min(Math.max(index, 0), last);
		cursor.hidden = false;
		cursor.style.left = `${100 * shown / steps}%`;
		cursor.style.width = `${100 / steps}%`;
		readout.textContent = `${format(values[shown])} at ${time(start + (shown + 1) * step)}`;
	}

	function hide() {
		cursor.hidden = true;
		readout.textContent = summary;
	}

	/** @param {PointerEvent} event */
	function point({ clientX }) {
		const { left, width } = plot.getBoundingClientRect();

		show(Math.floor(steps * (clientX - left) / width));
	}

	chart.setAttribute('viewBox', `0 -0.03 ${steps} 1.06`);
	plot.addEventListener('pointerdown', point);
	plot.addEventListener('pointermove', point);
	plot.addEventListener('pointerleave', hide);
	plot.addEventListener('focus', () => show(shown));
	plot.addEventListener('blur', hide);
	plot.addEventListener('keydown', (event) => {
		if (!(event.key in CURSOR_STEPS) || event.altKey)
			return;
		show(shown + CURSOR_STEPS[event.key]);
		event.preventDefault();
		event.stopPropagation();
	});
	return el('div', { class: 'time-chart' }, el('div', { class: 'quiet' }, title), readout, plot,
		el('div', { class: 'axis', attributes: { id: `${id}-axis` } },
			...[0, 0.5, 1].map((part) => el('span', {}, time(start + part * length)))));
}
