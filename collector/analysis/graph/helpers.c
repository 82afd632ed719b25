// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads that help a handler, and help others too: an HTTP client's selector and its pool.
 *
 *	handler   submit, park ...................................................| ==
 *	selector  epoll ........| read(C) wake epoll ......| read(B) wake epoll
 *	worker    idle ..................| = C's = idle ..............| = B's = unpark
 *
 * The worker's last sleep began when it had finished with C, but B's answer had been on its way
 * since long before. What a helper did before it was handed our job is none of ours, so the walk
 * stays with the job: to the selector, to the read that it had just made, and on to B.
 */
#include "analysis/graph/provider.h"

/* Shorter waits are mostly for a runtime's own locks. */
#define MIN_IDLE_NS NSEC_PER_MSEC
#define MAX_STATES_SEARCHED 256

/* A thread of the same process that has no other request in hand. */
static const struct thread *helper_behind(struct graph *graph, const struct sleep *sleep,
					  const struct link *link)
{
	const struct thread *source = timeline_thread(graph->timeline, link->source);

	if ((link->kind != LINK_FUTEX && link->kind != LINK_FORK) || link->evidence ||
	    !graph_has_history(graph, link->source) || source->goroutine ||
	    source->process != sleep->thread->process || works_for_another(graph, sleep, link))
		return NULL;
	return source;
}

/* The answer that the helper has read since it last polled, if the target was waiting by then. */
static bool find_passed_answer(struct graph *graph, const struct thread *helper,
			       const struct link *link, struct read_ref *answer)
{
	struct series *reads = messages_reads(graph->messages, helper->index);
	struct interval sleep = { .start = link->sent };
	struct syscall_span span;
	struct read_record read;
	u64 ran;

	*answer = (struct read_ref){ helper->index, series_count_until(reads, link->sent) - 1 };
	if (!series_get(reads, answer->index, &read) || !(read.flags & READ_OF_REPLY) ||
	    (link->kind == LINK_FUTEX && link->since > read.time))
		return false;
	for (int i = 0;
	     i < MAX_STATES_SEARCHED && sleep_before(graph, helper, sleep.start, 0, &sleep, &ran);
	     i++) {
		enum syscall_kind kind = graph_syscall_at(graph, helper, sleep.start, &span);

		if (kind != SYSCALL_FUTEX)
			return sleep.end <= read.time && syscall_polls(kind) &&
			       span.object != NO_INDEX;
	}
	return false;
}

/* Whoever holds a lock is mostly awake, and whoever has no work to hand over mostly asleep. */
static bool waited_for_a_job(struct graph *graph, const struct thread *helper,
			     const struct link *link)
{
	struct interval sleep = { .start = link->sent };
	u64 asleep = 0, ran;

	if (link->sent < link->since + MIN_IDLE_NS)
		return false;
	for (int i = 0; i < MAX_STATES_SEARCHED &&
			sleep_before(graph, helper, sleep.start, link->since, &sleep, &ran);
	     i++)
		if (sleep.end - sleep.start >= MIN_IDLE_NS)
			asleep += sleep.end - MAX(sleep.start, link->since);
	return 2 * asleep > link->sent - link->since;
}

void follow_helpers_job(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct thread *helper = helper_behind(graph, sleep, link);
	struct read_ref answer;
	bool passes_answer;

	if (!helper)
		return;
	passes_answer = find_passed_answer(graph, helper, link, &answer);
	if (passes_answer) {
		link->request = NO_REQUEST;
		link->request.taken_up_by = answer;
		link->flags |= LINK_INFERRED;
	}
	if (sleep->context->helps && link->since > sleep->context->floor &&
	    (passes_answer || waited_for_a_job(graph, helper, link))) {
		link->since = sleep->context->floor;
		link->flags |= LINK_INFERRED;
	}
}
