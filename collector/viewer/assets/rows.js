// SPDX-License-Identifier: GPL-2.0-only
/** Lays the timeline's rows out: the machines, then their processes as a tree. */

/**
 * @import { State } from './state.js'
 * @import { Process, Thread } from '../answers.js'
 */
import { count } from './format.js';
import { state } from './state.js';
import { actorName, trace } from './trace.js';

/**
 * @typedef {object} Row
 * @property {string} kind "heading", "gap", or the kind of its lane
 * @property {string} id its lane or its key; "" for a gap
 * @property {string} lane "" if it has none
 * @property {number} y
 * @property {number} height
 * @property {number} indent
 * @property {string} [name]
 * @property {string} [file] that a process compiled or made
 * @property {string} [note]
 * @property {boolean} [minor]
 * @property {number} [thread]
 * @property {string} [key] by which it opens and closes
 * @property {boolean} [open]
 * @property {string[]} [parts] the names of a graph's values
 * @property {number} [top] the value that fills a graph, if that is fixed
 */

/** @type {Record<string, number>} */
const HEIGHTS = {
	heading: 21, gap: 5, calls: 17, states: 17, syscalls: 15, cpu: 17, irq: 7,
	load: 34, meter: 28, heap: 26,
};
/** Beyond these, rows start closed. */
const MOST_CPUS_OPEN = 8;
const MOST_CALL_ROWS_OPEN = 12;
const MOST_GOROUTINES_OPEN = 16;

class Layout {
	/** @type {Row[]} */
	rows = [];
	height = 0;
	toggled = new Set(state.toggled.split(','));

	/** @param {boolean} unfolds what is closed gets its rows too */
	constructor(unfolds) {
		this.unfolds = unfolds;
	}

	/**
	 * @param {string} lane or "heading" or "gap"
	 * @param {Partial<Row>} [more]
	 */
	add(lane, more = {}) {
		const kind = lane.split('.')[0];

		this.rows.push({
			kind, lane: kind === lane ? '' : lane, y: this.height, height: HEIGHTS[kind],
			id: kind === lane ? more.key ?? '' : lane, indent: 0, ...more,
		});
		this.height += HEIGHTS[kind];
	}

	/**
	 * @param {string} key
	 * @param {boolean} byDefault
	 */
	isOpen(key, byDefault) {
		return this.toggled.has(key) !== byDefault;
	}

	/**
	 * @param {string} key
	 * @param {boolean} byDefault
	 * @param {Partial<Row>} more
	 */
	heading(key, byDefault, more) {
		const open = this.isOpen(key, byDefault);

		this.add('heading', { key, open, ...more });
		return open || this.unfolds;
	}
}

/** @param {number} host */
function hostName(host) {
	return trace.overview.hosts[host]?.name ?? `host ${host}`;
}

/** @param {number} host */
function onHost(host) {
	return trace.overview.hosts.length > 1 ? ` on ${hostName(host)}` : '';
}

/**
 * @param {Layout} layout
 * @param {number} host
 */
function addMachine(layout, host) {
	const { hosts, meters, groups } = trace.overview;
	const { cpus } = hosts[host];

	if (!groups.sched && !meters.length)
		return;
	if (!layout.heading(`m${host}`, true, { name: `Machine${onHost(host)}` }))
		return;
	if (cpus) {
		const key = `c${host}`;
		const open = layout.isOpen(key, cpus <= MOST_CPUS_OPEN && state.follow === null);

		layout.add(`load.${host}`, {
			name: 'CPU use', indent: 1, key, open, top: cpus * 1e9,
			parts: ['recorded threads', 'other threads'],
		});
		for (let cpu = 0; open && cpu < cpus; cpu++) {
			layout.add(`cpu.${host}.${cpu}`, { name: `CPU ${cpu}`, indent: 2 });
			if (groups.irq)
				layout.add(`irq.${host}.${cpu}`);
		}
	}
	meters.forEach((meter, index) => {
		if (meter.host === host)
			layout.add(`meter.${index}`, {
				name: meter.name, note: meter.is_disk ? 'disk' : 'network', indent: 1,
				parts: meter.is_disk ? ['read', 'written'] : ['received', 'sent'],
			});
	});
	layout.add('gap');
}

