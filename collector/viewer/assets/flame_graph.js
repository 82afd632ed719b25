// SPDX-License-Identifier: GPL-2.0-only
/**
 * One flame graph with its controls. When its zoom or its search changes it redraws only its boxes,
 * so the field that is being typed in stays as it is.
 */

/**
 * @import { FlameBox } from '../answers_flame.js'
 * @import { Box } from './flame_layout.js'
 * @import { Frame, Matches } from './flame_tree.js'
 */
import { control } from './control.js';
import { el } from './dom.js';
import { MOVES, boxElement, heightOf } from './flame_boxes.js';
import { layOut } from './flame_layout.js';
import { boxNumbers, matchesText, samplesText } from './flame_text.js';
import { frameWithKey, keyOf, search, treeOf } from './flame_tree.js';
import { count } from './format.js';
import { differ, onUpdate } from './state.js';

/**
 * Where a graph is in the page, and where what the user chose for it is kept.
 * @typedef {object} Place
 * @property {string} id that its controls' ids start with
 * @property {() => {zoom: string, text: string}} chosen
 * @property {(changes: {zoom?: string, text?: string}) => void} choose it must end in an update
 */

/** Follows a frame's key in a zoom, to say that no level is folded. */
const UNFOLDED = '.all';
const KEYS = 'Arrows move, Enter zooms, Backspace zooms out, / searches, Esc resets';

/** The latest graph in each place. @type {Map<string, FlameGraph>} */
const graphs = new Map();
let isPrinting = false;

export class FlameGraph {
	/**
	 * @param {FlameBox[]} boxes at least one
	 * @param {Place} place
	 */
	constructor(boxes, place) {
		const { id } = place;

		this.place = place;
		this.root = treeOf(boxes);
		this.tellingSamples = boxes[0].telling_samples ?? 0;
		this.zoomed = this.root;
		this.unfolded = false;
		/** @type {Matches | null} */
		this.matches = null;
		/** @type {Box[]} */
		this.boxes = [];
		/** Where the keyboard is. @type {Frame} */
		this.cursor = this.root;
		/** @type {unknown[]} */
		this.drawnFrom = [];

		this.field = el('input', {
			attributes: {
				id: `${id}-search`, type: 'search', placeholder: 'Search',
				'aria-label': 'Search the flame graph', spellcheck: false,
			},
		});
		this.next = control(`${id}-next`, 'Next match', () => this.zoomToNextMatch());
		this.levels = control(`${id}-levels`, '', () => this.zoomTo(this.zoomed, !this.unfolded));
		this.total = el('span', { attributes: { id: `${id}-matches`, role: 'status' } });
		this.samples = el('span', { attributes: { id: `${id}-samples` } });
		this.details = el('div', {
			class: 'flame-details', attributes: { id: `${id}-details`, role: 'status' },
		});
		this.picture = el('div', {
			class: 'flame-boxes',
			attributes: {
				id: `${id}-boxes`, tabindex: 0, role: 'application', 'aria-label': `Flame graph. ${KEYS}`,
			},
		});
		this.element = el('div', { class: 'flame' },
			el('div', { class: 'tools' }, this.field, this.next,
				control(`${id}-reset`, 'Reset', () => this.reset()), this.levels, this.total, this.samples),
			this.details, this.picture, el('p', { class: 'quiet flame-keys' }, KEYS));

		this.listen();
		graphs.set(id, this);
		this.show();
		this.cursor = this.zoomed;
		this.showCursor();
	}

	listen() {
		const { field, picture } = this;

		field.addEventListener('input', () => this.place.choose({ text: field.value }));
		field.addEventListener('keydown', ({ key }) => key === 'Enter' && this.zoomToNextMatch());
		picture.addEventListener('click', ({ target }) => this.open(this.boxOf(target)));
		picture.addEventListener('pointerover', ({ target }) => this.describe(this.boxOf(target)));
		picture.addEventListener('pointerleave', () => this.showCursor());
		picture.addEventListener('keydown', (event) => {
			if (event.ctrlKey || event.metaKey || event.altKey || !this.actOn(event.key))
				return;
			// The page has its own use for these keys.
			event.preventDefault();
			event.stopPropagation();
		});
	}

	/** @param {EventTarget | null} target */
	boxOf(target) {
		return this.boxes[[...this.picture.children].findIndex((it) => it === target)];
	}

	/** The box of the cursor's frame, or of its nearest caller that has one. */
	cursorBox() {
		for (let at = /** @type {Frame | null} */ (this.cursor); at; at = at.parent) {
			const box = this.boxes.find(({ frame }) => frame === at);

			if (box)
				return box;
		}
		return this.boxes[0];
	}

