// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/path_calls.h"

#include <stdlib.h>

#include "base/ranking.h"

/* Beyond this many calls, the bands' limits come from an even sample of them. */
#define MAX_DURATIONS (1U << 22)

struct band_limits {
	u64 min_ns;
	u64 max_ns;
};

struct pass {
	struct call_paths *result;
	bool wakeups_only;
	GArray *durations;
	u64 sample_every;
	struct band_limits tail;
	struct band_limits median;
};

static bool measure_call(void *context, const struct stored_call *call)
{
	struct pass *pass = context;
	u64 *kept = (u64 *)pass->durations->data;
	u64 ns = call->end - call->start;

	if (call->node->recursive || pass->result->all.calls++ % pass->sample_every)
		return true;
	if (pass->durations->len == MAX_DURATIONS) {
		for (size_t i = 0; i < MAX_DURATIONS / 2; i++)
			kept[i] = kept[2 * i];
		g_array_set_size(pass->durations, MAX_DURATIONS / 2);
		pass->sample_every *= 2;
	}
	g_array_append_val(pass->durations, ns);
	return true;
}

static int shortest_first(const void *a, const void *b)
{
	return least_first(*(const u64 *)a, *(const u64 *)b);
}

static void find_limits(struct pass *pass)
{
	u64 *ns = (u64 *)pass->durations->data;
	size_t count = pass->durations->len, middle = (count - 1) / 2;

	qsort(ns, count, sizeof(*ns), shortest_first);
	pass->tail = (struct band_limits){ ns[count - MAX(count / 100, 1)], UINT64_MAX };
	pass->median = (struct band_limits){ ns[middle - count / 20], ns[middle + count / 20] };
}

static void add_if_within(struct call_band *band, const struct band_limits *limits,
			  const struct path_query *query)
{
	u64 ns = query->to - query->from;

	if (ns < limits->min_ns || ns > limits->max_ns)
		return;
	band->calls++;
	path_summary_add(band->summary, query);
}

static bool walk_call(void *context, const struct stored_call *call)
{
	struct pass *pass = context;
	struct call_paths *result = pass->result;
	struct path_query query = { call->thread, call->start, call->end, pass->wakeups_only };

	if (call->node->recursive)
		return true;
	result->first_start = MIN(result->first_start, call->start);
	result->last_end = MAX(result->last_end, call->end);
	path_summary_add(result->all.summary, &query);
	add_if_within(&result->tail, &pass->tail, &query);
	add_if_within(&result->median, &pass->median, &query);
	return true;
}

static void add_contrasts(GArray *contrasts, GHashTable *positions, const struct call_band *band,
			  bool is_tail)
{
	g_autoptr(GArray) causes = path_summary_causes(band->summary);

	for (guint i = 0; i < causes->len; i++) {
		const struct path_cause *cause = &g_array_index(causes, struct path_cause, i);
		void *key = INT_KEY(KEY_INT(cause->text) * NR_STATES + cause->state);
		guint position = KEY_INT(g_hash_table_lookup(positions, key));
		struct contrast *contrast;

		if (!position) {
			struct contrast first = { cause->state, cause->text };

			g_array_append_val(contrasts, first);
			position = contrasts->len;
			g_hash_table_insert(positions, key, INT_KEY(position));
		}
		contrast = &g_array_index(contrasts, struct contrast, position - 1);
		*(is_tail ? &contrast->tail_ns : &contrast->median_ns) += cause->ns / band->calls;
	}
}

static int adds_most_first(const void *a, const void *b)
{
	const struct contrast *first = a, *second = b;

	return most_first(first->tail_ns + second->median_ns, second->tail_ns + first->median_ns);
}

static void finish_band(struct call_band *band)
{
	path_summary_finish(band->summary, PATH_SUMMARY_LINES);
	band->mean_ns = band->summary->ns / MAX(band->calls, 1);
}

struct call_paths *call_paths_create(struct paths *paths, struct call_store *calls,
				     const struct call_query *query, bool wakeups_only)
{
	g_autoptr(GArray) durations = g_array_new(FALSE, FALSE, sizeof(u64));
	g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
	struct call_paths *result = g_new0(struct call_paths, 1);
	struct pass pass = { result, wakeups_only, durations, 1 };

	call_store_each_named(calls, query, measure_call, &pass);
	if (!durations->len) {
		g_free(result);
		return NULL;
	}
	find_limits(&pass);
	result->all.summary = path_summary_create(paths);
	result->tail.summary = path_summary_create(paths);
	result->median.summary = path_summary_create(paths);
	result->first_start = UINT64_MAX;
	call_store_each_named(calls, query, walk_call, &pass);
	finish_band(&result->all);
	finish_band(&result->tail);
	finish_band(&result->median);

	result->contrasts = g_array_new(FALSE, FALSE, sizeof(struct contrast));
	add_contrasts(result->contrasts, positions, &result->tail, true);
	add_contrasts(result->contrasts, positions, &result->median, false);
	g_array_sort(result->contrasts, adds_most_first);
	return result;
}

void call_paths_destroy(struct call_paths *result)
{
	if (!result)
		return;
	path_summary_destroy(result->all.summary);
	path_summary_destroy(result->tail.summary);
	path_summary_destroy(result->median.summary);
	g_array_unref(result->contrasts);
	g_free(result);
}