/**
 * @param {Layout} layout
 * @param {Thread} thread
 * @param {number} indent
 */
function addThread(layout, thread, indent) {
	const { index, rows } = thread;
	const open = layout.isOpen(`t${index}`, true);
	const deep = layout.isOpen(`d${index}`, false);
	const inner = { thread: index, indent: indent + 1, minor: true };
	const first = layout.rows.length;

	for (let row = 0; open && row < rows && (deep || row < MOST_CALL_ROWS_OPEN); row++)
		layout.add(`calls.${index}.${row}`, row === MOST_CALL_ROWS_OPEN - 1 && rows > row + 1 ? {
			...inner, name: `${count(rows - row - 1)} deeper`, key: `d${index}`, open: deep,
		} : inner);
	layout.add(`states.${index}`, { ...inner, name: 'state' });
	if (open && thread.syscalls)
		layout.add(`syscalls.${index}`, { ...inner, name: 'syscalls' });
	if (open && thread.heap)
		layout.add(`heap.${index}`, { ...inner, name: 'heap', parts: ['live'] });
	Object.assign(layout.rows[first], {
		name: actorName(thread), minor: false, indent, open,
		key: rows || thread.syscalls || thread.heap ? `t${index}` : undefined,
	});
	layout.add('gap');
}

/**
 * @param {Layout} layout
 * @param {Process} process
 * @param {Thread[]} goroutines
 * @param {number} indent
 */
function addGoroutines(layout, process, goroutines, indent) {
	const open = isNarrowed() || goroutines.length <= MOST_GOROUTINES_OPEN;
	const heading = { name: 'Goroutines', note: count(goroutines.length), indent };

	if (goroutines.length && layout.heading(foldKey(`g${process.index}`), open, heading))
		for (const goroutine of goroutines)
			addThread(layout, goroutine, indent + 1);
}

/**
 * @template Item
 * @param {Map<number, Item[]>} lists
 * @param {number} key
 * @param {Item} item
 */
function append(lists, key, item) {
	if (!lists.get(key)?.push(item))
		lists.set(key, [item]);
}

/**
 * Each process under its parent; those with none under -1. Branches that hold calls come first.
 * @param {Process[]} processes in the order of their indexes
 * @param {Set<number>} withCalls gains their ancestors
 */
function childrenOf(processes, withCalls) {
	/** @type {Map<number, Process[]>} */
	const children = new Map();
	const shown = new Set(processes.map((process) => process.index));
	const byPid = new Map(processes.map(({ host, pid, index }) => [`${host}.${pid}`, index]));

	for (const process of [...processes].reverse()) {
		const found = shown.has(process.parent) ? process.parent :
			byPid.get(`${process.host}.${process.parent_pid}`) ?? -1;
		// Reused ids could make a cycle, but not if parents come first.
		const parent = found < process.index ? found : -1;

		append(children, parent, process);
		if (withCalls.has(process.index))
			withCalls.add(parent);
	}
	for (const siblings of children.values())
		siblings.sort((a, b) =>
			Number(withCalls.has(b.index)) - Number(withCalls.has(a.index)) || a.index - b.index);
	return children;
}

/**
 * The thread that gives each process its name, whether or not that thread is shown.
 * @param {Thread[]} threads
 */
function leadersOf(threads) {
	const pids = new Map(trace.overview.processes.map(({ index, pid }) => [index, pid]));
	/** @type {Map<number, Thread>} */
	const leaders = new Map();

	for (const thread of threads)
		if (!leaders.has(thread.process) || (!thread.goroutine && thread.tid === pids.get(thread.process)))
			leaders.set(thread.process, thread);
	return leaders;
}

/**
 * @param {Layout} layout
 * @param {Thread[]} threads
 */
