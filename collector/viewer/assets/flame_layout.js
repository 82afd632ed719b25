// SPDX-License-Identifier: GPL-2.0-only
/**
 * Where a flame graph's boxes go. A graph that is too deep for a screen is folded: a long run of
 * frames that do little but call the next becomes one box, and so does all below the last row.
 *
 *	[ main                  ]        [ main                  ]
 *	[ visit             ]            [ visit             ]
 *	   ... 300 more ...        =>    [ ⋯ 300 frames      ]
 *	[ visit             ]            [ visit             ]
 *	[ parse  ][ write   ]            [ parse  ][ write   ]
 */

/** @import { Frame } from './flame_tree.js' */
import { callersOf, walk } from './flame_tree.js';

/**
 * @typedef {object} Box
 * @property {Frame} frame
 * @property {Frame[]} folded the frames that it stands for, if it is a fold
 * @property {number} row
 * @property {number} left as a part of the graph's width, like the next
 * @property {number} width
 * @property {Box | null} above
 * @property {Box[]} below
 */

const NARROWEST = 1 / 1000;
const MAX_ROWS = 24;
/** Of a run, this many frames stay in sight at each end. */
const RUN_ENDS = 2;
const SHORTEST_FOLD = 3;
/** A run ends where it has lost more of its width than this. */
const RUN_NARROWING = 0.1;

/**
 * @param {Frame} frame
 * @param {number} least
 */
function runFrom(frame, least) {
	const run = [frame];

	for (;;) {
		const wide = run[run.length - 1].children.filter(({ total }) => total >= least);

		if (wide.length !== 1 || wide[0].total < frame.total * (1 - RUN_NARROWING))
			return run;
		run.push(wide[0]);
	}
}

/**
 * The frame and its descendants that are wide enough to draw.
 * @param {Frame} top
 * @param {number} least
 */
function drawable(top, least) {
	/** @type {Frame[]} */
	const frames = [];

	walk(top, (frame) => frame.total >= least && frames.push(frame) > 0);
	return frames;
}

/** @param {Frame[]} frames */
export function levelsOf(frames) {
	return new Set(frames.map(({ depth }) => depth)).size;
}

/**
 * @typedef {object} Layout
 * @property {Box[]} boxes each before those below it, and those of a row from left to right
 * @property {number} whole the time that fills the width
 * @property {number} least the time of the narrowest box
 * @property {boolean} folds
 */

/**
 * @param {Layout} layout
 * @param {Pick<Box, 'above' | 'frame' | 'left' | 'folded'>} parts
 */
function place({ boxes, whole }, parts) {
	const { above, frame } = parts;
	/** @type {Box} */
	const box = {
		...parts, row: above ? above.row + 1 : 0, width: Math.min(frame.total / whole, 1), below: [],
	};

	above?.below.push(box);
	boxes.push(box);
	return box;
}

/**
 * @param {Layout} layout
 * @param {Box | null} above
 * @param {Frame[]} run each is the caller of the next
 * @param {number} left
 * @returns {Box | null} the last; null if the rows have run out
 */
function placeRun(layout, above, run, left) {
	const middle = layout.folds ? run.slice(RUN_ENDS, -RUN_ENDS) : [];

	for (let at = 0; at < run.length;) {
		const frame = run[at];
		const rest = layout.folds && above?.row === MAX_ROWS - 2 ? drawable(frame, layout.least) : [];
		const folded = at === RUN_ENDS && middle.length >= SHORTEST_FOLD ? middle : [];

		if (rest.length > 1) {
			place(layout, { above, frame, left, folded: rest });
			return null;
		}
		above = place(layout, { above, frame, left, folded });
		at += folded.length || 1;
	}
	return above;
}

/**
 * @param {Layout} layout
 * @param {Box | null} above
 * @param {Frame} frame
 * @param {number} left
 */
function placeTree(layout, above, frame, left) {
	const last = placeRun(layout, above, runFrom(frame, layout.least), left);

	for (const child of last?.frame.children ?? []) {
		if (child.total >= layout.least)
			placeTree(layout, last, child, left);
		left += child.total / layout.whole;
	}
}

/**
 * @param {Frame} zoomed the frame that fills the width
 * @param {boolean} unfolded
 */
export function layOut(zoomed, unfolded) {
	const least = zoomed.total * NARROWEST;
	const levels = zoomed.depth + levelsOf(drawable(zoomed, least));
	const isDeep = levels > MAX_ROWS;
	/** @type {Layout} */
	const layout = { boxes: [], whole: zoomed.total, least, folds: isDeep && !unfolded };

	placeTree(layout, placeRun(layout, null, callersOf(zoomed), 0), zoomed, 0);
	return { boxes: layout.boxes, levels, isDeep };
}
