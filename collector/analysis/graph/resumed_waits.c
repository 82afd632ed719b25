// SPDX-License-Identifier: GPL-2.0-only
/*
 * A wait that is cut short and taken up again is one wait.
 *
 *	curl    poll(5) .. 200 ms ..| poll(5) .. 1 s ..| poll(5) .. 300 ms ..| read(5)
 *	server  ........................ sleeps 1.5 s ................. write |
 *
 * Timers ended the first two sleeps, but curl went straight back to the same
 * descriptor, so all 1.5 s lead to the server. A signal cuts a wait in the same
 * way, whether the kernel restarts the syscall or the program does.
 *
 * The parts are found among the syscalls, by their results, so a part is still
 * known if its wake-up was lost. They are joined only if something other than a
 * timer ended the last: a loop that polls to the end stays a row of timer sleeps.
 *
 * The parts must be on the same futex, descriptor, child or set of descriptors. The
 * work between them must be brief, read no data, send nothing on the connection
 * that is waited for, and not wake the thread that ends the wait.
 */
#include "analysis/graph/provider.h"

/* How many other syscalls that left the CPU may lie between two parts. */
#define MAX_UNRELATED 6
/* Work near a wait's end is brief only beside the parts before it, which are met later. */
#define MAX_UNSETTLED_WORKS 3

/* What a syscall waits on. */
struct wait_target {
	enum {
		ON_NOTHING,
		ON_TIME,
		ON_FUTEX,
		ON_CHILD,
		ON_SIGNAL,
		ON_OBJECT,
		ON_DESCRIPTORS,
		ON_SYSCALL,
	} type;
	u64 id; /* an address, a pid, an object's index or a syscall's id */
	u64 descriptors; /* as syscall_polled_set(); 0 if unknown */
};

static struct wait_target target_of(enum syscall_kind kind, const struct syscall_span *span)
{
	if (syscall_only_sleeps(kind, span))
		return (struct wait_target){ ON_TIME };
	switch (kind) {
	case SYSCALL_FUTEX:
		return (struct wait_target){ ON_FUTEX, span->arg };
	case SYSCALL_WAIT:
		return (struct wait_target){ ON_CHILD, span->arg };
	case SYSCALL_SIGNAL_WAIT:
		return (struct wait_target){ ON_SIGNAL };
	default:
		break;
	}
	if (span->object != NO_INDEX)
		return (struct wait_target){ ON_OBJECT, span->object,
					     descriptor_set_of(span->arg) };
	if (syscall_polls(kind))
		return (struct wait_target){ ON_DESCRIPTORS, 0, syscall_polled_set(span) };
	/* Opening a FIFO, a semaphore, a message queue: only the syscall itself is known. */
	return (struct wait_target){ kind == SYSCALL_UNCLASSIFIED ? ON_NOTHING : ON_SYSCALL,
				     span->id };
}

static bool is_same_target(const struct wait_target *a, const struct wait_target *b)
{
	u64 common = a->descriptors & b->descriptors;

	/* Between two parts, a program may add descriptors to its set, or drop some. */
	if ((a->type == ON_DESCRIPTORS || b->type == ON_DESCRIPTORS) && common)
		return common == a->descriptors || common == b->descriptors;
	return a->type == b->type && a->type != ON_NOTHING && a->id == b->id;
}

/* A thread's sleeps within one syscall. Time whose state is unknown may have been one. */
struct part {
	u64 start;
	u64 end;
	enum state ended_by;
};

static bool find_part(struct graph *graph, const struct thread *thread,
		      const struct syscall_span *span, struct part *part)
{
	struct series *states = timeline_states(graph->timeline, thread);
	struct interval interval;

	*part = (struct part){};
	for (u64 i = series_count_until(states, span->end);
	     series_get(states, --i, &interval) && interval.end > span->start;) {
		if (interval.state <= STATE_RUNNABLE || interval.start >= span->end)
			continue;
		part->start = MAX(interval.start, span->start);
		part->end = part->end ?: MIN(interval.end, span->end);
		part->ended_by =
			part->ended_by ?:
					 uring_cause_of_sleep(graph->ring_wakeups, thread, &interval);
		part->ended_by = part->ended_by ?: interval.state;
	}
	return part->end;
}

/* For a wait for signals, a signal is the answer; only a timer's cuts it short. */
static bool was_cut_short(struct graph *graph, const struct thread *thread, enum syscall_kind kind,
			  const struct syscall_span *span, bool by_timeouts_too)
{
	struct part part;

	if (kind == SYSCALL_SIGNAL_WAIT)
		return by_timeouts_too && find_part(graph, thread, span, &part) &&
		       part.ended_by == STATE_TIMER;
	/* A ring's time-outs are operations like any other, and do not show in its result. */
	if (kind == SYSCALL_POLL_RING && by_timeouts_too && find_part(graph, thread, span, &part) &&
	    part.ended_by == STATE_TIMER)
		return true;
	return syscall_was_interrupted(span) || (by_timeouts_too && syscall_timed_out(kind, span));
}

/*
 * The nearest syscall on the same target before the one at this index, or after
 * it. The index and the target move to it.
 */
static enum syscall_kind find_neighbour(struct graph *graph, const struct thread *thread, int step,
					u64 *index, struct wait_target *target,
					struct syscall_span *span)
{
	for (int tries = 0; tries <= MAX_UNRELATED; tries++) {
		struct wait_target other;
		enum syscall_kind kind;

		*index += step;
		kind = syscall_by_index(graph, thread, *index, span);
		if (!kind)
			break;
		other = target_of(kind, span);
		if (!is_same_target(target, &other))
			continue;
		*target = other;
		return kind;
	}
	return SYSCALL_UNCLASSIFIED;
}

