// SPDX-License-Identifier: GPL-2.0-only
/* Cuts a walk's segments where the function or the CPU's holder changes, and joins like ones. */
#include "analysis/path_private.h"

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

static void add_by_function(struct segment_sink *sink, const struct thread *thread,
			    struct segment *segment)
{
	for (u64 end = segment->end, since; end > segment->start; end = since) {
		const struct call_node *node =
			call_store_stack_since(sink->paths->calls, thread, end - 1, &since);

		segment->node = node ? node->index : NO_INDEX;
		pass_on(sink, segment, MAX(since, segment->start), end);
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
}
