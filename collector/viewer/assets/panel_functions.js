// SPDX-License-Identifier: GPL-2.0-only
/** The Functions tab: from a function to its histogram, its calls and one of them. */

/**
 * @import { Call, CallsAnswer, FunctionsAnswer } from '../answers_tables.js'
 * @import { Asker, Panel } from './panels.js'
 */
import { byId, el, quiet } from './dom.js';
import { shortName } from './format.js';
import { scope } from './selection.js';
import { state, update } from './state.js';
import { sortKey } from './table.js';
import { reveal } from './timeline.js';
import { trace } from './trace.js';
import { callsView, samplesView } from './view_function.js';
import { NO_FUNCTIONS, functionSearch, functionTables } from './view_functions.js';
import { viewAround } from './viewport.js';

const search = functionSearch((funcSearch) => update({ funcSearch }));
const toSampled = el('button', {
	attributes: { id: 'to-sampled' },
	click: () => document.getElementById('sampled-heading')?.scrollIntoView(),
}, 'Go to the sampled ones');
const onlySampled = el('span', { class: 'quiet' }, NO_FUNCTIONS);
const tools = el('div', { class: 'tools' }, search.input, toSampled, onlySampled);

/** With more timed functions than this, the sampled ones under them are out of sight. */
const ROWS_IN_SIGHT = 6;

/* For tables.css. Container units will not do: Chromium makes them 0 for a flexible height. */
new ResizeObserver(([{ contentRect }]) =>
	byId('panel').style.setProperty('--panel-height', `${contentRect.height}px`)).observe(byId('panel'));

/** @param {Call} call */
function showCall({ thread, row, start_ns: start, end_ns: end }) {
	const middle = Math.floor((start + end) / 2);

	update({ lane: `calls.${thread}.${row}`, at: [middle, middle], view: viewAround(start, end, 0.25) });
	reveal(thread);
}

/** @param {string} func "" for none */
function choose(func) {
	update({ func, bucket: null });
}

function close() {
	const row = document.querySelector('.functions tr[aria-selected="true"]');

	(row instanceof HTMLElement ? row : search.input).focus();
	choose('');
}

/** @param {FunctionsAnswer} answer */
function isPartial({ functions, nr_functions: total, sampled }) {
	return functions.length < total || Boolean(sampled && sampled.functions.length < sampled.nr_functions);
}

/**
 * @param {Asker} ask
 * @param {FunctionsAnswer} answer
 */
async function chosenView(ask, { timed, functions, sampled }) {
	const { func: name, bucket } = state;
	/** @type {CallsAnswer | null} */
	const calls = timed ? await ask('calls', { ...scope(), name, bucket }) : null;
	const namesakes = functions.filter((it) => it.name === name).length;
	const content = [
		...calls && (calls.histogram.count || calls.nr_earlier) ?
			callsView(calls, { bucket, showCall, chooseBucket: (it) => update({ bucket: it }) }) : [],
		...sampled?.functions.filter((it) => it.name === name).flatMap(samplesView) ?? [],
	];

	return el('div', { class: 'chosen-function', attributes: { id: 'chosen-function' } },
		el('div', { class: 'title' },
			shortName(name) === name ? el('h3', { attributes: { title: name } }, name) :
				el('details', {},
					el('summary', { attributes: { id: 'function-name' } }, shortName(name)), name),
			el('button', { attributes: { id: 'close-function' }, click: close }, 'Close')),
		namesakes > 1 && quiet(`${namesakes} functions have this name, and are taken together.`),
		...content.length ? content : [quiet('It is not among the functions listed here.')]);
}

/** @param {Asker} ask */
async function make(ask) {
	const { groups } = trace.overview;

	if (!groups.call && !groups.probe && !groups.stack)
		return [quiet(NO_FUNCTIONS)];
	search.follow(state.funcSearch);
	/** @type {FunctionsAnswer} */
	const first = await ask('functions', scope());

	if (!first.timed && !first.sampled)
		return [quiet(NO_FUNCTIONS)];
	/* If that has every row, the page can search and sort them with no other pass over the trace. */
	const needsServer = isPartial(first);
	/** @type {FunctionsAnswer} */
	const answer = needsServer ? await ask('functions', {
		...scope(), search: state.funcSearch || null,
		sort: sortKey('functions'), sampled_sort: sortKey('sampled'),
	}) : first;
	const chosen = state.func && await chosenView(ask, answer);

	onlySampled.hidden = answer.timed;
	toSampled.hidden = !answer.sampled?.samples || answer.functions.length <= ROWS_IN_SIGHT;
	return [tools, el('div', { class: 'functions' },
		el('div', {}, ...functionTables(answer, state.funcSearch, {
			click: ({ name }) => choose(name === state.func ? '' : name),
			selected: ({ name }) => name === state.func,
			resort: needsServer ? () => update() : undefined,
		})),
		chosen)];
}

/** @type {Panel} */
export const functionsPanel = {
	title: 'Functions',
	uses: () => [
		state.span, state.thread, state.func, state.bucket, state.funcSearch,
		sortKey('functions'), sortKey('sampled'),
	],
	make,
};
