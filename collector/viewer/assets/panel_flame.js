// SPDX-License-Identifier: GPL-2.0-only
/** The Flame graph tab. */

/** @import { Panel } from './panels.js' */
import { scope } from './selection.js';
import { state } from './state.js';
import { flameView } from './view_flame.js';

/** @type {Panel} */
export const flamePanel = {
	title: 'Flame graph',
	uses: () => [state.span, state.thread, state.weight],
	make: async (ask) => [flameView(await ask('flame', scope()))],
};
