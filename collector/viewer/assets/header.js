// SPDX-License-Identifier: GPL-2.0-only
/** The bar at the top, and the legend. */

import { messageOf } from './api.js';
import { applyTheme, isDark, stateSwatches, swatch } from './colors.js';
import { byId, el } from './dom.js';
import { count, counted, duration } from './format.js';
import { differ, onUpdate, state, update } from './state.js';
import { trace } from './trace.js';

const PROBLEM_SHOWN_MS = 15000;

let problemTimer = 0;
/** @type {unknown[]} */
let shownFrom = [];

/** @param {unknown} error */
export function showProblem(error) {
	byId('problem').textContent = messageOf(error);
	clearTimeout(problemTimer);
	problemTimer = setTimeout(() => byId('problem').replaceChildren(), PROBLEM_SHOWN_MS);
}

function showLegend() {
	byId('legend').replaceChildren(
		...stateSwatches(),
		swatch('syscall'),
		swatch('failed', 'failed syscall'),
		swatch('outside', 'CPU outside the recording'),
		el('span', {}, el('span', { class: 'swatch lost' }), 'events lost'));
}

function refresh() {
	const { title, loaded, progress, start_ns: start, end_ns: end, events, lost, complete,
		missed_switches: missed } = trace.overview;
	const bar = /** @type {HTMLProgressElement} */ (byId('progress'));
	const filter = /** @type {HTMLInputElement} */ (byId('filter'));

	applyTheme(state.theme);

	const from = [trace.overview, isDark(), state.filter];

	if (!differ(shownFrom, from))
		return;
	shownFrom = from;
	document.title = `${title} · Wakeline`;
	byId('title').textContent = byId('title').title = title;
	byId('facts').replaceChildren(`${duration(end - start)} · ${counted(events, 'event')} · `,
		el('span', { class: lost || !complete ? 'warning' : '' },
			`${count(lost)} lost`, missed > 0 && ` · switches missed: ${count(missed)}`,
			!complete && ' · incomplete'));
	byId('theme').textContent = isDark() ? 'Light' : 'Dark';
	bar.hidden = loaded;
	if (progress)
		bar.value = progress;
	if (filter.value !== state.filter)
		filter.value = state.filter;
}

export function startHeader() {
	const filter = /** @type {HTMLInputElement} */ (byId('filter'));

	applyTheme(state.theme);
	showLegend();
	onUpdate(refresh);
	matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => update());
	filter.addEventListener('input', () => update({ filter: filter.value }));
	byId('fit').addEventListener('click', () => update({ view: null }));
	byId('theme').addEventListener('click', () => update({ theme: isDark() ? 'light' : 'dark' }));
}
