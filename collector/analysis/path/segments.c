// SPDX-License-Identifier: GPL-2.0-only
/* Cuts a walk's segments where the reason, function or CPU's holder changes, and joins like ones. */
#include "analysis/network/network.h"
#include "analysis/path/path_private.h"

static bool continues(const struct segment *earlier, const struct segment *later)
{
	return earlier->thread == later->thread && earlier->state == later->state &&
	       earlier->flags == later->flags && earlier->cpu == later->cpu &&
	       earlier->node == later->node && earlier->object == later->object &&
	       earlier->counterpart == later->counterpart && earlier->waiter == later->waiter &&
	       earlier->for_request == later->for_request && earlier->evidence == later->evidence &&
	       earlier->asleep_at == later->asleep_at && earlier->waiter_at == later->waiter_at;
}

/* before is the thread that the path was with until the held segment's start. */
static void release_held(struct segment_sink *sink, u32 before)
{
	struct segment *held = &sink->held;

	if (!held->end)
		return;
	held->moved = held->thread != before;
	held->link = held->moved ? sink->move : LINK_NONE;
	sink->visit(sink->context, held);
}

static void pass_on(struct segment_sink *sink, struct segment *segment, u64 start, u64 end)
{
	struct segment *held = &sink->held;

	if (start >= end)
		return;
	if (held->end && continues(segment, held)) {
		held->start = start;
		held->occurrences += segment->occurrences;
	} else {
		release_held(sink, segment->thread);
		*held = *segment;
		held->start = start;
		held->end = end;
	}
	segment->occurrences = 0;
	sink->move = LINK_NONE;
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

static void add_part(struct segment_sink *sink, const struct thread *thread,
		     struct segment *segment)
{
	struct call_store *calls = sink->paths->calls;
	bool has_calls = calls && !(segment->flags & SEGMENT_UNFOLLOWED) &&
			 call_store_has_calls(calls, thread);
	const struct call_node *node;

	if (segment->start >= segment->end)
		return;
	/* A trace with no scheduler events still knows the functions. */
	if (has_calls && (segment->state == STATE_RUNNING || segment->state == STATE_UNKNOWN)) {
		add_by_function(sink, thread, segment);
		return;
	}
	node = has_calls ? call_store_stack_at(calls, thread, segment->end - 1) : NULL;
	segment->node = node ? node->index : NO_INDEX;
	/* Whoever ran while its quota was used up did not take the CPU from it. */
	if (segment->state == STATE_RUNNABLE &&
	    segment_evidence(sink->paths, segment)->reason != REASON_THROTTLED)
		add_by_holder(sink, thread, segment);
	else
		pass_on(sink, segment, segment->start, segment->end);
}

/* Of the connection that the segment waits for. */
static bool last_delay(const struct reasons *reasons, const struct segment *segment, u64 from,
		       struct stall *delay)
{
	const struct network *network = reasons_network(reasons);
	bool found;

	if (likely(!network_has_delays(network)))
		return false;
	if (segment->object != NO_INDEX)
		found = network_last_delay(network, segment->object, from, segment->end, delay);
	else
		found = network_last_stall(network, segment->thread,
					   segment->flags & SEGMENT_DEFERRED ? WAITS_STATED :
									       WAITS_GUESSED_TOO,
					   from, segment->end, delay);
	if (!found)
		return false;
	/* The link may know more about the same cause. */
	if (evidence_by_id(reasons, segment->evidence)->reason ==
	    evidence_by_id(reasons, delay->evidence)->reason)
		delay->evidence = segment->evidence;
	return true;
}

static bool last_stall(const struct reasons *reasons, const struct thread *thread,
		       const struct segment *segment, struct stall *stall)
{
	bool found = reasons_last_stall(reasons, thread, segment->start, segment->end, stall);
	struct stall throttle;

	/* A goroutine that waits for a thread is held by whatever quota holds the threads. */
	if (unlikely(thread->goroutine) && segment->state == STATE_RUNNABLE &&
	    reasons_last_throttle(reasons, thread->process, found ? stall->end : segment->start,
				  segment->end, &throttle)) {
		*stall = throttle;
		return true;
	}
	return (state_is_sleep(segment->state) &&
		last_delay(reasons, segment, found ? stall->end : segment->start, stall)) ||
	       found;
}

void segment_sink_add(struct segment_sink *sink, struct segment *segment)
{
	const struct thread *thread = timeline_thread(sink->paths->timeline, segment->thread);
	struct stall stall;

	segment->end = MIN(segment->end, sink->end);
	while (last_stall(sink->paths->reasons, thread, segment, &stall)) {
		struct segment after = *segment, stalled = *segment;

		after.start = stalled.end = MIN(stall.end, segment->end);
		stalled.start = MAX(stall.start, segment->start);
		stalled.evidence = stall.evidence;
		stalled.occurrences = stall.end <= segment->end ? stall.occurrences : 0;
		add_part(sink, thread, &after);
		add_part(sink, thread, &stalled);
		segment->end = stalled.start;
		segment->occurrences = 0;
	}
	add_part(sink, thread, segment);
}

void segment_sink_finish(struct segment_sink *sink, u32 thread)
{
	release_held(sink, thread);
}