/* A wait for the reply to something sent in between is a new wait. */
static bool asked_anew(struct graph *graph, const struct sleep *sleep, const struct link *link,
		       u64 from, u64 to)
{
	u32 thread = sleep->thread->index, object = link->object;
	struct read_record read;

	if (link->kind != LINK_MESSAGE ||
	    !messages_sent_between(graph->messages, thread, NO_INDEX, from, to))
		return false;
	if (object == NO_INDEX && !syscall_polls(sleep->kind))
		object = sleep->syscall.object;
	if (object == NO_INDEX && graph_read_after(graph, sleep->thread, sleep->interval, &read))
		object = read.object;
	return messages_sent_between(graph->messages, thread, object, from, to);
}

/* So is a wait for a thread that was given work, or killed, in between. */
static bool prompted_source(struct graph *graph, const struct sleep *sleep, const struct link *link,
			    u64 from, u64 to)
{
	const struct thread *source = timeline_thread(graph->timeline, link->source);
	struct series *states = source ? timeline_states(graph->timeline, source) : NULL;
	struct interval interval;

	for (u64 i = series_count_until(states, to);
	     series_get(states, --i, &interval) && interval.end >= from;)
		if (interval.waker == link->target && interval.end <= to)
			return true;
	return killed_between(graph, sleep->thread, from, to);
}

/* Data that came between two parts ended the wait, unless it is the thread's own signal pipe. */
static bool got_data(struct graph *graph, const struct sleep *sleep, u64 from, u64 to)
{
	struct series *reads = messages_reads(graph->messages, sleep->thread->index);
	struct read_record read;

	return syscall_polls(sleep->kind) && series_at(reads, to, &read) && read.time > from &&
	       read.message.sender != sleep->thread->index;
}

/* Whether what ended the last part is what the thread was waiting for all along. */
static bool brings_awaited(const struct sleep *sleep, const struct link *link)
{
	if (link->kind == LINK_SIGNAL)
		return sleep->kind == SYSCALL_SIGNAL_WAIT;
	return link->kind != LINK_TIMER && link->kind != LINK_NONE;
}

void join_resumed_wait(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	struct wait_target target = target_of(sleep->kind, &sleep->syscall);
	u64 index = sleep->syscall_index, start = sleep->interval->start, long_work = 0;
	u64 most = brief_work(sleep->interval->end); /* even if it had waited since time 0 */
	bool by_timeouts_too = brings_awaited(sleep, link);
	u32 unsettled = 0;
	const struct thread *thread = sleep->thread;
	struct syscall_span span;
	enum syscall_kind kind;
	struct part part;

	if (target.type == ON_NOTHING || link->kind == LINK_COMPLETION ||
	    link->flags & LINK_DEFERRED)
		return;
	while (start > sleep->context->floor &&
	       (kind = find_neighbour(graph, thread, -1, &index, &target, &span)) &&
	       was_cut_short(graph, thread, kind, &span, by_timeouts_too)) {
		u64 work;

		/* It was only preempted, in a call that does not wait. */
		if (!find_part(graph, thread, &span, &part))
			continue;
		/* A long wait may hold a little work that is not brief beside one short part. */
		work = busy_between(graph, thread, part.end, start, most);
		if (work > brief_work(part.end - part.start)) {
			long_work += work;
			unsettled++;
		}
		if (long_work > most || unsettled > MAX_UNSETTLED_WORKS ||
		    got_data(graph, sleep, part.end, start) ||
		    asked_anew(graph, sleep, link, part.end, start) ||
		    prompted_source(graph, sleep, link, part.end, start))
			break;
		start = part.start;
		if (long_work > brief_work(sleep->interval->end - start))
			continue;
		unsettled = 0;
		link->since = MIN(link->since, start);
		if (target.type == ON_DESCRIPTORS && !target.descriptors)
			link->flags |= LINK_INFERRED;
	}
}

/* The far end, in this direction, of the parts that the thread is in or between at this time. */
static u64 edge_of_wait(struct graph *graph, u32 actor, u64 time, int step)
{
	const struct thread *thread = timeline_thread(graph->timeline, actor);
	struct series *syscalls = timeline_sleeping_syscalls(graph->timeline, thread);
	struct interval interval = graph_interval_before(graph, actor, time);
	u64 index = series_count_until(syscalls, time - 1) - 1, edge = time;
	struct wait_target target;
	struct syscall_span span;
	enum syscall_kind kind;
	struct part part;

	if (state_is_sleep(interval.state))
		edge = step > 0 ? interval.end : interval.start;
	kind = syscall_by_index(graph, thread, index, &span);
	if (!kind)
		return edge;
	target = target_of(kind, &span);
	if (span.end < time && !was_cut_short(graph, thread, kind, &span, true))
		return edge;
	for (;;) {
		if (find_part(graph, thread, &span, &part))
			edge = step > 0 ? MAX(edge, part.end) : MIN(edge, part.start);
		if (step > 0 && !was_cut_short(graph, thread, kind, &span, true))
			return edge;
		kind = find_neighbour(graph, thread, step, &index, &target, &span);
		if (!kind || (step < 0 && !was_cut_short(graph, thread, kind, &span, true)))
			return edge;
	}
}

u64 end_of_parts(struct graph *graph, u32 actor, u64 time)
{
	return time ? edge_of_wait(graph, actor, time, 1) : 0;
}

u64 graph_start_of_wait(struct graph *graph, u32 actor, u64 time)
{
	return edge_of_wait(graph, actor, time + 1, -1);
}
