// SPDX-License-Identifier: GPL-2.0-only
/** Builds elements. Text only ever becomes text nodes, so no name in a trace can be markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @typedef {object} Options
 * @property {string} [class]
 * @property {Record<string, string | number | boolean | undefined>} [attributes]
 * @property {Partial<CSSStyleDeclaration>} [style]
 * @property {(event: MouseEvent) => void} [click]
 */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
export function present(children) {
	return children.flatMap((child) => (child ? [child] : []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Options} options
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, options = {}, ...children) {
	const element = document.createElement(tag);

	if (options.class)
		element.className = options.class;
	for (const [name, value] of Object.entries(options.attributes ?? {}))
		if (value !== undefined)
			element.setAttribute(name, String(value));
	Object.assign(element.style, options.style);
	element.onclick = options.click ?? null;
	element.append(...present(children));
	return element;
}

/** @param {string} id */
export function byId(id) {
	const element = document.getElementById(id);

	if (!element)
		throw new Error(`the page has no #${id}`);
	return element;
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {boolean} [pressed] for one that shows a choice
 */
export function button(label, click, pressed) {
	return el('button', { click, attributes: { 'aria-pressed': pressed } }, label);
}

/** @param {string} text */
export function quiet(text) {
	return el('p', { class: 'quiet' }, text);
}

/** @param {[string, Child][]} pairs those with no value are left out */
export function facts(pairs) {
	return el('dl', { class: 'facts' }, ...pairs.flatMap(([name, value]) =>
		(value ? [el('dt', {}, name), el('dd', {}, value)] : [])));
}
