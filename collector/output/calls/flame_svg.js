// SPDX-License-Identifier: GPL-2.0-only
// Zoom, search and details for the frames that flame_svg.c draws, which also wraps this in a block.

/**
 * @typedef {object} SvgFrame
 * @property {Element} element
 * @property {number} offset
 * @property {number} weight
 * @property {number} y
 * @property {string} name in lower case
 */

const MIN_LABELLED_SHARE = 0.015;

/** @type {SvgFrame[]} each before its callees, and so the root first */
const allFrames = [...document.querySelectorAll('.frame')].map((element) => ({
	element,
	offset: Number(element.getAttribute('data-offset')),
	weight: Number(element.getAttribute('data-weight')),
	y: Number(element.getAttribute('y')),
	name: (element.querySelector('text')?.textContent ?? '').toLowerCase(),
}));

/** @param {string} id @param {string} text */
function show(id, text) {
	document.getElementById(id)?.replaceChildren(text);
}

/** @param {SvgFrame} chosen */
function zoom(chosen) {
	for (const { element, offset, weight, y } of allFrames) {
		const start = Math.max(offset, chosen.offset);
		const end = Math.min(offset + weight, chosen.offset + chosen.weight);
		const share = Math.max(end - start, 0) / chosen.weight;

		element.classList.toggle('hidden', share === 0);
		element.classList.toggle('narrow', share < MIN_LABELLED_SHARE);
		element.classList.toggle('caller', y < chosen.y);
		element.setAttribute('x', `${100 * (start - chosen.offset) / chosen.weight}%`);
		element.setAttribute('width', `${100 * share}%`);
	}
}

/** @param {string} text in lower case */
function search(text) {
	let total = 0;
	let coveredUntil = 0;

	for (const { element, offset, weight, name } of allFrames) {
		const matches = text !== '' && name.includes(text);

		element.classList.toggle('match', matches);
		// A match inside another one is already counted.
		if (matches && offset >= coveredUntil) {
			total += weight;
			coveredUntil = offset + weight;
		}
	}
	show('matched', text && `${(total && 100 * total / allFrames[0].weight).toFixed(2)}% matched`);
}

for (const frame of allFrames) {
	const details = () => frame.element.querySelector('title')?.textContent ?? '';

	frame.element.addEventListener('click', () => zoom(frame));
	frame.element.addEventListener('mouseenter', () => show('details', details()));
}
document.getElementById('search')?.addEventListener('input', ({ target }) => {
	if (target instanceof HTMLInputElement) search(target.value.toLowerCase());
});
document.addEventListener('keydown', ({ key }) => {
	if (key === 'Escape' && allFrames.length) zoom(allFrames[0]);
});