function addProcesses(layout, threads) {
	/** @type {Map<number, Thread[]>} */
	const members = new Map();
	const leaders = leadersOf(trace.overview.threads);

	for (const thread of threads)
		append(members, thread.process, thread);
	const children = childrenOf(trace.overview.processes.filter(({ index }) => members.has(index)),
		new Set(threads.filter(({ rows }) => rows).map(({ process }) => process)));
	/** @type {(parent: number, indent: number) => {process: Process, indent: number}[]} */
	const below = (parent, indent) =>
		(children.get(parent) ?? []).map((process) => ({ process, indent })).reverse();
	const pending = below(-1, 0);

	for (let next = pending.pop(); next; next = pending.pop()) {
		const { process, indent } = next;
		const own = members.get(process.index) ?? [];
		const name = `${leaders.get(process.index)?.comm} ${process.pid}${onHost(process.host)}`;

		if (!layout.heading(foldKey(`p${process.index}`), true,
			{ name, file: process.file, note: process.command, indent }))
			continue;
		addGoroutines(layout, process, own.filter((it) => it.goroutine), indent + 1);
		for (const thread of own.filter((it) => !it.goroutine))
			addThread(layout, thread, indent + 1);
		for (const child of below(process.index, indent + 1))
			pending.push(child);
	}
}

function isNarrowed() {
	return Boolean(state.filter || (trace.path && !state.others));
}

/**
 * A heading that was closed among all rows must not hide what a filter or a path leaves.
 * @param {string} key
 */
function foldKey(key) {
	return isNarrowed() ? `${key}n` : key;
}

/** @returns {(thread: Thread) => boolean} */
function filterTest() {
	const wanted = state.filter.toLowerCase();
	const commands = new Map(trace.overview.processes.map(({ index, command }) => [index, command]));

	return (thread) => `${actorName(thread)} ${commands.get(thread.process)}`.toLowerCase().includes(wanted);
}

/** @returns {(thread: Thread) => boolean} */
function pathTest() {
	if (!trace.path || state.others)
		return () => true;
	const onPath = new Set([...trace.path.threads, ...trace.pathGoroutines?.goroutines ?? []]);

	return (thread) => onPath.has(thread.index);
}

/**
 * Threads that are seldom of interest, under one heading.
 * @param {Layout} layout
 * @param {string} key
 * @param {string} name
 * @param {Thread[]} threads
 */
function addGroup(layout, key, name, threads) {
	const open = isNarrowed() || !layout.rows.some((row) => row.key?.[0] === 'p');

	if (threads.length && layout.heading(foldKey(key), open, { name, note: count(threads.length) }))
		for (const thread of threads)
			addThread(layout, thread, 1);
}

/**
 * @param {boolean} [unfolds] closed headings get their rows too
 * @returns {{rows: Row[], height: number}}
 */
export function layOut(unfolds = false) {
	const layout = new Layout(unfolds);
	const threads = trace.overview.threads.filter(pathTest()).filter(filterTest());
	const users = threads.filter((thread) => !thread.kernel);
	const active = new Set(users.filter((thread) => !thread.idle).map((thread) => thread.process));

	for (let host = 0; host < trace.overview.hosts.length && !isNarrowed(); host++)
		addMachine(layout, host);
	addProcesses(layout, users.filter((thread) => active.has(thread.process)));
	addGroup(layout, 'k', 'Kernel threads', threads.filter((thread) => thread.kernel));
	addGroup(layout, 'i', 'Asleep throughout', users.filter((thread) => !active.has(thread.process)));
	return layout;
}

/**
 * What must change for the filter and the path to leave this thread.
 * @param {Thread} thread
 * @returns {Partial<State>}
 */
export function widening(thread) {
	return { ...!filterTest()(thread) && { filter: '' }, ...!pathTest()(thread) && { others: '1' } };
}

/**
 * The keys of the closed rows that hide a lane.
 * @param {number} thread
 * @param {string} lane one of its own
 */
export function foldsOver(thread, lane) {
	const layout = new Layout(true);
	const { rows } = layOut(true);
	const [kind, , depth] = lane.split('.');
	const keys = [];
	let at = rows.findIndex((row) => row.thread === thread);

	if (kind !== 'states' && !layout.isOpen(`t${thread}`, true))
		keys.push(`t${thread}`);
	if (Number(depth) >= MOST_CALL_ROWS_OPEN && !layout.isOpen(`d${thread}`, false))
		keys.push(`d${thread}`);
	for (let indent = rows[at]?.indent; indent > 0 && at > 0;) {
		const row = rows[--at];

		if (row.kind !== 'heading' || row.indent >= indent)
			continue;
		indent = row.indent;
		if (!row.open)
			keys.push(row.id);
	}
	return keys;
}
