// SPDX-License-Identifier: GPL-2.0-only
/** The drawer under the timeline: its tabs, the selection's chips, and the panel that is open. */

import { askOnce, messageOf, question } from './api.js';
import { button, byId, el, present, quiet } from './dom.js';
import { duration, threadName } from './format.js';
import { PANELS } from './panels.js';
import { followSelection } from './selection.js';
import { differ, onUpdate, state, update } from './state.js';
import { trace } from './trace.js';

const panel = byId('panel');

/** @type {unknown[]} */
let panelFrom = [];
/** @type {unknown[]} */
let barFrom = [];
let making = new AbortController();

function openTab() {
	return Object.hasOwn(PANELS, state.tab) ? state.tab : 'selection';
}

function showBar() {
	const thread = state.thread === null ? undefined : trace.threads.get(state.thread);
	const from = [openTab(), state.span, thread];

	if (!differ(barFrom, from))
		return;
	barFrom = from;
	for (const tab of byId('tabs').children)
		tab.ariaSelected = String(tab.id === `tab-${openTab()}`);
	byId('scope').replaceChildren(...present([
		el('span', { class: 'quiet' }, thread || state.span ? 'Selected:' : 'The whole trace'),
		thread && button(`${threadName(thread)} ×`, () => update({ thread: null })),
		state.span && button(`${duration(state.span[1] - state.span[0])} ×`, () => update({ span: null })),
	]));
}

/** @param {AbortSignal} signal */
async function makeContent(signal) {
	if (!trace.overview.loaded)
		return [quiet('Reading the trace…')];
	try {
		return await PANELS[openTab()].make((name, args) => askOnce(question(name, args), signal));
	} catch (error) {
		return [el('p', { class: 'warning' }, messageOf(error))];
	}
}

async function showPanel() {
	const from = [openTab(), trace.overview.loaded, ...PANELS[openTab()].uses()];
	const isNewTab = from[0] !== panelFrom[0];

	if (!differ(panelFrom, from))
		return;
	panelFrom = from;
	making.abort();
	making = new AbortController();
	panel.ariaBusy = 'true';
	const { signal } = making;
	const content = await makeContent(signal);
	const focused = document.activeElement?.id;

	if (signal.aborted)
		return;
	panel.replaceChildren(...present(content));
	panel.ariaBusy = String(!trace.overview.loaded);
	if (isNewTab)
		panel.scrollTop = 0;
	if (focused)
		document.getElementById(focused)?.focus();
}

function makeResizable() {
	const grip = byId('grip');

	grip.addEventListener('pointerdown', (event) => grip.setPointerCapture(event.pointerId));
	grip.addEventListener('pointermove', (event) => {
		const height = Math.min(Math.max(innerHeight - event.clientY, 36), innerHeight - 150);

		if (grip.hasPointerCapture(event.pointerId))
			byId('drawer').style.height = `${height}px`;
	});
}

export function startDrawer() {
	byId('tabs').replaceChildren(...Object.entries(PANELS).map(([tab, { title }]) => el('button', {
		attributes: { id: `tab-${tab}`, role: 'tab' }, click: () => update({ tab }),
	}, title)));
	byId('follow').addEventListener('click', followSelection);
	makeResizable();
	onUpdate(showBar);
	onUpdate(showPanel);
}
