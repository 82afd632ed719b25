// SPDX-License-Identifier: GPL-2.0-only
/** The tables of functions: those whose calls were timed, and those that samples found. */

/**
 * @import { FunctionRow, FunctionsAnswer, Sampled, SampledRow } from '../answers_tables.js'
 * @import { Child } from './dom.js'
 * @import { Column } from './table.js'
 */
import { stackedBar } from './charts.js';
import { el, present, quiet } from './dom.js';
import { baseName, count, counted, duration, percent, shortName } from './format.js';
import { searchBox } from './search_box.js';
import { leftOut, table } from './table.js';

export const NO_FUNCTIONS = 'No function calls are timed. Record with -F or --instrumented for those.';

/**
 * @typedef {object} FunctionsOptions
 * @property {(row: {name: string}) => void} [click]
 * @property {(row: {name: string}) => boolean} [selected]
 * @property {() => void} [resort] as for table(), if the server sorts and searches
 */

/** @param {string} name */
export function functionName(name) {
	return el('span', { attributes: { title: name } }, shortName(name));
}

/**
 * The binary or, for code that is in none, the source file.
 * @param {SampledRow} row
 */
export function homeOf({ kernel, binary, file }) {
	return kernel ? 'kernel' : baseName(binary ?? file ?? '');
}

/** @param {FunctionRow} row */
function isUnscheduled({ unknown_ns: unknown, wall_ns: wall }) {
	return unknown > 0 && unknown === wall;
}

/**
 * @param {FunctionRow[]} functions
 * @returns {Column<FunctionRow>[]}
 */
function timedColumns(functions) {
	const time = { format: duration };
	const state = { ...time, unknown: isUnscheduled };
	/** @type {Column<FunctionRow>[]} */
	const states = [
		{ title: 'self CPU', key: 'self-cpu', value: (it) => it.self_cpu_ns, ...state, minor: true },
		{ title: 'runnable', key: 'runnable', value: (it) => it.runnable_ns, ...state, minor: true },
		{ title: 'blocked', key: 'blocked', value: (it) => it.blocked_ns, ...state, minor: true },
		{ title: 'its time', cell: (it) => stackedBar(it.cpu_ns, it) },
	];

	return [
		{
			title: 'function', key: 'name', clips: true,
			cell: (it) => el('span', {}, functionName(it.name),
				it.truncated && el('span', { class: 'warning' }, ' (truncated)')),
		},
		{ title: 'calls', key: 'calls', value: (it) => it.calls, format: count },
		{ title: 'wall', key: 'wall', value: (it) => it.wall_ns, ...time },
		{ title: 'CPU', key: 'cpu', value: (it) => it.cpu_ns, ...state },
		...functions.every(isUnscheduled) ? [] : states,
		{ title: 'median', key: 'p50', value: (it) => it.p50_ns, ...time },
		{ title: 'p99', key: 'p99', value: (it) => it.p99_ns, ...time, minor: true },
		{ title: 'max', key: 'max', value: (it) => it.max_ns, ...time },
	];
}

/**
 * @param {Sampled} sampled
 * @returns {Column<SampledRow>[]}
 */
function sampledColumns({ cpu_ns: whole }) {
	const format = (/** @type {number} */ ns) =>
		`${duration(ns)} ${percent(ns, whole).padStart(4, '\u2007')}`;

	return [
		{ title: 'function', key: 'name', clips: true, cell: (it) => functionName(it.name) },
		{ title: 'self', key: 'self', value: (it) => it.self_ns, format },
		{ title: 'total', key: 'total', value: (it) => it.total_ns, format },
		{ title: 'self samples', key: 'self-samples', value: (it) => it.self_samples, format: count },
		{ title: 'total samples', key: 'samples', value: (it) => it.samples, format: count, minor: true },
		{ title: 'in', cell: homeOf, minor: true },
	];
}

/** @param {Sampled} sampled */
function sampledHeading({ cpu_ns: cpu, kernel_ns: kernel, samples, ...sampled }) {
	return [
		el('h3', { attributes: { id: 'sampled-heading' } }, `Sampled: ${duration(cpu)} on a CPU, ` +
			`${percent(kernel, cpu)} of it in the kernel, by ${counted(samples, 'sample')}`),
		sampled.too_few && el('p', { class: 'warning' }, 'These are too few samples to tell shares.'),
		sampled.truncated_samples >= samples / 100 && quiet(`${count(sampled.truncated_samples)} of the ` +
			'stacks do not reach their thread’s start, so callers’ totals are short.'),
	];
}

/**
 * As the server does in api_functions.c.
 * @template {{name: string}} Row
 * @param {Row[]} rows
 * @param {string} search
 */
function matching(rows, search) {
	const words = search.toLowerCase().split(' ');

	return rows.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)));
}

/**
 * @template {{name: string}} Row
 * @param {{id: string, verb: string, columns: Column<Row>[]}} kind
 * @param {{functions: Row[], nr_functions: number}} listed
 * @param {string} search
 * @param {FunctionsOptions} options
 */
function searchedTable({ id, verb, columns }, { functions, nr_functions: total }, search, options) {
	const found = matching(functions, search);
	const isPartial = functions.length < total;

	return el('div', { class: 'scrolls' },
		search && isPartial && !options.resort && el('p', { class: 'warning' },
			`Only the first ${count(functions.length)} functions are searched.`),
		found.length ? table(id, columns, found, options) : quiet('No function matches.'),
		leftOut(functions.length, total, verb));
}

/**
 * @param {FunctionsAnswer} answer
 * @param {string} search
 * @param {FunctionsOptions} [options]
 * @returns {Child[]}
 */
export function functionTables(answer, search, options = {}) {
	const { timed, sampled, functions } = answer;

	if (!timed && !sampled)
		return [quiet(NO_FUNCTIONS)];
	return [
		timed && sampled && el('h3', {}, 'Timed calls'),
		timed && (functions.length || search ?
			searchedTable({ id: 'functions', verb: 'funcs', columns: timedColumns(functions) },
				answer, search, options) :
			quiet('There are no calls here.')),
		...sampled?.samples ? [
			...sampledHeading(sampled),
			searchedTable({ id: 'sampled', verb: 'profile', columns: sampledColumns(sampled) },
				sampled, search, options),
		] : [sampled && quiet('There are no samples here.')],
	];
}

/** @param {(text: string) => void} search */
export function functionSearch(search) {
	return searchBox({
		id: 'function-search', label: 'Search the functions', placeholder: 'Search the functions', search,
	});
}

/**
 * The tables with a search of their own, for a page that has no server to ask.
 * @param {FunctionsAnswer} answer
 * @param {FunctionsOptions} [options]
 */
export function functionsView(answer, options) {
	const tables = el('div', {}, ...functionTables(answer, '', options));
	const { input } = functionSearch((text) =>
		tables.replaceChildren(...present(functionTables(answer, text, options))));

	return el('div', { class: 'wide' },
		tables.querySelector('table') && el('div', { class: 'tools unprinted' }, input), tables);
}
