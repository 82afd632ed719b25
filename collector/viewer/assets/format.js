// SPDX-License-Identifier: GPL-2.0-only
/** Numbers as the command line writes them. */

/** @param {number} ns */
export function duration(ns) {
	if (ns < 1e3)
		return `${Math.round(ns)} ns`;
	if (ns < 1e6 - 50)
		return `${(ns / 1e3).toFixed(1)} us`;
	if (ns < 1e9 - 5e4)
		return `${(ns / 1e6).toFixed(1)} ms`;
	return `${(ns / 1e9).toFixed(2)} s`;
}

/**
 * A time from the trace's start, with the digits that tell steps of this length apart.
 * @param {number} ns
 * @param {number} [step]
 */
export function instant(ns, step = 1) {
	const digits = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(Math.max(step, 1)))));

	return `${(ns / 1e9).toFixed(digits).replace(/(\d{3})(?=\d)(?!.*\.)/g, '$1\u2009')} s`;
}

/** @param {number} bytes */
export function size(bytes) {
	const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
	const power = Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10);
	const unit = Math.min(power, units.length - 1);

	return `${(bytes / 1024 ** unit).toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

/** @param {number} number */
export function count(number) {
	return number.toLocaleString('en-US');
}

/**
 * Rounded, and to the byte too.
 * @param {number} bytes
 */
export function exactSize(bytes) {
	return Math.abs(bytes) < 1024 ? size(bytes) : `${size(bytes)} (${count(bytes)} bytes)`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
	return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
	const rounded = whole ? Math.round(100 * part / whole) : 0;

	return part && !rounded ? '<1%' : `${rounded}%`;
}

/** @param {{comm: string, tid: number, goroutine?: number | null}} thread */
export function threadName(thread) {
	return `${thread.comm || '?'}/${thread.tid}${thread.goroutine ? ` goroutine ${thread.goroutine}` : ''}`;
}

/**
 * The distance between an axis's ticks: 1, 2 or 5 times a power of ten.
 * @param {number} least
 */
export function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));

	return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {string} path */
export function baseName(path) {
	return path.slice(path.lastIndexOf('/') + 1);
}

const LONG_NAME = 60;
/** Characters, but for the brackets that hold no arguments: operators, Go's ".(*T)", Java's ".<init>". */
const NAME_TOKENS =
	/operator(?:<=>|<<?=?|>>?=?)|->|\(\)|\(anonymous namespace\)|\.\(\*[^()]*\)|\.<\w+>|[^]/g;

/**
 * A long C++ or Rust name without its template arguments and parameters, which would push the
 * function's own name out of sight: "std::map<…>::find(…) const".
 * @param {string} name
 */
export function shortName(name) {
	let short = '';
	let depth = 0;

	if (name.length <= LONG_NAME)
		return name;
	for (const [token] of name.matchAll(NAME_TOKENS)) {
		if (token === '>' || token === ')')
			depth = Math.max(depth - 1, 0);
		if (!depth)
			short += token;
		/* Rust's "<Type as Trait>::method" starts with what matters most. */
		if ((token === '<' || token === '(') && short !== '<' && depth++ === 0)
			short += '…';
	}
	return short;
}
