// SPDX-License-Identifier: GPL-2.0-only
/** The Requests tab. */

/**
 * @import { ContrastAnswer, RequestsAnswer } from '../answers_paths.js'
 * @import { Arguments } from './api.js'
 * @import { Asker, Panel } from './panels.js'
 * @import { Box, PlotOptions } from './scatter.js'
 */
import { messageOf } from './api.js';
import { control } from './control.js';
import { el, quiet } from './dom.js';
import { scatterPlot } from './scatter.js';
import { follow, scope } from './selection.js';
import { state, update } from './state.js';
import { contrastView, groupsView, slowestView, sumView } from './view_requests.js';

const NO_REQUESTS =
	'No recorded process answered a request on a socket. Record the server, with -p or --name.';

/** @returns {Box | null} the URL has it as its first start, last start, shortest and longest */
function chosenBox() {
	const edges = state.box.split(',').map(Number);
	const [first, last, shortest, longest] = edges;
	const isValid = edges.length === 4 && edges.every((it) => Number.isSafeInteger(it) && it >= 0) &&
		first <= last && shortest <= longest;

	return isValid ? { starts: [first, last], lengths: [shortest, longest] } : null;
}

/** @param {Box | null} box */
function setBox(box) {
	update({ box: box ? [...box.starts, ...box.lengths].join() : '' });
}

/** @param {string} group */
function setGroup(group) {
	update({ group });
}

/**
 * Paths take longer than the plot, which does not wait for them.
 * @param {Promise<ContrastAnswer>} coming
 * @param {(answer: ContrastAnswer) => HTMLElement | undefined} view
 */
function whenWalked(coming, view) {
	const place = el('div', { attributes: { 'aria-busy': true } }, quiet('Following their paths…'));

	coming.then(view, (error) => el('p', { class: 'warning' }, messageOf(error))).then((content) => {
		place.replaceChildren(content ?? '');
		place.ariaBusy = 'false';
	});
	return place;
}

/**
 * The sum takes ten times as many paths as the contrast, and so is made only if it is asked for.
 * @param {Asker} ask
 * @param {Arguments} chosen
 */
function sumOnRequest(ask, chosen) {
	const details = el('details', { class: 'request-sum' },
		el('summary', { attributes: { id: 'request-sum' } }, 'The sum of all their paths'));

	details.addEventListener('click', () =>
		details.append(whenWalked(ask('contrast', { ...chosen, sum: 1 }), sumView)), { once: true });
	return details;
}

/** @param {RequestsAnswer} answer */
function whyNone(answer) {
	if (state.group || state.span || state.thread !== null || answer.remarks.length)
		return ['No whole request is in what is selected.', ...answer.remarks].map(quiet);
	return [quiet(NO_REQUESTS)];
}

/** @param {Asker} ask */
async function make(ask) {
	const chosen = { ...scope(), group: state.group || null };
	/** @type {RequestsAnswer[]} the table of groups goes on showing all, to choose another from */
	const [answer, all = answer] = await Promise.all([ask('requests', chosen),
		...state.group ? [ask('requests', { ...scope(), points: 0 })] : []]);
	const box = chosenBox();
	/** @type {PlotOptions} */
	const options = {
		box, setBox, followed: state.request, follow: (request, along) => follow({ request, along }),
	};
	const tools = el('div', { class: 'tools' },
		answer.count > 0 && el('h3', {}, answer.headline),
		state.group && control('request-group', `${state.group} ×`, () => setGroup('')));

	if (!answer.count)
		return [tools, ...whyNone(answer), all.count > 0 && groupsView(all, state.group, setGroup)];
	return [el('div', { class: 'requests' },
		el('div', {}, tools, scatterPlot(answer, options)),
		el('div', {},
			box && control('request-box', 'Clear the box', () => setBox(null)),
			whenWalked(ask('contrast', { ...chosen, ...box }), contrastView)),
		el('div', { class: 'broad' }, groupsView(all, state.group, setGroup), sumOnRequest(ask, chosen)),
		el('div', { class: 'broad' }, slowestView(answer, options)))];
}

/** @type {Panel} */
export const requestsPanel = {
	title: 'Requests',
	uses: () => [state.span, state.thread, state.group, state.box, state.request],
	make,
};
