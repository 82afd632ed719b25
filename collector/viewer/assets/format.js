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

/** @param {{comm: string, tid: number}} thread */
export function threadName(thread) {
	return `${thread.comm}/${thread.tid}`;
}
