// SPDX-License-Identifier: GPL-2.0-only
/*
 * An event loop answers a request when a timer falls due. Since when had that timer been set?
 *
 *	loop  read(H) ..... read(A) ........ write(H) ........ write(A)
 *	                       |------ A's own sleep? -----------|
 *	                       |- behind H? ----|--- its sleep --|
 *
 * A semaphore or a queue in memory makes no syscall, so both look the same, and only what
 * follows the reply to an earlier request is surely the timer's. Two things settle the rest:
 *
 * - A poll's time-out. One that ends at A's deadline shows that the timer was set by then,
 *   and one that goes beyond it, that it was not.
 * - Other requests of the same length. In a queue, the length goes by how many are ahead, and the
 *   time since the last release repeats. If requests take this long whatever those were, or with
 *   nobody ahead, it is a sleep. Some are as long by chance, so they must outnumber the ones that
 *   are only roughly as long.
 */
#include <stdlib.h>

#include "analysis/graph/provider.h"

/* Loops count time in whole milliseconds, and round their time-outs up. */
#define SLACK_NS (3 * NSEC_PER_MSEC / 2)
#define MAX_WRITES_SEARCHED 4096
#define MAX_COMPARED 16
#define MAX_AHEAD 64
/* Two clients that take turns at a semaphore, and never pause, have equal lengths too. */
#define DIFFERENT_GAPS 3

/* A request that was put aside when it had been read, until a timer ran out. */
struct timed_wait {
	const struct thread *thread;
	u32 request;
	u64 put_aside;
	u64 due;
	bool by_time_out; /* and not by a timerfd, of which the polls say nothing */
};

static bool is_near(u64 a, u64 b)
{
	return a <= b + SLACK_NS && b <= a + SLACK_NS;
}

/* When the poll in which it slept would have timed out; 0 if that is not known. */
static u64 due_time(struct graph *graph, const struct thread *thread, const struct interval *sleep)
{
	struct syscall_span span;

	if (graph_syscall_at(graph, thread, sleep->start, &span) != SYSCALL_POLL_MS ||
	    span.flags & SYSCALL_NO_ENTRY)
		return 0;
	return (s32)span.extra < 0 ? UINT64_MAX - SLACK_NS :
				     span.start + (s32)span.extra * NSEC_PER_MSEC;
}

/* A loop reads its clock some time before it polls, so a time-out can be too long by this much. */
static u64 awake_before(struct graph *graph, const struct thread *thread,
			const struct interval *sleep)
{
	struct interval earlier;
	u64 ran;

	return sleep_before(graph, thread, sleep->start, 0, &earlier, &ran) ?
		       sleep->start - earlier.end + SLACK_NS :
		       0;
}

/* False if the loop did not sleep between the two times. */
static bool find_wait(struct graph *graph, struct timed_wait *wait, u64 read_at, u64 acted_at)
{
	struct interval first, last;
	u64 ran, due;

	if (!sleep_before(graph, wait->thread, acted_at, read_at, &last, &ran) ||
	    !sleep_after(graph, wait->thread, read_at, &first))
		return false;
	wait->put_aside = first.start;
	due = due_time(graph, wait->thread, &last);
	wait->by_time_out = due && due <= acted_at + SLACK_NS;
	wait->due = wait->by_time_out ? MIN(due, acted_at) : last.end;
	return wait->due > wait->put_aside;
}

/* The latest reply before this time that may have made room for it; 0 if there is none. */
static u64 last_release(struct graph *graph, const struct timed_wait *wait, u64 time)
{
	struct series *writes = messages_writes(graph->messages, wait->thread->index);
	struct write_record write;

	for (u64 i = series_count_until(writes, time);
	     series_get(writes, --i, &write) && write.start > wait->put_aside;)
		if (write.request.is_reply && write.request.id && write.request.id < wait->request)
			return write.end;
	return 0;
}

static bool is_new_gap(const u64 *gaps, u32 count, u64 gap)
{
	for (u32 i = 0; i < count; i++)
		if (is_near(gap, gaps[i]) || 3 * MIN(gap, gaps[i]) > 2 * MAX(gap, gaps[i]))
			return false;
	return true;
}

/* How many earlier requests were answered during the wait. */
static u32 count_ahead(struct graph *graph, const struct timed_wait *wait)
{
	struct series *writes = messages_writes(graph->messages, wait->thread->index);
	struct write_record write;
	u32 count = 0, last = 0;

	for (u64 i = series_count_until(writes, wait->due); count < MAX_AHEAD &&
							    series_get(writes, --i, &write) &&
							    write.start > wait->put_aside;) {
		if (!write.request.is_reply || !write.request.id ||
		    write.request.id >= wait->request)
			continue;
		count += write.request.id != last;
		last = write.request.id;
	}
	return count;
}

