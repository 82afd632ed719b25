// SPDX-License-Identifier: GPL-2.0-only
/* Cuts a walk's segments where the function or the CPU's holder changes, and joins like ones. */
#include "analysis/path_private.h"

/* Calls are found forwards and given backwards: this bounds how many are held at once. */
#define CALLS_WINDOW_NS (20 * NSEC_PER_MSEC)

static bool continues(const struct segment *earlier, const struct segment *later)
{
	return earlier->thread == later->thread && earlier->state == later->state &&
	       earlier->flags == later->flags && earlier->cpu == later->cpu &&
	       earlier->node == later->node && earlier->object == later->object &&
	       earlier->counterpart == later->counterpart && earlier->waiter == later->waiter &&
	       earlier->asleep_at == later->asleep_at && earlier->waiter_at == later->waiter_at;
}

static void pass_on(struct segment_sink *sink, const struct segment *segment, u64 start, u64 end)
{
	struct segment *held = &sink->held;

	if (start >= end)
		return;
	if (held->end && continues(segment, held)) {
		held->start = start;
		return;
	}
	if (held->end)
		sink->visit(sink->context, held);
	*held = *segment;
	held->start = start;
	held->end = end;
}

static bool collect_stretch(void *context, const struct stored_call *call)
{
	g_array_append_vals(context, call, 1);
	return true;
}

static void add_by_function(struct segment_sink *sink, const struct thread *thread,
			    struct segment *segment)
{
	if (!sink->stretches)
		sink->stretches = g_array_new(FALSE, FALSE, sizeof(struct stored_call));
	for (u64 end = segment->end; end > segment->start;) {
		u64 from = end - MIN(end - segment->start, CALLS_WINDOW_NS);

		g_array_set_size(sink->stretches, 0);
		call_store_each_innermost(sink->paths->calls, thread, from, end, collect_stretch,
					  sink->stretches);
		for (guint i = sink->stretches->len; i--;) {
			const struct stored_call *call =
				&g_array_index(sink->stretches, struct stored_call, i);

			segment->node = NO_INDEX;
			pass_on(sink, segment, call->end, end);
			segment->node = call->node->index;
			pass_on(sink, segment, call->start, MIN(call->end, end));
			end = MIN(call->start, end);
		}
		segment->node = NO_INDEX;
		pass_on(sink, segment, from, end);
		end = from;
	}
}

static void add_by_holder(struct segment_sink *sink, const struct thread *thread,
			  struct segment *segment)
{
	struct series *cpu = timeline_cpu(sink->paths->timeline, thread->host, segment->cpu);
	u64 index = series_count_until(cpu, segment->end - 1);
	struct occupancy occupancy;
	u64 end = segment->end;

	while (end > segment->start && series_get(cpu, --index, &occupancy)) {
		u64 start = MAX(occupancy.start, segment->start);

		segment->counterpart = occupancy.thread;
		pass_on(sink, segment, start, end);
		end = start;
	}
	segment->counterpart = NO_INDEX;
	pass_on(sink, segment, segment->start, end);
}

void segment_sink_add(struct segment_sink *sink, struct segment *segment)
{
	const struct thread *thread = timeline_thread(sink->paths->timeline, segment->thread);
	struct call_store *calls = sink->paths->calls;
	bool has_calls = calls && call_store_rows(calls, thread);
	const struct call_node *node;

	segment->end = MIN(segment->end, sink->end);
	if (segment->start >= segment->end)
		return;
	/* A trace with no scheduler events still knows the functions. */
	if (has_calls && (segment->state == STATE_RUNNING || segment->state == STATE_UNKNOWN)) {
		add_by_function(sink, thread, segment);
		return;
	}
	node = has_calls ? call_store_stack_at(calls, thread, segment->end - 1) : NULL;
	segment->node = node ? node->index : NO_INDEX;
	if (segment->state == STATE_RUNNABLE)
		add_by_holder(sink, thread, segment);
	else
		pass_on(sink, segment, segment->start, segment->end);
}

void segment_sink_finish(struct segment_sink *sink)
{
	if (sink->held.end)
		sink->visit(sink->context, &sink->held);
	g_clear_pointer(&sink->stretches, g_array_unref);
}
