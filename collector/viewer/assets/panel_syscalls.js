// SPDX-License-Identifier: GPL-2.0-only
/** The Syscalls tab. */

/**
 * @import { SyscallsAnswer } from '../answers_tables.js'
 * @import { Asker, Panel } from './panels.js'
 */
import { el, quiet } from './dom.js';
import { scope, showTime } from './selection.js';
import { state, update } from './state.js';
import { reveal } from './timeline.js';
import { trace } from './trace.js';
import { NO_SYSCALLS, failuresView, syscallsView } from './view_syscalls.js';

/**
 * @param {number} time
 * @param {number} thread
 */
function showFailure(time, thread) {
	showTime(time);
	reveal(thread);
}

/**
 * Most groups come with all of their objects, and open with no other pass over the trace.
 * @param {Asker} ask
 * @returns {Promise<SyscallsAnswer>}
 */
async function askSyscalls(ask) {
	/** @type {SyscallsAnswer} */
	const answer = await ask('syscalls', scope());
	const open = answer.groups.find(({ key }) => key === state.failure);

	return open && open.objects.length < open.nr_objects ?
		ask('syscalls', { ...scope(), failure: open.key }) : answer;
}

/** @param {Asker} ask */
async function make(ask) {
	const answer = trace.overview.groups.syscall ? await askSyscalls(ask) : null;

	if (!answer?.syscalls.length)
		return [quiet(NO_SYSCALLS)];
	return [el('div', { class: 'columns' },
		failuresView(answer, showFailure, {
			key: state.failure,
			toggle: (key) => update({ failure: key === state.failure ? '' : key }),
		}),
		syscallsView(answer))];
}

/** @type {Panel} */
export const syscallsPanel = {
	title: 'Syscalls',
	uses: () => [state.span, state.thread, state.failure],
	make,
};
