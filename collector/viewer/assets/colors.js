// SPDX-License-Identifier: GPL-2.0-only
/** The theme, and the colours that things have in it. */

import { el } from './dom.js';

/** In the order of the server's enum state. Each is also a variable of the style sheet. */
export const STATES = [
	'running', 'runnable', 'timer', 'disk', 'network', 'interrupt', 'blocked', 'unknown',
];

/** @type {Map<string, string>} */
const known = new Map();

/** @param {string} theme "light", "dark", or "" for the system's */
export function applyTheme(theme) {
	const dark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;

	if (dark === isDark())
		return;
	document.documentElement.dataset.theme = dark ? 'dark' : 'light';
	known.clear();
}

export function isDark() {
	return document.documentElement.dataset.theme === 'dark';
}

/** @param {string} name of a variable of the style sheet */
export function themed(name) {
	const value = known.get(name) ??
		getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

	known.set(name, value);
	return value;
}

/** @type {Map<string, number>} */
const pixels = new Map();
const parser = /** @type {CanvasRenderingContext2D} */ (el('canvas').getContext('2d'));

/**
 * The colour as a pixel of an ImageData.
 * @param {string} color
 */
export function pixelOf(color) {
	const remembered = pixels.get(color);

	if (remembered !== undefined)
		return remembered;
	// A canvas gives any colour back as #rrggbb.
	parser.fillStyle = color;

	const pixel = new Int32Array(Uint8Array.of(...channelsOf(parser.fillStyle), 255).buffer)[0];

	pixels.set(color, pixel);
	return pixel;
}

/** @param {string} color as #rrggbb */
function channelsOf(color) {
	return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
}

/**
 * Black or white, whichever can be read on this colour.
 * @param {string} color as #rrggbb
 */
export function inkOn(color) {
	const [red, green, blue] = channelsOf(color);

	return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? '#10151b' : '#ffffff';
}

/**
 * A muted colour that only sets a name apart from its neighbours: the label says what it is.
 * @param {string} name
 * @param {string} [lightness]
 */
export function colorOfName(name, lightness = themed('call-lightness')) {
	let hash = 2166136261;

	for (let i = 0; i < name.length; i++)
		hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
	return `hsl(${(hash >>> 8) % 360} 42% ${lightness})`;
}

/**
 * @param {string} name of a variable of the style sheet
 * @param {string} [label]
 */
export function swatch(name, label = name) {
	return el('span', {},
		el('span', { class: 'swatch', style: { background: `var(--${name})` } }), label);
}

export function stateSwatches() {
	/** @type {Record<string, string>} */
	const labels = { runnable: 'runnable (waits for a CPU)', blocked: 'blocked (on a thread)' };

	return STATES.map((name) => swatch(name, labels[name]));
}
