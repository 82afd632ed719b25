// SPDX-License-Identifier: GPL-2.0-only
/**
 * Fetches the visible lanes at the resolution of the screen, one request at a time. Until an
 * answer comes, the last one is drawn, stretched to the new view.
 */

/** @import { Lane, Picture } from '../answers.js' */
import { ask } from './api.js';

/** @typedef {{picture: Picture, lane: Lane}} Drawn */

/** @type {Picture | null} */
let latest = null;
let wanted = '';
let answered = '';
let asking = false;

/**
 * @param {string} name
 * @returns {Drawn | null}
 */
export function laneOf(name) {
	return latest?.lanes[name] ? { picture: latest, lane: latest.lanes[name] } : null;
}

/**
 * @param {string} url
 * @param {(error?: unknown) => void} done called for each answer
 * @returns {boolean} whether the answer to this url is here
 */
export function wantPicture(url, done) {
	wanted = url;
	if (asking || wanted === answered)
		return wanted === answered;
	asking = true;
	/** @type {(picture: Picture | null, error?: unknown) => void} */
	const settle = (picture, error) => {
		latest = picture ?? latest;
		answered = url;
		asking = false;
		done(error);
	};

	ask(url).then(settle, (error) => settle(null, error));
	return false;
}
