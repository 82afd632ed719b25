// SPDX-License-Identifier: GPL-2.0-only
/** Asks the server. The shapes of its answers are in ../answers*.d.ts. */

/** @typedef {Record<string, string | number | number[] | string[] | null | undefined>} Arguments */

/**
 * @param {string} name
 * @param {Arguments} args those that are null are left out
 */
export function question(name, args = {}) {
	const query = new URLSearchParams();

	for (const [key, value] of Object.entries(args))
		if (value !== null && value !== undefined)
			query.set(key, String(value));
	return `api/${name}?${query}`;
}

/**
 * @param {string} url from question()
 * @param {AbortSignal} [signal] the server also stops working on it
 * @returns {Promise<any>}
 */
export async function ask(url, signal) {
	const response = await fetch(url, { signal }).catch((error) => {
		throw signal?.aborted ? error : new Error('The viewer has stopped; run it again.');
	});

	if (!response.ok)
		throw new Error(await response.text());
	return response.json();
}

const REMEMBERED = 32;

/** @type {Map<string, unknown>} */
const answers = new Map();

/**
 * For answers that cost a pass over the trace.
 * @param {string} url
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function askOnce(url, signal) {
	const answer = answers.get(url) ?? await ask(url, signal);

	answers.delete(url);
	answers.set(url, answer);
	if (answers.size > REMEMBERED)
		answers.delete([...answers.keys()][0]);
	return answer;
}

/** @param {unknown} error */
export function messageOf(error) {
	return error instanceof Error ? error.message : String(error);
}
