// SPDX-License-Identifier: GPL-2.0-only
/** A flame graph's boxes as elements, and the way from one to another by the arrow keys. */

/**
 * @import { Box } from './flame_layout.js'
 * @import { Frame, Matches } from './flame_tree.js'
 */
import { STATES, colorOfName } from './colors.js';
import { el } from './dom.js';
import { boxLabel } from './flame_text.js';

const ROW_HEIGHT = 19;
const NARROWEST_LABELLED = 1 / 60;
const NEARLY_ALL = 0.9;

/** @param {Frame} frame */
function colorOf({ kind, name }) {
	if (kind === 'function')
		return colorOfName(name, 'var(--call-lightness)');
	if (kind === 'wait')
		return `var(--${STATES.find((it) => name === `[${it}]`) ?? 'blocked'})`;
	return kind === 'syscall' || kind === 'kernel' ? 'var(--syscall)' : 'var(--line)';
}

/**
 * A fold counts as a match if one is nearly as wide as it.
 * @param {Box} box
 * @param {Matches} matches
 */
function isMatch({ frame, folded }, { frames }) {
	return frames.has(frame) || folded.some((it) => frames.has(it) && it.total >= frame.total * NEARLY_ALL);
}

/**
 * Whether a match is out of sight in it: folded, or too narrow to draw.
 * @param {Box} box
 * @param {Matches} matches
 */
function hidesMatch({ frame, folded, below }, { frames, callers }) {
	const drawn = new Set([...folded, ...below.map((it) => it.frame)]);

	return folded.some((it) => frames.has(it)) || (folded.length ? folded : [frame]).some(({ children }) =>
		children.some((it) => !drawn.has(it) && (frames.has(it) || callers.has(it))));
}

/**
 * @param {Box} box
 * @param {Frame} zoomed
 * @param {Matches | null} matches
 */
export function boxElement(box, zoomed, matches) {
	const { frame, row, left, width } = box;
	const isFold = box.folded.length > 0;
	const isCaller = frame.depth < zoomed.depth;
	const element = el('div', {
		class: [
			isFold ? 'fold' : `${frame.kind}-box`,
			isCaller && 'caller',
			matches && isMatch(box, matches) && 'match',
			!isCaller && matches && hidesMatch(box, matches) && 'hides-match',
		].filter(Boolean).join(' '),
		attributes: isFold ? {} : { 'data-name': frame.name, 'data-value': frame.total },
		style: { top: `${row * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` },
	}, width > NARROWEST_LABELLED && boxLabel(box));

	element.style.setProperty('--color', colorOf(frame));
	return element;
}

/** @param {Box[]} boxes */
export function heightOf(boxes) {
	return ROW_HEIGHT * (1 + boxes.reduce((last, { row }) => Math.max(last, row), 0));
}

/**
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {number} step
 */
function beside(boxes, from, step) {
	const row = boxes.filter((it) => it.row === from.row);

	return row[row.indexOf(from) + step];
}

/** @type {Record<string, (boxes: Box[], from: Box) => Box | null | undefined>} */
export const MOVES = {
	ArrowUp: (_, { above }) => above,
	ArrowDown: (_, { below }) => [...below].sort((a, b) => b.width - a.width)[0],
	ArrowLeft: (boxes, from) => beside(boxes, from, -1),
	ArrowRight: (boxes, from) => beside(boxes, from, 1),
	Home: (boxes) => boxes[0],
};
