// SPDX-License-Identifier: GPL-2.0-only
/** A flame graph's boxes as a tree, and the search in it. */

/** @import { FlameBox, FlameName } from '../answers_flame.js' */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} label
 * @property {string} kind
 * @property {number} depth
 * @property {number} total
 * @property {number} self
 * @property {number} samples
 * @property {number} hash of the names from the root to it
 * @property {Frame | null} parent
 * @property {Frame[]} children in order of name
 */

/**
 * @typedef {object} Matches
 * @property {Set<Frame>} frames
 * @property {Frame[]} outermost those that are in no other, widest first
 * @property {Set<Frame>} callers of any of the frames
 * @property {number} total
 * @property {number} samples
 * @property {number} unsearched time outside the matches, in frames or parts of names not sent
 */

/** As in the server's enum flame_kind. */
const KINDS = ['root', 'thread', 'function', 'syscall', 'wait', 'kernel'];
const NUMBERS_PER_NARROW_BOX = 6;

/**
 * @param {number} hash
 * @param {string} text
 */
function mixed(hash, text) {
	for (let i = 0; i < text.length; i++)
		hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
	return hash >>> 0;
}

/**
 * @param {Frame[]} stack the last frame at each depth, which this one joins
 * @param {FlameName} names
 * @param {number[]} numbers
 */
function addFrame(stack, { name, label = name }, [kind, depth, total, self, samples]) {
	const parent = stack[depth - 1] ?? null;

	stack[depth] = {
		name, label, kind: KINDS[kind], depth, total, self, samples, hash: 0, parent, children: [],
	};
	parent?.children.push(stack[depth]);
}

/**
 * Calls visit for each frame before its children, and for those only if it returns true.
 * @param {Frame} root
 * @param {(frame: Frame) => boolean} visit
 */
export function walk(root, visit) {
	const waiting = [root];

	for (let frame; (frame = waiting.pop());)
		if (visit(frame))
			for (const child of frame.children)
				waiting.push(child);
}

/** @param {Frame} frame */
function arrangeChildren({ children, hash }) {
	children.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
	// Long names may be the same as far as they were sent.
	children.forEach((child, at) => {
		const namesake = children[at - 1]?.name === child.name && children[at - 1];

		child.hash = mixed(namesake ? namesake.hash : hash, `;${child.name}`);
	});
	return true;
}

/**
 * @param {FlameBox[]} boxes at least one
 * @returns {Frame} the root
 */
export function treeOf(boxes) {
	const { names = [] } = boxes[0];
	/** @type {Frame[]} */
	const stack = [];

	for (const box of boxes) {
		const { narrow = [] } = box;

		addFrame(stack, box, [box.kind, box.depth, box.total, box.self, box.samples ?? 0]);
		for (let at = 0; at < narrow.length; at += NUMBERS_PER_NARROW_BOX)
			addFrame(stack, names[narrow[at]], narrow.slice(at + 1, at + NUMBERS_PER_NARROW_BOX));
	}
	walk(stack[0], arrangeChildren);
	return stack[0];
}

/**
 * What a URL calls the frame. It is the same for that stack in any span, and for any kind of time.
 * @param {Frame} frame
 */
export function keyOf({ depth, hash }) {
	return depth ? `${depth}-${hash.toString(36)}` : '';
}

/**
 * @param {Frame} root which is also the answer if no frame has the key
 * @param {string} key
 */
export function frameWithKey(root, key) {
	const depth = parseInt(key, 10);
	let found = root;

	walk(root, (frame) => {
		if (frame.depth === depth && keyOf(frame) === key)
			found = frame;
		return frame.depth < depth;
	});
	return found;
}

/**
 * From the root to the frame's parent.
 * @param {Frame} frame
 */
export function callersOf(frame) {
	const callers = [];

	for (let at = frame.parent; at; at = at.parent)
		callers.push(at);
	return callers.reverse();
}

/**
 * @param {Frame[]} frames
 * @param {'total' | 'samples'} member
 */
export function sumOf(frames, member) {
	return frames.reduce((sum, frame) => sum + frame[member], 0);
}

/**
 * @param {Frame} root
 * @param {Set<Frame>} matches
 */
function unsearchedTime(root, matches) {
	let ns = 0;

	walk(root, (frame) => {
		if (matches.has(frame))
			return false;
		const isCut = frame.name.endsWith('…');

		ns += frame.total - (isCut ? sumOf(outermostOf(frame, matches), 'total') :
			frame.self + sumOf(frame.children, 'total'));
		return !isCut;
	});
	return ns;
}

/**
 * @param {Frame} root
 * @param {Set<Frame>} matches
 */
function outermostOf(root, matches) {
	/** @type {Frame[]} */
	const outermost = [];

	walk(root, (frame) => {
		if (matches.has(frame))
			outermost.push(frame);
		return !matches.has(frame);
	});
	return outermost.sort((a, b) => b.total - a.total);
}

/**
 * The frames with this text in their names, in either case.
 * @param {Frame} root
 * @param {string} text
 * @returns {Matches}
 */
export function search(root, text) {
	const wanted = text.toLowerCase();
	/** @type {Set<Frame>} */
	const frames = new Set();
	/** @type {Set<Frame>} */
	const callers = new Set();

	walk(root, (frame) => {
		if (frame === root || ![frame.name, frame.label].some((it) => it.toLowerCase().includes(wanted)))
			return true;
		frames.add(frame);
		for (let at = frame.parent; at && !callers.has(at); at = at.parent)
			callers.add(at);
		return true;
	});
	const outermost = outermostOf(root, frames);

	return {
		frames, outermost, callers,
		total: sumOf(outermost, 'total'),
		samples: sumOf(outermost, 'samples'),
		unsearched: unsearchedTime(root, frames),
	};
}
