// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading_states.h"

#include "base/units.h"
#include "output/terminal.h"

int reading_load(const struct reading *reading, struct timeline *timeline)
{
	int err = timeline_load(timeline);

	terminal_progress(1);
	if (!err && reading->window.from && timeline->trace->end <= reading->window.from &&
	    reading->window.from < reading->window.to)
		return fail(-ERANGE, "--time starts at %s, after the trace's end; %s",
			    DURATION(reading->window.from), "'wakeline info' gives its length");
	return err;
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

int fail_no_such_thread(const struct reading *reading)
{
	const GPtrArray *threads = reading->trace->catalog->threads;
	const GArray *ids = reading->tids ?: reading->pids;

	for (guint i = 0; ids && i < threads->len; i++) {
		const struct thread *thread = threads->pdata[i];

		if (thread->flags & WL_TASK_OUTSIDE && reading_wants(reading, thread))
			return fail(-ESRCH, "%s/%u is only named in this trace; record with -p %u",
				    thread->comm, thread->tid, thread->process->pid);
	}
	if (!ids || !ids->len)
		return fail(-ESRCH, "the trace has no threads");
	return fail(-ESRCH, "the trace has no %s %u; 'wakeline threads' lists those it has",
		    reading->tids ? "thread" : "process", g_array_index(ids, u32, 0));
}
