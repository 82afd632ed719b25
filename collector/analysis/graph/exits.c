// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread that collects several children was waiting for the last all along.
 *
 *	parent  fork fork wait4 .......| wait4 ..............|
 *	quick   ================== exit|                     |
 *	slow         ==================================== exit|
 *
 * Had quick been faster, the parent would have ended no sooner. So both sleeps
 * lead to slow, provided that it was already alive during the first, and that the
 * parent did not kill a child in between: a helper that is ended was not waited for.
 */
#include "analysis/graph/provider.h"

static void on_exit_event(void *context, const struct event *ev)
{
	struct graph *graph = context;

	slots_set(&graph->exit_times, ev->thread->index, INT_KEY(ev->time + 1));
}

void exits_watch(struct graph *graph)
{
	timeline_listen_to(graph->timeline, WL_EV_SCHED_PROCESS_EXIT, on_exit_event, graph);
}

bool find_exit_time(const struct graph *graph, const struct thread *thread, u64 *time)
{
	u64 stored = KEY_INT(slots_get(&graph->exit_times, thread->index));

	*time = stored - 1;
	return stored;
}

/* The kernel wakes a joiner before it reports the exit, and a killed thread makes no syscall. */
bool graph_ended_by_exit(struct graph *graph, const struct interval *sleep)
{
	const struct thread *waker = timeline_thread(graph->timeline, sleep->waker);
	const struct syscall_span *last;
	u64 exit_time;

	if (!waker)
		return false;
	if (find_exit_time(graph, waker, &exit_time) && exit_time <= sleep->end)
		return true;
	last = waker->dead ? syscall_spans_latest(graph->timeline->syscalls, waker) : NULL;
	return last && last->start < sleep->end && sleep->end <= last->end &&
	       syscall_kind(&graph->kinds, waker->host, last->id) == SYSCALL_EXIT;
}

/* A child that only stops or continues wakes its parent, which sleeps on in the same syscall. */
static bool is_collecting(struct graph *graph, const struct thread *thread,
			  const struct interval *sleep, u64 next_sleep)
{
	struct syscall_span span;

	return graph_ended_by_exit(graph, sleep) ||
	       (graph_syscall_at(graph, thread, sleep->start, &span) == SYSCALL_WAIT &&
		next_sleep < span.end);
}

static u64 start_of_collecting(struct graph *graph, const struct sleep *sleep, u64 child_start)
{
	u64 start = sleep->interval->start, ran;
	struct interval earlier;

	while (start > sleep->context->floor &&
	       sleep_before(graph, sleep->thread, start, 0, &earlier, &ran) &&
	       ran <= brief_work(earlier.end - earlier.start) &&
	       is_collecting(graph, sleep->thread, &earlier, start) && child_start < earlier.end &&
	       !killed_between(graph, sleep->thread, earlier.end, start))
		start = earlier.start;
	return start;
}

bool provide_exit(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct timeline *timeline = graph->timeline;
	const struct life *child;

	if (!graph_ended_by_exit(graph, sleep->interval) || !link_to_waker(sleep, link))
		return false;
	link->kind = LINK_EXIT;
	child = states_life(timeline->states, timeline_thread(timeline, link->source));
	if (child && !sleep->context->stated_only)
		link->since = start_of_collecting(graph, sleep, child->start);
	return true;
}

static void *family_key(u16 host, u32 parent_pid)
{
	return INT_KEY((u64)host << 32 | parent_pid);
}

static GHashTable *find_children(const struct timeline *timeline)
{
	GHashTable *families =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		struct thread *thread = timeline_thread(timeline, i);
		void *key = family_key(thread->host, thread->process->parent_pid);

		if (!states_life(timeline->states, thread) ||
		    !g_hash_table_add(listed, thread->process))
			continue;
		if (!g_hash_table_contains(families, key))
			g_hash_table_insert(families, key, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(families, key), thread);
	}
	return families;
}

/* The children are in order of birth. */
static guint count_born_by(const struct states *states, const GPtrArray *children, u64 time)
{
	guint low = 0, high = children ? children->len : 0;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (states_life(states, children->pdata[middle])->start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The youngest, because a shell waits for its latest command and not for one in the background. */
const struct thread *living_child(struct graph *graph, const struct process *parent, s32 pid,
				  u64 time)
{
	const struct states *states = graph->timeline->states;
	const GPtrArray *children;

	if (!graph->children)
		graph->children = find_children(graph->timeline);
	children = g_hash_table_lookup(graph->children, family_key(parent->host, parent->pid));
	for (guint i = count_born_by(states, children, time); i--;) {
		const struct thread *child = children->pdata[i];

		if (child->process != parent && states_life(states, child)->end > time &&
		    (pid <= 1 || child->process->pid == (u32)pid))
			return child;
	}
	return NULL;
}
