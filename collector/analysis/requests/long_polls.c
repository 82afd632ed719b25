// SPDX-License-Identifier: GPL-2.0-only
/*
 * A long poll is slow by design, and would make up all of any tail.
 *
 *	connection 1  |........ 1 s ........||........ 1 s ........||....
 *	connection 2  || || || |.80 ms.| || || || || |.80 ms.| || || ||
 *
 * It is far slower than most, does nothing but sleep, and is asked again and again: by a
 * connection or with a label that has no quick request, or else anew as soon as it ends.
 * A wait for another server's answer is no such sleep: that is how a slow query looks.
 */
#include "analysis/requests/request_list.h"

#include "base/ranking.h"

#define MIN_LONG_POLL_NS (500 * NSEC_PER_MSEC)
#define MIN_TIMES_MEDIAN 10
#define MIN_ASLEEP_PERCENT 95
/* The next poll starts, and is as long, within this part of the last one's length. */
#define REPEAT_TOLERANCE 20

struct kind {
	u32 slow;
	u32 quick;
};

struct candidate {
	u64 start;
	u64 end;
	u32 index; /* in the list's whole ones */
	bool is_repeated;
};

static void *kind_key(const struct request *request)
{
	return INT_KEY(request->label ? 2ULL * request->label + 1 : 2ULL * request->socket);
}

struct own_sleep {
	struct graph *graph;
	u64 ns;
};

static bool awaits_answer(struct graph *graph, const struct segment *segment)
{
	const struct thread *thread = timeline_thread(graph_timeline(graph), segment->thread);
	struct syscall_span span;
	u32 object = segment->object;

	if (object == NO_INDEX && graph_syscall_at(graph, thread, segment->end - 1, &span))
		object = span.object;
	return messages_is_client(graph_messages(graph), object);
}

static void add_own_sleep(void *context, const struct segment *segment)
{
	struct own_sleep *asleep = context;

	if (state_is_sleep(segment->state) && segment->state != STATE_DISK &&
	    !(segment->flags & SEGMENT_QUEUED) && !awaits_answer(asleep->graph, segment))
		asleep->ns += segment->end - segment->start;
}

static bool only_sleeps(const struct request_list *list, const struct request *request)
{
	struct path_query query = path_of_request(graph_timeline(list->graph), request);
	struct own_sleep asleep = { list->graph };

	if (!list->paths)
		return true;
	query.skips_queues = true;
	path_walk(list->paths, &query, &(struct walk_totals){}, add_own_sleep, &asleep);
	return asleep.ns >= request_ns(request) / 100 * MIN_ASLEEP_PERCENT;
}

static int earliest_first(const void *a, const void *b)
{
	return least_first(((const struct candidate *)a)->start,
			   ((const struct candidate *)b)->start);
}

static void mark_repeats(GArray *candidates)
{
	struct candidate *all = (struct candidate *)candidates->data;
	guint next = 0;

	g_array_sort(candidates, earliest_first);
	for (guint i = 0; i < candidates->len; i++) {
		u64 ns = all[i].end - all[i].start, tolerance = ns / REPEAT_TOLERANCE;

		while (next < candidates->len && all[next].start < all[i].end)
			next++;
		if (next == candidates->len || all[next].start > all[i].end + tolerance ||
		    all[next].end - all[next].start - (ns - tolerance) > 2 * tolerance)
			continue;
		all[i].is_repeated = all[next].is_repeated = true;
	}
}

/* A partial one counts as slow, since it shows that the connection asked again. */
static void count_kinds(const struct request_list *list, const GArray *places, u64 least_ns,
			GHashTable *kinds)
{
	struct request request;

	for (guint i = 0; i < places->len; i++) {
		struct kind *kind;

		request_list_get(list, places, i, &request);
		kind = g_hash_table_lookup(kinds, kind_key(&request));
		if (kind)
			++*(request_ns(&request) >= least_ns ? &kind->slow : &kind->quick);
	}
}

void find_long_polls(struct request_list *list)
{
	u64 least_ns = MAX(MIN_LONG_POLL_NS,
			   MIN_TIMES_MEDIAN * histogram_percentile(&list->durations, 50));
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	g_autoptr(GHashTable) kinds = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct request request;

	if (list->durations.max < least_ns)
		return;
	for (guint i = 0; i < list->whole->len; i++) {
		request_list_get(list, list->whole, i, &request);
		if (request_ns(&request) < least_ns)
			continue;
		g_array_append_vals(candidates,
				    &(struct candidate){ request.start, request.end, i }, 1);
		g_hash_table_insert(kinds, kind_key(&request), g_new0(struct kind, 1));
	}
	count_kinds(list, list->whole, least_ns, kinds);
	count_kinds(list, list->partial, 0, kinds);
	mark_repeats(candidates);
	for (guint i = 0; i < candidates->len; i++) {
		const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
		const struct kind *kind;

		request_list_get(list, list->whole, candidate->index, &request);
		kind = g_hash_table_lookup(kinds, kind_key(&request));
		if (kind && !kind->quick && (kind->slow > 1 || candidate->is_repeated) &&
		    only_sleeps(list, &request))
			g_hash_table_add(list->long_polls, INT_KEY(request.served.id));
	}
}
