// SPDX-License-Identifier: GPL-2.0-only
/** Starts the page that report --html writes. The answers that it needs are in the page. */

/**
 * @import { Child } from './dom.js'
 * @import { Section } from './report_contents.js'
 */
import { applyTheme, stateSwatches } from './colors.js';
import { byId, el, quiet } from './dom.js';
import { keepingFocus } from './focus.js';
import { counted } from './format.js';
import { contentsView, goToChosenSection, sectionView } from './report_contents.js';
import { failuresSection } from './report_failures.js';
import { requestsSection } from './report_requests.js';
import { keepTablesFitted } from './report_tables.js';
import { onUpdate, state } from './state.js';
import { flameView, setMainPath } from './view_flame.js';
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

const [status, summary, findings, flames, functions, heap, syscalls] =
	['status', 'summary', 'findings', 'flame', 'functions', 'heap', 'syscalls'].map(answer);

function flameSection() {
	const holder = el('div', {}, flameView(flames));
	let { weight } = state;

	onUpdate(() => {
		if (weight === state.weight)
			return;
		weight = state.weight;
		keepingFocus(holder, holder, [flameView(flames)]);
	});
	return [holder];
}

function pathSection() {
	if (!summary.path)
		return [quiet('No scheduling is recorded, so there is no path.')];
	return [el('h3', {}, pathTitle(summary.path)), el('div', { class: 'legend' }, ...stateSwatches()),
		pathView(summary.path)];
}

/**
 * In the order of the verb's text.
 * @returns {Section[]}
 */
function sections() {
	const requests = requestsSection(answer);
	const requestsLead = summary.service?.leads;
	/** @type {[string, string, Child[] | null][]} */
	const all = [
		['failed', 'What failed', findings && failuresSection(findings)],
		['requests', 'Requests', requestsLead ? requests : null],
		['path', 'Critical path', pathSection()],
		['requests', 'Requests', requestsLead ? null : requests],
		['flame', 'Flame graph', flameSection()],
		['threads', 'Threads', [summary.threads.length ? threadsView(summary) : quiet('None is recorded.')]],
		['functions', 'Functions', [functions ? functionsView(functions) : quiet(NO_FUNCTIONS)]],
		['heap', 'Leaks', [heap ? heapView(heap) : quiet(NO_HEAP)]],
		['syscalls', 'Failing syscalls', [syscalls ? failuresView(syscalls) : quiet(NO_SYSCALLS)]],
	];

	return all.flatMap(([key, title, content]) => (content ? [{ key, title, content }] : []));
}

function lossWarning() {
	return el('p', { class: 'warning', attributes: { id: 'losses' } },
		`${counted(status.lost, 'event')} could not be recorded; “wakeline info” says where.`);
}

function showReport() {
	const page = byId('report');

	setMainPath(summary.path?.flame ?? []);
	const shown = sections();

	document.title = `${status.title} · Wakeline report`;
	page.append(el('h1', {}, status.title), status.lost ? lossWarning() : '', summaryView(status, summary),
		contentsView(shown), ...shown.map(sectionView));
	keepTablesFitted(page);
	goToChosenSection();
	page.ariaBusy = 'false';
}

/** It is white, and nothing on it can be opened. */
function prepareForPaper() {
	const closed = [...document.querySelectorAll('details')].filter(({ open }) => !open);

	applyTheme('light');
	for (const details of closed)
		details.open = true;
	addEventListener('afterprint', () => {
		applyTheme(state.theme);
		for (const details of closed)
			details.open = false;
	}, { once: true });
}

applyTheme(state.theme);
addEventListener('beforeprint', prepareForPaper);
showReport();
