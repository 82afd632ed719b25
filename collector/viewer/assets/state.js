// SPDX-License-Identifier: GPL-2.0-only
/** Everything that the user has chosen. The URL holds a copy, so that it can be kept and shared. */

/** @typedef {[number, number]} Span nanoseconds from the trace's start */

/**
 * @typedef {object} State
 * @property {Span | null} view null shows the whole trace
 * @property {Span | null} span the selected time
 * @property {number | null} thread the selected thread's index
 * @property {string} lane with "at", the slice that was clicked
 * @property {Span | null} at where to look for that slice
 * @property {number | null} mark the time of the event that was clicked
 * @property {number | null} follow the thread whose path is shown; -1 for the command's
 * @property {Span | null} along the part of its life; null for all
 * @property {string} wakeups "1" to follow only wake-ups
 * @property {string} reply "1" to leave out what the thread did for other requests
 * @property {number | null} request the id of the request that is followed
 * @property {string} others "1" to show the threads that are not on the path too
 * @property {string} toggled the keys of rows that are not as open as by default
 * @property {string} filter
 * @property {string} tab
 * @property {string} weight of the flame graph
 * @property {string} flameZoom the box that fills the flame graph
 * @property {string} flameSearch
 * @property {string} pathZoom likewise in the path's flame graph
 * @property {string} pathSearch
 * @property {string} group of requests, by its address or label
 * @property {string} box that was dragged around some requests
 * @property {string} funcSearch
 * @property {string} failure the kind of failed syscall that is open
 * @property {string} func whose histogram is shown
 * @property {Span | null} bucket of that histogram
 * @property {string} search
 * @property {number | null} skip the events that come before the list
 * @property {string} theme
 */

/** @type {State} */
const DEFAULTS = {
	view: null, span: null, thread: null, lane: '', at: null, mark: null,
	follow: null, along: null, wakeups: '', reply: '', others: '', toggled: '', filter: '',
	tab: 'selection', weight: 'wall', func: '', bucket: null, search: '', skip: null,
	request: null, group: '', box: '', flameZoom: '', flameSearch: '', pathZoom: '', pathSearch: '',
	funcSearch: '', failure: '', theme: '',
};
const SPANS = ['view', 'span', 'at', 'along', 'bucket'];
const NUMBERS = ['thread', 'mark', 'follow', 'request', 'skip'];

/** Rewriting the URL costs a browser as much as a frame, so it waits for a pause in the gesture. */
const SAVE_DELAY_MS = 400;

/**
 * @param {string} key
 * @param {string} text
 */
function parseValue(key, text) {
	const numbers = text.split(',').map(Number);
	const valid = numbers.every(Number.isSafeInteger);

	if (SPANS.includes(key))
		return valid && numbers.length === 2 && 0 <= numbers[0] && numbers[0] <= numbers[1] ?
			numbers : null;
	if (NUMBERS.includes(key))
		return valid ? numbers[0] : null;
	return text;
}

/** @returns {State} */
function fromUrl() {
	const given = [...new URLSearchParams(location.hash.slice(1))]
		.filter(([key]) => Object.hasOwn(DEFAULTS, key))
		.map(([key, text]) => [key, parseValue(key, text)]);

	return { ...DEFAULTS, ...Object.fromEntries(given) };
}

/** @type {Readonly<State>} */
export const state = fromUrl();

/** @type {(() => void)[]} */
const listeners = [];
let saving = 0;

function save() {
	const changed = Object.entries(state)
		.filter(([key, value]) => value !== DEFAULTS[/** @type {keyof State} */ (key)])
		.map(([key, value]) => [key, String(value)]);

	history.replaceState(null, '', `#${new URLSearchParams(changed)}`.replaceAll('%2C', ','));
}

/** @param {Partial<State>} changes */
export function update(changes = {}) {
	const rescoped = 'span' in changes || 'thread' in changes || 'search' in changes;

	Object.assign(state, rescoped && { skip: null }, changes);
	clearTimeout(saving);
	saving = setTimeout(save, SAVE_DELAY_MS);
	for (const listener of listeners)
		listener();
}

/** @param {() => void} listener */
export function onUpdate(listener) {
	listeners.push(listener);
}

/**
 * Whether something must be made again, given what it was made from and what there is now.
 * @param {unknown[]} before
 * @param {unknown[]} now
 */
export function differ(before, now) {
	return now.some((value, index) => value !== before[index]);
}

/** @param {string} key */
export function toggle(key) {
	const keys = new Set(state.toggled.split(',').filter(Boolean));

	if (!keys.delete(key))
		keys.add(key);
	update({ toggled: [...keys].join() });
}

/** The arguments that name the path. */
export function pathArguments() {
	return {
		follow: state.follow === -1 ? null : state.follow,
		along: state.along,
		wakeups: state.wakeups || null,
		reply: state.reply || null,
		request: state.request,
	};
}

addEventListener('hashchange', () => update(fromUrl()));
