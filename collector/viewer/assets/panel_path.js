// SPDX-License-Identifier: GPL-2.0-only
/** The Critical path tab. */

/** @import { Panel } from './panels.js' */
import { control } from './control.js';
import { el, quiet } from './dom.js';
import { stopFollowing, toggleWakeupsOnly } from './selection.js';
import { state, update } from './state.js';
import { reveal } from './timeline.js';
import { trace } from './trace.js';
import { pathTitle, pathView } from './view_path.js';

function make() {
	if (!trace.path)
		return [quiet(trace.awaited ? 'Following…' :
			'Click a call or a thread’s name, or drag out a span, and then choose Follow.')];
	return [el('div', { class: 'tools' },
		el('h3', {}, pathTitle(trace.path)),
		control('path-wakeups', 'Wake-ups only', toggleWakeupsOnly, Boolean(state.wakeups)),
		control('path-others', 'Show other threads', () => update({ others: state.others ? '' : '1' }),
			Boolean(state.others)),
		control('path-stop', 'Stop following', stopFollowing),
		trace.path.request && control('path-requests', 'All requests', () => update({ tab: 'requests' }))),
	pathView(trace.path, reveal)];
}

/** @type {Panel} */
export const pathPanel = {
	title: 'Critical path',
	uses: () => [trace.path, trace.awaited && !trace.path, state.others],
	make,
};
