// SPDX-License-Identifier: GPL-2.0-only
/** The drawer under the timeline: its tabs, the selection's chips, and the panel that is open. */

import { askOnce, messageOf, question } from './api.js';
import { button, byId, el, present, quiet } from './dom.js';
import { duration } from './format.js';
import { keepingFocus } from './focus.js';
import { PANELS } from './panels.js';
import { followSelection, threadToFollow } from './selection.js';
import { differ, onUpdate, state, update } from './state.js';
import { actorName, trace } from './trace.js';

const RESIZE_STEP = 60;

const panel = byId('panel');

/** @type {unknown[]} */
let panelFrom = [];
/** @type {unknown[]} */
let barFrom = [];
let making = new AbortController();

function openTab() {
	return Object.hasOwn(PANELS, state.tab) ? state.tab : 'selection';
}

/** @param {number | null} index */
function threadOf(index) {
	return index === null ? undefined : trace.threads.get(index);
}

function showBar() {
	const thread = threadOf(state.thread);
	const followed = threadOf(threadToFollow());
	const from = [openTab(), state.span, thread, followed];

	if (!differ(barFrom, from))
		return;
	barFrom = from;
	for (const tab of byId('tabs').children)
		tab.ariaSelected = String(tab.id === `tab-${openTab()}`);
	byId('follow').textContent = followed ? `Follow ${actorName(followed)}` : 'Follow';
	keepingFocus(byId('scope'), byId('follow'), present([
		el('span', { class: 'quiet' }, thread || state.span ? 'Selected:' : 'The whole trace'),
		thread && button(`${actorName(thread)} ×`, () => update({ thread: null })),
		state.span && button(`${duration(state.span[1] - state.span[0])} ×`, () => update({ span: null })),
	]));
}

class NotByGoroutine extends Error {}

/** @param {AbortSignal} signal */
async function makeContent(signal) {
	if (!trace.overview.loaded)
		return [quiet('Reading the trace…')];
	try {
		return await PANELS[openTab()].make(async (name, args) => {
			if (typeof args?.thread === 'number' && threadOf(args.thread)?.goroutine)
				throw new NotByGoroutine();
			return askOnce(question(name, args), signal);
		});
	} catch (error) {
		if (error instanceof NotByGoroutine)
			return [quiet('This tab counts by thread. Follow shows where a goroutine’s time went.')];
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

	if (signal.aborted)
		return;
	keepingFocus(panel, panel, present(content));
	panel.ariaBusy = String(!trace.overview.loaded);
	if (isNewTab)
		panel.scrollTop = 0;
}

/** @param {number} height */
function resize(height) {
	byId('drawer').style.setProperty('--height', `${Math.min(Math.max(height, 36), innerHeight - 180)}px`);
}

function makeResizable() {
	const grip = byId('grip');

	grip.addEventListener('pointerdown', (event) => grip.setPointerCapture(event.pointerId));
	grip.addEventListener('pointermove', (event) => {
		if (grip.hasPointerCapture(event.pointerId))
			resize(innerHeight - event.clientY);
	});
	grip.addEventListener('keydown', ({ key }) => {
		if (key === 'ArrowUp' || key === 'ArrowDown')
			resize(byId('drawer').offsetHeight + (key === 'ArrowUp' ? RESIZE_STEP : -RESIZE_STEP));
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
