// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads that help a handler, and help others too: an HTTP client's selector and its pool.
 *
 *	handler   submit, park ...................................................| ==
 *	selector  epoll ........| read(C) wake epoll ......| read(B) wake epoll
 *	worker    idle ..................| = C's = idle ..............| = B's = unpark
 *
 * The worker's last sleep began when it had finished with C, but B's answer had been on its way
 * since long before. So the walk stays with the answer: to the selector, to the read that it had
 * just made, and on to B, for as long as B had been asked. No further, since a worker that made
 * the call itself was working for us until then.
 */
#include "analysis/graph/provider.h"

/* Shorter waits are mostly for a runtime's own locks. */
#define MIN_IDLE_NS NSEC_PER_MSEC
#define MAX_STATES_SEARCHED 256
#define MAX_HOPS 4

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
			       const struct link *link, struct read_ref *answer,
			       struct read_record *read)
{
	struct series *reads = messages_reads(graph->messages, helper->index);
	struct interval sleep = { .start = link->sent };
	struct syscall_span span;
	u64 ran;

	*answer = (struct read_ref){ helper->index, series_count_until(reads, link->sent) - 1 };
	if (!series_get(reads, answer->index, read) || !(read->flags & READ_OF_REPLY) ||
	    (link->kind == LINK_FUTEX && link->since > read->time))
		return false;
	for (int i = 0;
	     i < MAX_STATES_SEARCHED && sleep_before(graph, helper, sleep.start, 0, &sleep, &ran);
	     i++) {
		enum syscall_kind kind = graph_syscall_at(graph, helper, sleep.start, &span);

		if (kind != SYSCALL_FUTEX)
			return sleep.end <= read->time && syscall_polls(kind) &&
			       span.object != NO_INDEX;
	}
	return false;
}

/*
 * A wake-up may also only release a lock. But a helper that passes a job on was idle itself for
 * most of the wait. Finds the last of its long sleeps, which the job ended.
 */
static bool find_idle_sleep(struct graph *graph, const struct thread *helper,
			    const struct link *link, struct interval *idle)
{
	struct interval sleep = { .start = link->sent };
	u64 asleep = 0, ran;

	for (int i = 0; i < MAX_STATES_SEARCHED &&
			sleep_before(graph, helper, sleep.start, link->since, &sleep, &ran);
	     i++) {
		if (sleep.end - sleep.start < MIN_IDLE_NS)
			continue;
		if (!asleep)
			*idle = sleep;
		asleep += sleep.end - MAX(sleep.start, link->since);
	}
	return asleep && 2 * asleep > link->sent - link->since;
}

/* For a helper that read no answer itself: since when the one was awaited that it passes on, or 0. */
static u64 awaited_further_back(struct graph *graph, const struct sleep *sleep,
				const struct thread *helper, struct link hop)
{
	struct read_record read;
	struct read_ref answer;
	struct interval idle;

	for (int hops = 1; hops < MAX_HOPS; hops++) {
		if (!find_idle_sleep(graph, helper, &hop, &idle) || idle.state != STATE_BLOCKED)
			break;
		hop = (struct link){ .since = idle.start,
				     .sent = idle.end - idle.woken_ago,
				     .source = idle.waker,
				     .kind = LINK_FUTEX };
		helper = helper_behind(graph, sleep, &hop);
		if (!helper)
			break;
		if (find_passed_answer(graph, helper, &hop, &answer, &read))
			return read.awaited_since;
	}
	return 0;
}

void follow_helpers_job(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct thread *helper = helper_behind(graph, sleep, link);
	struct read_record read;
	struct read_ref answer;
	bool has_answer;
	u64 asked;

	if (!helper)
		return;
	has_answer = find_passed_answer(graph, helper, link, &answer, &read);
	if (has_answer) {
		link->request = NO_REQUEST;
		link->request.taken_up_by = answer;
		link->flags |= LINK_INFERRED;
	}
	if (!sleep->context->helps)
		return;
	asked = has_answer ? read.awaited_since : awaited_further_back(graph, sleep, helper, *link);
	if (asked && asked < link->since) {
		link->since = asked;
		link->flags |= LINK_INFERRED;
	}
}
