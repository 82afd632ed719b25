// SPDX-License-Identifier: GPL-2.0-only
/** A button with an id, by which it keeps the focus when its panel is made again. */

import { button } from './dom.js';

/**
 * @param {string} id
 * @param {string} label
 * @param {() => void} click
 * @param {boolean} [pressed] for one that shows a choice
 */
export function control(id, label, click, pressed) {
	return Object.assign(button(label, click, pressed), { id });
}
