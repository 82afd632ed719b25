// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading_states.h"

int reading_load(const struct reading *reading, struct timeline *timeline)
{
	return timeline_load(timeline) ?: reading_check_window(reading);
}

int reading_require_scheduling(const struct reading *reading, const struct timeline *timeline)
{
	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		struct times times;

		states_times(timeline->states, timeline_thread(timeline, i), timeline->end, &times);
		if (times_total(&times) > times.ns[STATE_UNKNOWN])
			return 0;
	}
	return reading_require(reading, WL_GROUP_BIT(SCHED));
}
