// SPDX-License-Identifier: GPL-2.0-only
/** Starts the page that report --html writes. The answers that it needs are in the page. */

/** @import { Child } from './dom.js' */
import { applyTheme, stateSwatches } from './colors.js';
import { byId, el, quiet } from './dom.js';
import { flameView } from './view_flame.js';
import { NO_FUNCTIONS, functionsView } from './view_functions.js';
import { NO_HEAP, heapView } from './view_heap.js';
import { pathTitle, pathView } from './view_path.js';
import { NO_SYSCALLS, failuresView } from './view_syscalls.js';
import { summaryView, threadsView } from './view_threads.js';

/**
 * @param {string} name
 * @returns {any} null if the trace has no events of its kind
 */
function answer(name) {
	return JSON.parse(document.getElementById(`answer-${name}`)?.textContent ?? 'null');
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
function section(title, ...content) {
	return el('section', {}, el('h2', {}, title), ...content);
}

/**
 * @param {string} weight
 * @returns {HTMLElement}
 */
function flame(weight) {
	const view = flameView(answer('flame'), weight, (other) => view.replaceWith(flame(other)));

	return view;
}

const [status, summary, functions, heap, syscalls] =
	['status', 'summary', 'functions', 'heap', 'syscalls'].map(answer);

applyTheme('');
document.title = `${status.title} · Wakeline report`;
byId('report').append(
	el('h1', {}, status.title),
	summaryView(status, summary),
	el('div', { class: 'legend' }, ...stateSwatches()),
	section('Critical path', ...summary.path ?
		[el('h3', {}, pathTitle(summary.path)), pathView(summary.path)] :
		[quiet('No scheduling is recorded, so there is no path.')]),
	section('Flame graph', flame('wall')),
	section('Functions', functions?.functions.length ? functionsView(functions) : quiet(NO_FUNCTIONS)),
	section('Leaks', heap ? heapView(heap) : quiet(NO_HEAP)),
	section('Failing syscalls', syscalls ? failuresView(syscalls) : quiet(NO_SYSCALLS)),
	section('Threads', summary.threads.length ? threadsView(summary) : quiet('None is recorded.')));
byId('report').ariaBusy = 'false';
