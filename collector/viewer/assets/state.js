// SPDX-License-Identifier: GPL-2.0-only
/**
 * Everything that the user has chosen. The URL holds a copy, so that it can be kept and shared, and
 * each step is an entry in the browser's history.
 */

/** @typedef {[number, number]} Span nanoseconds from the trace's start */

/**
 * @typedef {object} State
 * @property {Span | null} view null shows the whole trace
 * @property {Span | null} span the selected time
 * @property {number | null} thread the selected thread's index
 * @property {number | null} over the thread on whose row the span was made
 * @property {string} cursor the id of the row that the keys act on
 * @property {number | null} scroll how far down the rows are, in pixels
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
	view: null, span: null, thread: null, over: null, cursor: '', scroll: null,
	lane: '', at: null, mark: null,
	follow: null, along: null, wakeups: '', reply: '', others: '', toggled: '', filter: '',
	tab: 'selection', weight: 'wall', func: '', bucket: null, search: '', skip: null,
	request: null, group: '', box: '', flameZoom: '', flameSearch: '', pathZoom: '', pathSearch: '',
	funcSearch: '', failure: '', theme: '',
};
const SPANS = ['view', 'span', 'at', 'along', 'bucket'];
const NUMBERS = ['thread', 'over', 'scroll', 'mark', 'follow', 'request', 'skip'];
/** Back passes over these, or it would undo typing letter by letter. */
const NO_STEPS = ['cursor', 'scroll', 'theme', 'filter', 'funcSearch', 'flameSearch', 'pathSearch'];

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
/** @type {(() => void)[]} */
const returnListeners = [];
let saving = 0;
let isGliding = false;

function toUrl() {
	const changed = Object.entries(state)
		.filter(([key, value]) => value !== DEFAULTS[/** @type {keyof State} */ (key)])
		.map(([key, value]) => [key, String(value)]);

	return `#${new URLSearchParams(changed)}`.replaceAll('%2C', ',');
}

function save() {
	clearTimeout(saving);
	saving = 0;
	isGliding = false;
	history.replaceState(null, '', toUrl());
}

/** @param {Partial<State>} changes */
function apply(changes) {
	const rescoped = 'span' in changes || 'thread' in changes || 'search' in changes;

	Object.assign(state, rescoped && { skip: null, over: null }, changes);
}

function tell() {
	for (const listener of listeners)
		listener();
}

/**
 * A change that Back does not undo by itself: it goes with the step before it.
 * @param {Partial<State>} changes
 */
export function amend(changes) {
	apply(changes);
	clearTimeout(saving);
	saving = setTimeout(save, SAVE_DELAY_MS);
	tell();
}

/** @param {Partial<State>} changes none, if only an answer has come */
export function update(changes = {}) {
	const keys = /** @type {(keyof State)[]} */ (Object.keys(changes));

	if (!keys.length) {
		tell();
	} else if (keys.some((key) => !NO_STEPS.includes(key) && String(changes[key]) !== String(state[key]))) {
		if (saving)
			save();
		apply(changes);
		history.pushState(null, '', toUrl());
		tell();
	} else {
		amend(changes);
	}
}

/**
 * Moves the view as part of a gesture, all of which is one step.
 * @param {Span | null} view
 */
export function glide(view) {
	if (String(view) === String(state.view))
		return;
	if (!isGliding)
		update({ view });
	isGliding = true;
	amend({ view });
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

/**
 * @param {string[]} keys of rows
 * @returns {string} for state.toggled, with those rows opened or closed
 */
export function toggling(keys) {
	const toggled = new Set(state.toggled.split(',').filter(Boolean));

	for (const key of keys)
		if (!toggled.delete(key))
			toggled.add(key);
	return [...toggled].join();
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

/** @param {() => void} listener called before the others, when Back or Forward has set the state */
export function onReturn(listener) {
	returnListeners.push(listener);
}

addEventListener('popstate', () => {
	clearTimeout(saving);
	saving = 0;
	isGliding = false;
	apply(fromUrl());
	for (const listener of returnListeners)
		listener();
	tell();
});
