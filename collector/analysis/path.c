// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "analysis/disks.h"
#include "analysis/path_private.h"

#define PATH_MEMORY_BUDGET (UINT64_C(64) << 20)

struct paths *paths_create(struct timeline *timeline, struct call_store *calls)
{
	struct paths *paths = g_new0(struct paths, 1);

	paths->timeline = timeline;
	paths->calls = calls;
	paths->kinds.catalog = timeline->catalog;
	paths->messages = messages_create(timeline, &paths->kinds);
	paths->futex_names = g_hash_table_new(NULL, NULL);
	paths_watch_disks(paths);
	return paths;
}

void paths_destroy(struct paths *paths)
{
	if (!paths)
		return;
	disks_destroy(paths->disks);
	messages_destroy(paths->messages);
	syscall_kinds_release(&paths->kinds);
	g_hash_table_unref(paths->futex_names);
	g_clear_pointer(&paths->living_children, g_hash_table_unref);
	g_free(paths);
}

struct timeline *paths_timeline(const struct paths *paths)
{
	return paths->timeline;
}

u64 paths_clock_error(const struct paths *paths)
{
	struct catalog *catalog = paths->timeline->catalog;
	u64 worst = 0;

	for (u32 host = 1; host < catalog->nr_hosts; host++) {
		const char *error = catalog_property(catalog, host, "clock_error_ns");

		worst = MAX(worst, error ? strtoull(error, NULL, 10) : 0);
	}
	return worst;
}

bool path_query_for_thread(const struct paths *paths, const struct thread *thread,
			   struct path_query *query)
{
	const struct life *life = states_life(paths->timeline->states, thread);

	if (!life)
		return false;
	query->thread = thread;
	query->from = life->first_active;
	query->to = life->last_active;
	/* One that slept throughout has nothing else to show. */
	if (query->from >= query->to) {
		query->from = life->start;
		query->to = life->end;
	}
	return true;
}

static u64 active_ns(const struct paths *paths, const struct thread *thread)
{
	const struct life *life = states_life(paths->timeline->states, thread);

	return life->last_active - MIN(life->first_active, life->last_active);
}

const struct thread *paths_command_thread(const struct paths *paths)
{
	struct catalog *catalog = paths->timeline->catalog;

	for (u32 host = 0; host < catalog->nr_hosts; host++) {
		const char *pid = catalog_property(catalog, host, "command_pid");

		for (guint i = 0; pid && i < catalog->threads->len; i++) {
			const struct thread *thread = catalog->threads->pdata[i];

			if (thread->host == host && thread->first_tid == strtoul(pid, NULL, 10) &&
			    states_life(paths->timeline->states, thread))
				return thread;
		}
	}
	return NULL;
}

const struct thread *paths_longest_thread(const struct paths *paths,
					  const struct thread_filter *filter)
{
	const GPtrArray *threads = paths->timeline->catalog->threads;
	const struct thread *best = NULL;

	for (guint i = 0; i < threads->len; i++) {
		const struct thread *thread = threads->pdata[i];

		if (!states_life(paths->timeline->states, thread) ||
		    !thread_filter_wants(filter, thread))
			continue;
		if (!best || best->flags & ~thread->flags & WL_TASK_KERNEL ||
		    (!(thread->flags & ~best->flags & WL_TASK_KERNEL) &&
		     active_ns(paths, thread) > active_ns(paths, best)))
			best = thread;
	}
	return best;
}

const struct thread *paths_default_thread(const struct paths *paths)
{
	return paths_command_thread(paths) ?:
					     paths_longest_thread(paths, &(struct thread_filter){});
}

enum syscall_kind paths_syscall_at(struct paths *paths, const struct thread *thread, u64 time,
				   struct syscall_span *span)
{
	if (!timeline_syscall_at(paths->timeline, thread, time, span))
		return SYSCALL_UNCLASSIFIED;
	return syscall_kind(&paths->kinds, thread->host, span->id);
}

bool paths_ended_by_exit(struct paths *paths, const struct interval *sleep)
{
	const struct thread *waker = timeline_thread(paths->timeline, sleep->waker);
	const struct syscall_span *last =
		waker && waker->dead ? syscall_spans_latest(paths->timeline->syscalls, waker) :
				       NULL;

	return last && last->start < sleep->end && sleep->end <= last->end &&
	       syscall_kind(&paths->kinds, waker->host, last->id) == SYSCALL_EXIT;
}

bool paths_receipt_after(struct paths *paths, const struct thread *thread,
			 const struct interval *sleep, struct receipt *receipt)
{
	struct series *receipts = messages_receipts(paths->messages, thread->index);
	struct series *states = timeline_states(paths->timeline, thread);
	struct interval later;

	if (!sleep->end ||
	    !series_get(receipts, series_count_until(receipts, sleep->end - 1), receipt))
		return false;
	for (u64 i = series_count_until(states, sleep->end - 1);
	     series_get(states, i, &later) && later.start < receipt->time; i++)
		if (state_is_sleep(later.state) && later.end > later.start)
			return false;
	return true;
}

u64 path_walk(struct paths *paths, const struct path_query *query,
	      void (*visit)(void *context, const struct segment *segment), void *context)
{
	return path_walk_with_route(paths, query, &(struct route){}, visit, context);
}

/* Series need times that go forward, so a path is stored with its times counted from its end. */
static void keep_segment(void *context, const struct segment *segment)
{
	struct path *path = context;
	struct segment stored = *segment;

	stored.start = path->query.to - segment->start;
	series_append(path->reversed, &stored);
}

struct path *path_create(struct paths *paths, const struct path_query *query)
{
	struct path *path = g_new0(struct path, 1);

	path->query = *query;
	path->spool = spool_create(PATH_MEMORY_BUDGET);
	path->reversed = series_create(path->spool, sizeof(struct segment));
	path->inferred_links = path_walk(paths, query, keep_segment, path);
	path->nr_segments = series_count(path->reversed);
	return path;
}

void path_destroy(struct path *path)
{
	if (!path)
		return;
	spool_destroy(path->spool);
	g_free(path);
}

bool path_segment(const struct path *path, u64 index, struct segment *segment)
{
	if (index >= path->nr_segments ||
	    !series_get(path->reversed, path->nr_segments - 1 - index, segment))
		return false;
	segment->start = path->query.to - segment->start;
	return true;
}

u64 path_seek(const struct path *path, u64 time)
{
	u64 starting_later;

	if (time >= path->query.to)
		return path->nr_segments;
	starting_later = series_count_until(path->reversed, path->query.to - time - 1);
	return path->nr_segments - MIN(starting_later + 1, path->nr_segments);
}
