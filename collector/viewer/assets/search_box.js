// SPDX-License-Identifier: GPL-2.0-only
/**
 * A search field that outlasts its panel's redraws. An answer can come at any time, and must not
 * undo what has been typed since it was asked for.
 */

import { el } from './dom.js';

/**
 * @typedef {object} SearchOptions
 * @property {string} id
 * @property {string} label
 * @property {string} placeholder
 * @property {boolean} [waitsForEnter] rather than search at each key
 * @property {(text: string) => void} search
 */

/** @param {SearchOptions} options */
export function searchBox({ id, label, placeholder, waitsForEnter, search }) {
	const input = el('input', {
		class: 'search',
		attributes: { id, type: 'search', 'aria-label': label, placeholder, spellcheck: false },
	});
	let sought = '';

	function submit() {
		sought = input.value;
		search(sought);
	}

	/* Not "change": that also comes when a redraw takes the focus away for a moment. */
	input.addEventListener('input', () => (!waitsForEnter || !input.value) && submit());
	input.addEventListener('keydown', ({ key }) => key === 'Enter' && submit());
	return {
		input,
		/**
		 * Takes over a search that came from elsewhere, such as the URL.
		 * @param {string} text
		 */
		follow(text) {
			if (text !== sought)
				input.value = text;
			sought = text;
		},
	};
}
