// SPDX-License-Identifier: GPL-2.0-only
/** Replaces part of the page without sending a keyboard's user back to the top. */

const FOCUSABLE = 'button, input, select, summary, a[href], [tabindex]';

/** @type {WeakMap<Element, Element>} what had the focus that a fallback is only looking after */
const heldFor = new WeakMap();

/**
 * @param {Element} before
 * @param {Element} now
 */
function isSame(before, now) {
	return before.id ? now.id === before.id :
		now.tagName === before.tagName && now.textContent === before.textContent;
}

/**
 * The focus goes to the new element with the same id, or else with the same text. The fallback has
 * it while there is none, as when a message stands in for an answer that has yet to come.
 * @param {HTMLElement} parent
 * @param {HTMLElement} fallback
 * @param {(Node | string)[]} children
 */
export function keepingFocus(parent, fallback, children) {
	const active = document.activeElement;
	const before = active === fallback ? heldFor.get(fallback) : parent.contains(active) && active;

	parent.replaceChildren(...children);
	heldFor.delete(fallback);
	if (!before)
		return;
	const heir = [...parent.querySelectorAll(FOCUSABLE)].find((it) => isSame(before, it));

	if (heir instanceof HTMLElement || heir instanceof SVGElement) {
		heir.focus({ preventScroll: true });
	} else {
		heldFor.set(fallback, before);
		fallback.focus({ preventScroll: true });
	}
}