	/**
	 * @param {string} key
	 * @returns {boolean} whether it means anything here
	 */
	actOn(key) {
		if (Object.hasOwn(MOVES, key))
			this.moveTo(MOVES[key](this.boxes, this.cursorBox())?.frame ?? this.cursor);
		else if (key === 'Enter' || key === ' ')
			this.open(this.cursorBox());
		else if (key === 'Backspace')
			this.zoomTo(this.zoomed.parent ?? this.root);
		else if (key === '/')
			this.field.focus();
		else if (key === 'Escape' && Object.values(this.place.chosen()).some(Boolean))
			this.reset();
		else
			return false;
		return true;
	}

	/** @param {Frame} frame */
	moveTo(frame) {
		this.cursor = frame;
		this.showCursor()?.scrollIntoView({ block: 'nearest' });
	}

	/** @param {Box | undefined} box */
	open(box) {
		if (box?.folded.length)
			this.zoomTo(this.zoomed, true, box.frame);
		else if (box)
			this.zoomTo(box.frame);
	}

	/**
	 * @param {Frame} frame
	 * @param {boolean} [unfolded]
	 * @param {Frame} [cursor]
	 */
	zoomTo(frame, unfolded = this.unfolded, cursor = frame) {
		this.place.choose({ zoom: keyOf(frame) + (unfolded ? UNFOLDED : '') });
		this.cursor = cursor;
		const element = this.showCursor();

		// Scrolling away from the field would hide what is being typed.
		if (document.activeElement === this.picture)
			element?.scrollIntoView({ block: 'nearest' });
	}

	zoomToNextMatch() {
		const { outermost = [] } = this.matches ?? {};

		if (outermost.length)
			this.zoomTo(outermost[(outermost.indexOf(this.zoomed) + 1) % outermost.length], false);
	}

	reset() {
		this.cursor = this.root;
		this.place.choose({ zoom: '', text: '' });
	}

	/** @param {Box | undefined} box */
	describe(box) {
		if (!box)
			return;
		const { name, label } = box.frame;

		this.details.replaceChildren(el('b', {}, label), ' ', boxNumbers(box, this.root),
			label === name ? '' : el('div', { class: 'quiet' }, name));
		this.picture.title = name;
	}

	showCursor() {
		const box = this.cursorBox();
		const element = this.picture.children.item(this.boxes.indexOf(box));

		this.picture.querySelector('.cursor')?.classList.remove('cursor');
		element?.classList.add('cursor');
		this.describe(box);
		return element;
	}

	showNumbers() {
		const { matches, zoomed } = this;
		const areTooFew = zoomed.samples > 0 && zoomed.samples < this.tellingSamples;

		this.total.textContent = matches && matchesText(matches, this.root);
		this.total.dataset.value = String(matches?.total ?? '');
		this.next.hidden = !matches?.total;
		this.samples.textContent = samplesText(zoomed, areTooFew);
		this.samples.className = areTooFew ? 'warning' : 'quiet';
	}

	show() {
		const { zoom, text } = this.place.chosen();

		if (!differ(this.drawnFrom, [zoom, text, isPrinting]))
			return;
		this.drawnFrom = [zoom, text, isPrinting];
		this.unfolded = zoom.endsWith(UNFOLDED);
		this.zoomed = frameWithKey(this.root, zoom.replace(UNFOLDED, ''));
		this.matches = text.trim() ? search(this.root, text.trim()) : null;
		const { boxes, levels, isDeep } = layOut(this.zoomed, this.unfolded || isPrinting);

		// Setting it to what it already is would end the composing of a character.
		if (this.field.value !== text)
			this.field.value = text;
		this.levels.hidden = !isDeep;
		this.levels.textContent = `All ${count(levels)} levels`;
		this.levels.ariaPressed = String(this.unfolded);
		this.boxes = boxes;
		this.picture.classList.toggle('searched', Boolean(this.matches));
		this.picture.style.height = `${heightOf(boxes)}px`;
		this.picture.replaceChildren();
		for (const box of boxes)
			this.picture.append(boxElement(box, this.zoomed, this.matches));
		this.showNumbers();
		this.showCursor();
	}
}

function showAll() {
	for (const graph of graphs.values())
		graph.show();
}

onUpdate(showAll);
for (const type of ['beforeprint', 'afterprint'])
	addEventListener(type, () => {
		isPrinting = type === 'beforeprint';
		showAll();
	});
