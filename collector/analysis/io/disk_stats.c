// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/io/disk_stats.h"

#include "base/ranking.h"

static void user_destroy(void *pointer)
{
	struct disk_user *user = pointer;

	histogram_release(&user->latency);
	g_free(user);
}

static void row_destroy(void *pointer)
{
	struct disk_row *row = pointer;

	histogram_release(&row->latency);
	histogram_release(&row->queueing);
	histogram_release(&row->service);
	g_hash_table_unref(row->users_by_process);
	g_ptr_array_unref(row->users);
	g_free(row);
}

static struct disk_row *row_of(struct disk_stats *stats, u16 host, u32 dev)
{
	void *key = INT_KEY((u64)host << 32 | dev);
	struct disk_row *row = g_hash_table_lookup(stats->by_device, key);

	if (!row) {
		row = g_new0(struct disk_row, 1);
		row->host = host;
		row->dev = dev;
		row->depth_since = stats->trace->from;
		row->users = g_ptr_array_new_with_free_func(user_destroy);
		row->users_by_process = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(stats->by_device, key, row);
		g_ptr_array_add(stats->rows, row);
	}
	return row;
}

static struct disk_user *user_of(struct disk_row *row, const struct thread *thread)
{
	struct process *process = thread ? thread->process : NULL;
	struct disk_user *user = g_hash_table_lookup(row->users_by_process, process);

	if (!user) {
		user = g_new0(struct disk_user, 1);
		user->thread = thread;
		g_hash_table_insert(row->users_by_process, process, user);
		g_ptr_array_add(row->users, user);
	}
	return user;
}

static void add_traffic(struct disk_traffic *traffic, enum wl_block_op op,
			const struct disk_share *share)
{
	traffic->requests[op] += share->requests;
	traffic->bytes[op] += share->bytes;
}

static void add_share(const struct disk_stats *stats, struct disk_row *row,
		      const struct disk_request *request, const struct disk_share *share)
{
	struct disk_user *user = user_of(row, share->thread);

	add_traffic(&row->traffic, request->op, share);
	add_traffic(&user->traffic, request->op, share);
	if (request->op <= WL_BLOCK_WRITE)
		trend_add(&row->throughput, request->completed - stats->trace->from,
			  (double)share->bytes);
	row->errors += share->requests && request->failed;
	if (!share->requests || !request->start_known)
		return;
	histogram_add(&user->latency, request->completed - request->queued);
	histogram_add(&row->latency, request->completed - request->queued);
	histogram_add(&row->queueing, request->issued - request->queued);
	histogram_add(&row->service, request->completed - request->issued);
}

static void on_completed(void *context, const struct disk_request *request)
{
	struct disk_stats *stats = context;
	struct disk_request seen = *request;

	if (request->repeated || request->before_window)
		return;
	/* All that precedes a window is given the time of its start. */
	seen.start_known &= !stats->trace->from || request->queued > stats->trace->from;
	for (u32 i = 0; i < seen.nr_submitters; i++)
		if (seen.submitters[i].thread ?
			    thread_filter_wants(&stats->filter, seen.submitters[i].thread) :
			    !stats->filter.wants)
			add_share(stats, row_of(stats, seen.host, seen.dev), &seen,
				  &seen.submitters[i]);
}

static void on_depth(void *context, u16 host, u32 dev, u64 time, u32 depth)
{
	struct disk_stats *stats = context;
	struct disk_row *row = row_of(stats, host, dev);
	u64 from = stats->trace->from;

	if (row->depth_now && time > row->depth_since) {
		row->max_depth = MAX(row->max_depth, row->depth_now);
		row->busy_ns += time - row->depth_since;
		row->depth_ns += (double)(time - row->depth_since) * row->depth_now;
		trend_add_level(&row->depth, row->depth_since - from, time - from, row->depth_now);
	}
	row->depth_now = depth;
	row->depth_since = MAX(row->depth_since, time);
}

static int rows_by_bytes(const void *left, const void *right)
{
	const struct disk_row *a = *(void *const *)left, *b = *(void *const *)right;

	return most_first(disk_traffic_bytes(&a->traffic), disk_traffic_bytes(&b->traffic));
}

static int users_by_bytes(const void *left, const void *right)
{
	const struct disk_user *a = *(void *const *)left, *b = *(void *const *)right;

	return most_first(disk_traffic_bytes(&a->traffic), disk_traffic_bytes(&b->traffic));
}

static void finish(void *context, u64 end)
{
	struct disk_stats *stats = context;

	for (guint i = stats->rows->len; i--;) {
		struct disk_row *row = stats->rows->pdata[i];

		on_depth(stats, row->host, row->dev, end, 0);
		g_ptr_array_sort(row->users, users_by_bytes);
		if (!row->users->len && (stats->filter.wants || !row->busy_ns))
			g_ptr_array_remove_index_fast(stats->rows, i);
	}
	g_ptr_array_sort(stats->rows, rows_by_bytes);
}

struct disk_stats *disk_stats_create(struct timeline *timeline, struct thread_filter filter)
{
	struct disk_stats *stats = g_new0(struct disk_stats, 1);
	struct timeline_listener listener = { .finish = finish, .context = stats };

	stats->rows = g_ptr_array_new_with_free_func(row_destroy);
	stats->trace = timeline->trace;
	stats->filter = filter;
	stats->disks = disks_watch(timeline, &(struct disks_sink){ on_completed, on_depth, stats });
	stats->by_device = g_hash_table_new(NULL, NULL);
	timeline_listen(timeline, &listener);
	return stats;
}

void disk_stats_destroy(struct disk_stats *stats)
{
	if (!stats)
		return;
	disks_destroy(stats->disks);
	g_hash_table_unref(stats->by_device);
	g_ptr_array_unref(stats->rows);
	g_free(stats);
}
