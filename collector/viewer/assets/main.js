// SPDX-License-Identifier: GPL-2.0-only
/** Starts the viewer, and shows the trace as it is being read. */

import { ask, question } from './api.js';
import { startCursor } from './cursor.js';
import { startDrawer } from './drawer.js';
import { startGestures } from './gestures.js';
import { showProblem, startHeader } from './header.js';
import { startKeys } from './keys.js';
import { startMinimap } from './minimap.js';
import { startScrolling } from './scrolling.js';
import { startSelection } from './selection.js';
import { update } from './state.js';
import { startTimeline } from './timeline.js';
import { setOverview, trace } from './trace.js';

/** Each look takes time from the reading. */
const LOOK_EVERY_MS = 300;

async function look() {
	setOverview(await ask(question('overview')));
	update();
	if (!trace.overview.loaded)
		setTimeout(() => look().catch(showProblem), LOOK_EVERY_MS);
}

// In this order, since each part's listener uses what those before it have worked out.
startHeader();
startSelection();
startScrolling();
startMinimap();
startTimeline();
startDrawer();
startGestures();
startCursor();
startKeys();
look().catch(showProblem);
