// SPDX-License-Identifier: GPL-2.0-only
/*
 * What tells a request's own time from its time in a queue.
 *
 *	handler A  write(db) ........ read(db) unlock write(client A)
 *	handler B  lock ...............................| write(db)
 *
 * B slept on a futex, as for any lock. But the first thing that it does on waking is to use the
 * connection that A had, so it was queued in a pool. An event loop does the same with no futex:
 * the answer that let A finish also let B's question be sent.
 */
#include "analysis/graph/provider.h"

/* How many writes after a read are looked through for those that it led to. */
#define MAX_WRITES_LED_TO 16
/* Shorter waits are mostly for a runtime's own locks. */
#define MIN_CONVOY_WAIT_NS NSEC_PER_MSEC

struct turn graph_turn_before(struct graph *graph, u32 actor, u64 time)
{
	struct turn turn;

	return series_at(messages_turns(graph->messages, actor), time - 1, &turn) ? turn :
										    (struct turn){};
}

bool works_for_another(struct graph *graph, const struct sleep *sleep, const struct link *link)
{
	u32 request = graph_turn_before(graph, link->source, link->sent).request;

	return request && request != sleep->context->request;
}

u64 graph_end_of_turn(struct graph *graph, u32 actor, u64 time)
{
	struct series *turns = messages_turns(graph->messages, actor);
	struct turn next;

	return series_get(turns, series_count_until(turns, time - 1), &next) ? next.start :
									       UINT64_MAX;
}

static u32 find_other_reply(struct graph *graph, struct read_ref read, u32 request, bool own_only)
{
	struct series *writes = messages_writes(graph->messages, read.thread);
	bool opens;
	u64 time = graph_time_of_read(graph, read, &opens);
	struct write_record write;
	u64 first;

	if (!time || (own_only && opens))
		return 0;
	first = series_count_until(writes, time - 1);
	for (u64 i = first; i < first + MAX_WRITES_LED_TO && series_get(writes, i, &write); i++) {
		const struct served_request *served = &write.request;
		bool was_handed = served->handed_by.thread != NO_INDEX;

		if (served->is_reply && served->id && served->id != request &&
		    !(own_only && was_handed) &&
		    read_refs_equal(read, was_handed ? served->handed_by : served->taken_up_by))
			return served->id;
	}
	return 0;
}

u32 graph_other_beneficiary(struct graph *graph, struct read_ref read, u32 request)
{
	return find_other_reply(graph, read, request, false);
}

u32 graph_other_asker(struct graph *graph, struct read_ref read, u32 request)
{
	return find_other_reply(graph, read, request, true);
}

/*
 * Java's threads each park on a futex of their own, so the address does not name the lock. But a
 * handler that waits for another handler as the first thing in its request held nothing before.
 */
bool graph_is_convoy(struct graph *graph, const struct link *link)
{
	const struct thread *thread = timeline_thread(graph->timeline, link->target);
	struct turn turn = graph_turn_before(graph, link->target, link->since);
	struct interval earlier = { .start = link->since };
	u64 ran;

	if (link->kind != LINK_FUTEX || link->resumed - link->since < MIN_CONVOY_WAIT_NS ||
	    !turn.request || !messages_reads(graph->messages, link->source) ||
	    !graph_turn_before(graph, link->source, link->sent).request)
		return false;
	while (sleep_before(graph, thread, earlier.start, turn.start, &earlier, &ran) &&
	       earlier.start > turn.start)
		if (earlier.end - earlier.start >= MIN_CONVOY_WAIT_NS &&
		    earlier.state != STATE_NETWORK)
			return false;
	return true;
}

/* The connection that the actor last wrote to. It may have replied to its client since. */
static const struct object *last_asked(struct graph *graph, u32 actor, u64 time)
{
	struct series *writes = messages_writes(graph->messages, actor);
	u64 index = series_count_until(writes, time) - 1;
	struct write_record last;

	if (!series_get(writes, index, &last) ||
	    (last.request.is_reply && !series_get(writes, index - 1, &last)))
		return NULL;
	return timeline_object(graph->timeline, last.object);
}

void mark_pooled_connection(struct graph *graph, struct link *link)
{
	struct series *own = messages_writes(graph->messages, link->target);
	const struct object *wanted, *released;
	struct write_record next;

	if (!own || !series_get(own, series_count_until(own, link->resumed), &next) ||
	    next.request.is_reply)
		return;
	wanted = timeline_object(graph->timeline, next.object);
	released = last_asked(graph, link->source, link->sent);
	if (!released || wanted->kind < WL_OBJECT_TCP ||
	    graph_turn_before(graph, link->source, link->sent).request == next.request.id)
		return;
	/* It may end up with another of the pool's, if two come free at once or a third thread is quicker. */
	if (released == wanted ||
	    (released->kind == wanted->kind && released->remote_port == wanted->remote_port &&
	     next.is_taken_over))
		link->flags |= LINK_QUEUED;
}

static bool is_own_process(const struct graph *graph, const struct sleep *sleep, u32 actor)
{
	return actor != NO_INDEX &&
	       timeline_thread(graph->timeline, actor)->process == sleep->thread->process;
}

static bool waited_for_work(struct graph *graph, const struct sleep *sleep, const struct link *link)
{
	struct read_record read;

	if (sleep->kind == SYSCALL_ACCEPT)
		return true;
	if (link->kind != LINK_MESSAGE || link->request.is_reply ||
	    is_own_process(graph, sleep, link->source))
		return false;
	if (graph_read_after(graph, sleep->thread, sleep->interval, &read) &&
	    read.flags & (READ_OPENS | READ_OF_REPLY))
		return read.flags & READ_OPENS;
	/* An epoll, whose thread leaves the reading to others. */
	return syscall_polls(sleep->kind) && sleep->syscall.object != NO_INDEX &&
	       sleep->interval->state == STATE_NETWORK && link->source != NO_INDEX;
}

/* Whoever brought it new work has nothing to do with the request that is being explained. */
void cut_idle_wait(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	/* What was sent before the floor is only seen arriving. */
	if (link->sent <= sleep->context->floor || !waited_for_work(graph, sleep, link))
		return;
	link->kind = LINK_NONE;
	link->source = link->object = NO_INDEX;
	link->request = NO_REQUEST;
	end_in_runtime(link);
	link->flags |= LINK_IDLE | LINK_INFERRED | (sleep->thread->goroutine ? 0 : LINK_DEFERRED);
}
