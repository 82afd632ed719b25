// SPDX-License-Identifier: GPL-2.0-only
/** The requests in the HTML report. html_requests.c says which answers the page has. */

/**
 * @import { ContrastAnswer, PathAnswer, RequestsAnswer } from '../answers_paths.js'
 * @import { Child } from './dom.js'
 * @import { PlotOptions } from './scatter.js'
 * @typedef {(name: string) => any} Embedded gives null for an answer that the page lacks
 */
import { control } from './control.js';
import { el, present } from './dom.js';
import { keepingFocus } from './focus.js';
import { scatterPlot } from './scatter.js';
import { onUpdate, state, update } from './state.js';
import { pathTitle, pathView } from './view_path.js';
import { contrastView, groupsView, slowestView, sumView } from './view_requests.js';

/**
 * @param {HTMLElement} place
 * @param {Child[]} content
 */
function showIn(place, ...content) {
	place.replaceChildren(...present(content));
	place.scrollIntoView({ block: 'nearest' });
}

/** @param {string} group */
function choose(group) {
	update({ group });
}

/** @param {string} text */
function lacking(text) {
	return el('p', { class: 'warning', attributes: { role: 'alert' } }, text);
}

/**
 * @param {Embedded} answer
 * @param {HTMLElement} place for what a click or a drag leads to
 * @returns {PlotOptions}
 */
function plotOptions(answer, place) {
	return {
		hasPath: (id) => answer(`request-${id}`) !== null,
		follow(id) {
			/** @type {PathAnswer | null} */
			const path = answer(`request-${id}`);

			if (path)
				showIn(place, el('h3', {}, pathTitle(path)), pathView(path, undefined, 'request'));
			else
				showIn(place, lacking(`The path of request ${id} is not in this page; ` +
					`“wakeline path --request ${id}” and “wakeline view” have it.`));
		},
		setBox: () => showIn(place, lacking('A box needs the trace itself: “wakeline view” contrasts any.')),
	};
}

/**
 * @param {Embedded} answer
 * @param {RequestsAnswer} all
 * @param {string} group a label, or ""
 * @returns {Child[]}
 */
function partsOf(answer, all, group) {
	const suffix = group && `-${all.groups.findIndex(({ label }) => label === group)}`;
	/** @type {RequestsAnswer | null} */
	const chosen = group ? answer(`requests${suffix}`) : all;
	/** @type {ContrastAnswer} */
	const contrast = answer(`contrast${suffix}`);
	const followed = el('div', { attributes: { id: 'request-path' } });
	const options = plotOptions(answer, followed);
	const groups = groupsView(all, group, choose);

	if (!chosen)
		return [groups, lacking('This page plots only the largest groups; “wakeline view” has all.')];
	return [groups,
		el('div', {},
			el('div', { class: 'tools' }, el('h3', {}, chosen.headline),
				group && control('request-group', `${group} ×`, () => choose(''))),
			scatterPlot(chosen, options)),
		followed, contrastView(contrast), sumView(contrast), slowestView(chosen, options)];
}

/**
 * @param {Embedded} answer
 * @returns {Child[] | null} null if the trace has no requests
 */
export function requestsSection(answer) {
	/** @type {RequestsAnswer | null} */
	const all = answer('requests');
	const section = el('div', { class: 'requests stacked-parts', attributes: { tabindex: -1 } });
	/** @type {string | undefined} */
	let shown;

	function show() {
		if (!all || shown === state.group)
			return;
		shown = state.group;
		keepingFocus(section, section, present(partsOf(answer, all, all.nr_groups > 1 ? shown : '')));
	}

	onUpdate(show);
	show();
	return all && [section];
}
