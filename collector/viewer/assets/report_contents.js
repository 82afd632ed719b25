// SPDX-License-Identifier: GPL-2.0-only
/** The report's sections, and the list that leads to them. */

/** @import { Child } from './dom.js' */
import { el } from './dom.js';
import { state, update } from './state.js';

/**
 * @typedef {object} Section
 * @property {string} key its name in the URL, where it takes the place of the viewer's tab
 * @property {string} title
 * @property {Child[]} content
 */

/** @param {Section} section */
export function sectionView({ key, title, content }) {
	return el('section', { attributes: { id: `section-${key}`, tabindex: -1 } },
		el('h2', {}, title), ...content);
}

export function goToChosenSection() {
	const section = document.getElementById(`section-${state.tab}`);

	section?.scrollIntoView();
	section?.focus({ preventScroll: true });
}

/** @param {Section[]} sections */
export function contentsView(sections) {
	return el('nav', { attributes: { id: 'contents', 'aria-label': 'Contents' } },
		...sections.map(({ key, title }) => el('a', {
			attributes: { id: `contents-${key}`, href: `#tab=${key}` },
			click: (event) => {
				if (event.ctrlKey || event.metaKey || event.shiftKey)
					return;
				// Following the link would drop the zooms and searches from the URL.
				event.preventDefault();
				update({ tab: key });
				goToChosenSection();
			},
		}, title)));
}
