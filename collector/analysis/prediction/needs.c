// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each thread needs of the others, from the graph's links and from the exchanges.
 *
 * Most needs name their source. make's do not, since it starts a job when any other ends:
 *
 *	recorded  long ================     if long were short  long === c ===
 *	          a === b === c ===                             a === b ===
 *
 * So its third reaping needs only that three jobs have ended, whichever they are.
 *
 * A pipe's reader needs its bytes written, and its writer needs room: 64 KiB, or the most that the
 * pipe held.
 */
#include "analysis/prediction/script.h"

/* Unless a pipe is seen to have held more. */
#define PIPE_CAPACITY 65536
/* It gets room back a page at a time. */
#define PIPE_PAGE 4096

bool hands_out_jobs(const struct thread *thread)
{
	/* A shell also reaps any child, but then goes on waiting for the one that it wants. */
	static const char *const names[] = { "make",  "gmake",	  "ninja", "samu",
					     "xargs", "parallel", NULL };

	return g_strv_contains(names, thread->comm);
}

void add_need(struct script *script, struct need need)
{
	struct actor *target = actor_at(script, need.target), *source;

	if (need.at <= script->from || need.at < target->start || need.at > target->end)
		return;
	if (!need.children) {
		source = actor_at(script, need.source);
		/* Every cause is strictly before its effect, so that needs can form no circle. */
		need.met_at = MIN(MIN(need.met_at, need.at - 1), source->end);
		if (source == target || need.met_at < source->start)
			return;
		g_array_append_val(source->cuts, need.met_at);
	}
	g_array_append_val(target->cuts, need.at);
	g_array_append_val(script->needs, need);
}

static bool descends_from(const struct thread *thread, const struct process *ancestor)
{
	for (const struct process *at = thread->process->parent; at; at = at->parent)
		if (at == ancestor)
			return true;
	return false;
}

static bool is_news_of_a_job(const struct link *link, const struct thread *target,
			     const struct thread *source)
{
	return (link->kind == LINK_EXIT || link->kind == LINK_SIGNAL ||
		link->kind == LINK_MESSAGE) &&
	       hands_out_jobs(target) && descends_from(source, target->process);
}

static void on_link(void *context, const struct link *link)
{
	struct script *script = context;
	u32 target = script->actor_of[link->target];
	u32 source = link->source == NO_INDEX ? NO_INDEX : script->actor_of[link->source];
	struct free_span span = { link->kind == LINK_FORK ? 0 : link->since, link->resumed };
	u64 sent = MIN(link->sent, link->resumed - !!link->resumed);
	bool slept = span.start < span.end;

	/* A deadline comes when it does, whatever its victim is doing. */
	if (target == NO_INDEX || source == NO_INDEX || source == target ||
	    link->kind == LINK_DEADLINE || link->sent < script->from)
		return;
	if (slept)
		g_array_append_val(actor_at(script, target)->free_spans, span);
	if (is_news_of_a_job(link, actor_at(script, target)->thread,
			     actor_at(script, source)->thread))
		return;
	add_need(script, (struct need){ link->resumed, sent, slept ? link->resumed - sent : 0,
					target, source });
	actor_at(script, source)->is_awaited |= link->kind == LINK_EXIT;
	if (link->kind == LINK_FUTEX)
		g_array_append_vals(
			script->handoffs,
			&(struct handoff){ link->since, sent, link->resumed, source, target }, 1);
}

static void add_reapings(struct script *script, struct series *reapings)
{
	g_autofree u32 *jobs = g_new0(u32, script->actors->len);
	struct reaping reaping;

	for (u64 i = 0; series_get(reapings, i, &reaping); i++) {
		u32 parent = script->actor_of[reaping.parent],
		    child = script->actor_of[reaping.child];
		struct need need = { reaping.time, reaping.time, .target = parent,
				     .source = child };

		if (parent == NO_INDEX || child == NO_INDEX || reaping.time > script->to ||
		    actor_at(script, child)->dispatcher != NO_INDEX)
			continue;
		actor_at(script, child)->is_awaited = true;
		if (hands_out_jobs(actor_at(script, parent)->thread)) {
			actor_at(script, child)->dispatcher = parent;
			need.children = ++jobs[parent];
		}
		add_need(script, need);
	}
}

/* Each of these transfers needs the other way's total to be within slack of its own. */
static void pair_transfers(struct script *script, struct series *own, struct series *others,
			   u64 slack)
{
	struct pipe_transfer transfer, other = {};
	u64 next = 0, paired = 0;

	for (u64 i = 0; series_get(own, i, &transfer); i++) {
		u32 target = script->actor_of[transfer.thread], source;

		if (other.total + slack >= transfer.total ||
		    (slack && transfer.total < paired + PIPE_PAGE))
			continue;
		paired = transfer.total;
		while (other.total + slack < transfer.total)
			if (!series_get(others, next++, &other))
				return;
		source = script->actor_of[other.thread];
		/* A read that began before its data was written slept, and so has a link. */
		if (!slack && other.start > transfer.start)
			continue;
		/* A large transfer does its part in pieces, and may end after those that it served. */
		if (target != NO_INDEX && source != NO_INDEX && other.start < transfer.end &&
		    !hands_out_jobs(actor_at(script, target)->thread))
			add_need(script,
				 (struct need){ transfer.end,
						other.end < transfer.end ? other.end : other.start,
						.target = target, .source = source });
	}
}

static u64 capacity_of(const struct pipe_log *log)
{
	struct pipe_transfer write, read;
	u64 capacity = PIPE_CAPACITY, taken = 0, next = 0;

	for (u64 i = 0; series_get(log->writes, i, &write); i++) {
		for (; series_get(log->reads, next, &read) && read.start < write.end; next++)
			taken = read.total;
		capacity = MAX(capacity, write.total - MIN(taken, write.total));
	}
	return capacity;
}

void find_needs(struct script *script, const struct exchanges *exchanges)
{
	graph_each_link(paths_graph(script->paths), script->from, script->to, on_link, script);
	add_reapings(script, exchanges->reapings);
	for (u32 object = 0; object < exchanges->pipes.count; object++) {
		const struct pipe_log *log = slots_get(&exchanges->pipes, object);

		if (!log || !log->reads || !log->writes)
			continue;
		pair_transfers(script, log->reads, log->writes, 0);
		pair_transfers(script, log->writes, log->reads, capacity_of(log));
	}
	add_unseen_joins(script);
	add_queue_bounds(script);
}
