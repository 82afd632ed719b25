// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/rounds.h"

#include <stdio.h>

#include "recorded/recording.h"
#include "trace/trace.h"

#define MOST_SPOILED_ROUNDS 6
/* Runtimes take so many shorter ones that they would spoil most rounds. */
#define LONG_SLEEP (60 * NSEC_PER_MSEC)

static int compare_values(const void *left, const void *right)
{
	s64 a = *(const s64 *)left, b = *(const s64 *)right;

	return (a > b) - (a < b);
}

s64 median_of(GArray *values)
{
	if (!values->len)
		test_fail("there is no round to take the median of");
	g_array_sort(values, compare_values);
	return g_array_index(values, s64, values->len / 2);
}

void require_counted_loss(const char *trace)
{
	json_t *info = WAKELINE_JSON("info", "-i", trace);

	if (!j_int(info, "lost") && (test_in_vm() || !j_int(info, "missed_switches")))
		test_fail("time is unknown, with no events lost and %" PRId64 " switches missed",
			  j_int(info, "missed_switches"));
}

static bool ends_long_sleep(GHashTable *asleep_since, struct thread *thread, u64 now)
{
	u64 since = KEY_INT(g_hash_table_lookup(asleep_since, thread));

	return g_hash_table_remove(asleep_since, thread) && now - since >= LONG_SLEEP;
}

/* From the scheduler's own events: a long sleep of a chosen thread that ends with no wake-up. */
static bool lacks_wakeup(const char *path)
{
	g_autoptr(GHashTable) asleep_since = g_hash_table_new(NULL, NULL);
	const struct event *ev;
	struct trace *trace;
	bool lacks = false;

	trace = open_trace(path);
	while (!lacks && trace_next(trace, &ev) > 0) {
		if (ev->type == WL_EV_SCHED_WAKING)
			g_hash_table_remove(asleep_since, ev->peer);
		if (ev->type != WL_EV_SCHED_SWITCH)
			continue;
		/* Its switch-in may be missing too. */
		lacks = ends_long_sleep(asleep_since, ev->peer, ev->time) ||
			ends_long_sleep(asleep_since, ev->thread, ev->time);
		if (ev->sched_switch.prev_state == WL_STATE_SLEEPING &&
		    !(ev->thread->flags & (WL_TASK_KERNEL | WL_TASK_OUTSIDE)))
			g_hash_table_insert(asleep_since, ev->thread, INT_KEY(ev->time));
	}
	trace_destroy(trace);
	return lacks;
}

bool round_is_spoiled(const char *trace, s64 unknown_ns)
{
	static int spoiled;

	if (unknown_ns) {
		require_counted_loss(trace);
		fprintf(stderr, "# a loss left %" PRId64 " ns unknown\n", unknown_ns);
	} else if (!test_in_vm() && lacks_wakeup(trace)) {
		fprintf(stderr, "# a long sleep has no wake-up in the trace\n");
	} else {
		return false;
	}
	if (++spoiled > MOST_SPOILED_ROUNDS)
		test_fail("losses spoiled %d rounds", spoiled);
	return true;
}