/* What requests of one length have had ahead of them. */
struct timer_clues {
	u64 gaps[DIFFERENT_GAPS];
	u32 nr_gaps;
	u32 fewest_ahead;
	u32 most_ahead;
};

static void add_evidence(struct graph *graph, struct timer_clues *seen,
			 const struct timed_wait *wait)
{
	u64 gap = wait->due - MIN(last_release(graph, wait, wait->due), wait->due);
	u32 ahead = count_ahead(graph, wait);

	if (seen->nr_gaps < DIFFERENT_GAPS && is_new_gap(seen->gaps, seen->nr_gaps, gap))
		seen->gaps[seen->nr_gaps++] = gap;
	seen->fewest_ahead = MIN(seen->fewest_ahead, ahead);
	seen->most_ahead = MAX(seen->most_ahead, ahead);
}

static bool shows_a_sleep(const struct timer_clues *seen)
{
	return !seen->fewest_ahead ||
	       (seen->nr_gaps == DIFFERENT_GAPS && 4 * seen->fewest_ahead <= 3 * seen->most_ahead);
}

static bool others_sleep_as_long(struct graph *graph, const struct timed_wait *own)
{
	struct series *writes = messages_writes(graph->messages, own->thread->index);
	u64 middle = series_count_until(writes, own->due), length = own->due - own->put_aside;
	u64 unlike_to = MAX(length / 3, 10 * SLACK_NS);
	struct timer_clues seen = { .fewest_ahead = UINT32_MAX };
	u32 nr_like = 0, nr_unlike = 0;

	add_evidence(graph, &seen, own);
	/* The nearest first, on either side in turn. */
	for (u64 n = 0; n < MAX_WRITES_SEARCHED && MAX(nr_like, nr_unlike) < MAX_COMPARED; n++) {
		struct timed_wait other = { own->thread };
		struct write_record write;
		u64 read_at, off;
		bool opens;

		if (!series_get(writes, n % 2 ? middle - n / 2 - 1 : middle + n / 2, &write) ||
		    !write.request.timer_due || !write.request.id ||
		    write.request.id == own->request)
			continue;
		other.request = write.request.id;
		read_at = graph_time_of_read(graph, write.request.taken_up_by, &opens);
		/* Early in the trace, those that were ahead of it are not known. */
		if (read_at < graph->timeline->start + 2 * length ||
		    write.start - read_at + unlike_to < length ||
		    !find_wait(graph, &other, read_at, write.start))
			continue;
		off = llabs((s64)(other.due - other.put_aside - length));
		nr_like += off <= SLACK_NS;
		nr_unlike += off > 2 * SLACK_NS && off <= unlike_to;
		if (off <= SLACK_NS && !shows_a_sleep(&seen))
			add_evidence(graph, &seen, &other);
	}
	return nr_like > nr_unlike && shows_a_sleep(&seen);
}

u64 graph_start_of_timer(struct graph *graph, u32 actor, u32 request, u64 read_at, u64 acted_at)
{
	struct timed_wait wait = { timeline_thread(graph->timeline, actor), request };
	u64 set_by = acted_at, not_before = 0, release, ran;
	struct interval sleep = { .start = acted_at };

	if (!wait.thread || !find_wait(graph, &wait, read_at, acted_at))
		return 0;
	while (wait.by_time_out && !not_before &&
	       sleep_before(graph, wait.thread, sleep.start, read_at, &sleep, &ran)) {
		u64 due = due_time(graph, wait.thread, &sleep);

		/* A loop that wakes late finds several timers due, and any of them may be the one. */
		if (set_by == acted_at ||
		    (due + SLACK_NS >= wait.due && due <= acted_at + SLACK_NS))
			set_by = sleep.start;
		else if (due > acted_at &&
			 due - acted_at > awake_before(graph, wait.thread, &sleep))
			not_before = sleep.end;
	}
	release = last_release(graph, &wait, set_by);
	if (not_before || !release)
		return MAX(not_before, release);
	return others_sleep_as_long(graph, &wait) ? 0 : release;
}

void doubt_timer(const struct sleep *sleep, struct link *link)
{
	u64 set_at = sleep->context->timer_set_at;

	if (link->state != STATE_TIMER || link->source != NO_INDEX ||
	    !syscall_polls_descriptors(sleep->kind, &sleep->syscall))
		return;
	if (sleep->interval->start >= set_at) {
		link->since = MAX(link->since, set_at);
		return;
	}
	link->kind = LINK_NONE;
	end_in_runtime(link);
	link->flags |= LINK_DEFERRED | LINK_INFERRED;
}
