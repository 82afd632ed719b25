// SPDX-License-Identifier: GPL-2.0-only
/* Paths that are kept, and read in time order. */
#include <stdlib.h>

#include "analysis/io/disks.h"
#include "analysis/path/path_private.h"

#define PATH_MEMORY_BUDGET (UINT64_C(64) << 20)

/* Where the path went from one thread to another; the time is counted as for segments. */
struct stored_move {
	u64 time;
	u64 link;
};

struct paths *paths_create(struct graph *graph, struct call_store *calls)
{
	struct paths *paths = g_new0(struct paths, 1);

	paths->graph = graph;
	paths->timeline = graph_timeline(graph);
	paths->reasons = graph_reasons(graph);
	paths->samples = samples_create(paths->timeline, true);
	paths->calls = calls;
	paths_watch_disks(paths);
	return paths;
}

void paths_destroy(struct paths *paths)
{
	if (!paths)
		return;
	disks_destroy(paths->disks);
	samples_destroy(paths->samples);
	g_free(paths);
}

struct timeline *paths_timeline(const struct paths *paths)
{
	return paths->timeline;
}

struct graph *paths_graph(const struct paths *paths)
{
	return paths->graph;
}

const struct evidence *segment_evidence(const struct paths *paths, const struct segment *segment)
{
	return evidence_by_id(paths->reasons, segment->evidence);
}

struct samples *paths_samples(const struct paths *paths)
{
	return paths->samples;
}

struct call_store *paths_calls(const struct paths *paths)
{
	return paths->calls;
}

void paths_observe(struct paths *paths, const struct place_observer *observer)
{
	paths->observer = observer;
}

const struct call_tree *paths_call_tree(const struct paths *paths)
{
	return paths->calls ? call_store_tree(paths->calls) : NULL;
}

void paths_keep_profiles(struct paths *paths, bool per_thread)
{
	paths->keeps_profiles = true;
	paths->profiles_per_thread = per_thread;
}

void segment_each_sample(struct paths *paths, const struct segment *segment, cpu_sample_fn visit,
			 void *context)
{
	if (segment->state == STATE_RUNNING)
		samples_each(paths->samples, timeline_thread(paths->timeline, segment->thread),
			     segment->start, segment->end, visit, context);
}

bool paths_know_request_ids(const struct paths *paths)
{
	return !paths->timeline->trace->from;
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

/* Series need times that go forward, so a path is stored with its times counted from its end. */
static void keep_segment(void *context, const struct segment *segment)
{
	struct path *path = context;
	struct segment stored = *segment;

	stored.start = path->query.to - segment->start;
	series_append(path->reversed, &stored);
	if (segment->moved)
		series_add(&path->moves, path->spool,
			   &(struct stored_move){ stored.start, segment->link },
			   sizeof(struct stored_move));
}

struct path *path_create(struct paths *paths, const struct path_query *query)
{
	struct path *path = g_new0(struct path, 1);

	path->query = *query;
	path->spool = spool_create(PATH_MEMORY_BUDGET);
	path->reversed = series_create(path->spool, sizeof(struct segment));
	path_walk(paths, query, &(struct walk_totals){}, keep_segment, path);
	path->query.request = NULL;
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
	struct stored_move move;

	if (index >= path->nr_segments ||
	    !series_get(path->reversed, path->nr_segments - 1 - index, segment))
		return false;
	if (series_get(path->moves, series_count_until(path->moves, segment->start - 1), &move))
		segment->link = move.link;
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
