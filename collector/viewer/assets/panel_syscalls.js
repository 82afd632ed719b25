// SPDX-License-Identifier: GPL-2.0-only
/** The Syscalls tab. */

/** @import { Asker, Panel } from './panels.js' */
import { el, quiet } from './dom.js';
import { scope, showTime } from './selection.js';
import { state } from './state.js';
import { trace } from './trace.js';
import { NO_SYSCALLS, failuresView, syscallsView } from './view_syscalls.js';

/** @param {Asker} ask */
async function make(ask) {
	const answer = trace.overview.groups.syscall ? await ask('syscalls', scope()) : null;

	return answer?.syscalls.length ?
		[el('div', { class: 'columns' }, syscallsView(answer), failuresView(answer, showTime))] :
		[quiet(NO_SYSCALLS)];
}

/** @type {Panel} */
export const syscallsPanel = {
	title: 'Syscalls',
	uses: () => [state.span, state.thread],
	make,
};
