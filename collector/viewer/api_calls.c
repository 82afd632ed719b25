// SPDX-License-Identifier: GPL-2.0-only
/*
 * One function's calls in the selection: their histogram, and the slowest. As for the verb funcs,
 * a call counts where it begins, and is as long as its part in the selection:
 *
 *	       |------- span -------|
 *	a   +-----+				began earlier: listed apart, and not counted
 *	b            +---+			counted
 *	c                    +---------+	counted, and cut at the span's end
 */
#include "base/ranking.h"
#include "output/format/plot.h"
#include "viewer/api.h"

#define CALLS_LISTED 100

struct found_call {
	struct stored_call call;
	u64 wall_ns; /* within the selection */
};

struct call_list {
	u64 count;
	GArray *slowest; /* struct found_call */
};

struct call_search {
	const struct model *model;
	const struct thread *thread; /* NULL for all */
	u64 from, to;
	u64 shortest, below; /* the bucket */
	struct histogram durations;
	u64 cut;
	struct call_list in_bucket;
	struct call_list earlier;
};

static int slowest_first(const void *left, const void *right)
{
	const struct found_call *a = left, *b = right;

	return most_first(a->wall_ns, b->wall_ns) ?: least_first(a->call.start, b->call.start);
}

static void keep_slowest(GArray *calls)
{
	g_array_sort(calls, slowest_first);
	g_array_set_size(calls, MIN(calls->len, CALLS_LISTED));
}

static void list_call(struct call_list *list, const struct stored_call *call, u64 wall_ns)
{
	list->count++;
	g_array_append_vals(list->slowest, &(struct found_call){ *call, wall_ns }, 1);
	if (list->slowest->len == 2 * CALLS_LISTED)
		keep_slowest(list->slowest);
}

static bool wants_thread(const void *context, const struct thread *thread)
{
	const struct call_search *search = context;

	return search->thread ? thread == search->thread : model_shows(search->model, thread);
}

static bool is_cut_at_end(const struct call_search *search, const struct stored_call *call)
{
	return call->end > search->to || call->flags & CALL_CUT_END;
}

static bool consider_call(void *context, const struct stored_call *call)
{
	struct call_search *search = context;
	u64 start = MAX(call->start, search->from), end = MIN(call->end, search->to);

	if (end < start)
		return true;
	if (call->start < search->from || call->flags & CALL_CUT_START) {
		list_call(&search->earlier, call, end - start);
		return true;
	}
	histogram_add(&search->durations, end - start);
	search->cut += is_cut_at_end(search, call);
	if (end - start >= search->shortest && end - start < search->below)
		list_call(&search->in_bucket, call, end - start);
	return true;
}

/* Its row in the thread's flame chart. A span's is not simply its depth. */
static u32 row_of(struct call_store *store, const struct stored_call *call)
{
	struct stored_call found;

	for (u32 row = call->node->depth; row < call_store_rows(store, call->thread); row++)
		if (call_store_next(store, call->thread, row, call->start, &found) &&
		    found.node == call->node && found.start == call->start)
			return row;
	return call->node->depth;
}

static void put_calls(struct json *json, const char *key, const struct call_search *search,
		      GArray *calls)
{
	keep_slowest(calls);
	json_begin_array(json, key);
	for (guint i = 0; i < calls->len; i++) {
		const struct found_call *found = &g_array_index(calls, struct found_call, i);
		const struct stored_call *call = &found->call;

		json_begin_object(json, NULL);
		json_put_uint(json, "thread", call->thread->index);
		json_put_uint(json, "row", row_of(search->model->query->call_store, call));
		json_put_uint(json, "start_ns", call->start);
		json_put_uint(json, "end_ns", call->end);
		json_put_uint(json, "wall_ns", found->wall_ns);
		json_put_uint(json, "cpu_ns", call->cpu_ns);
		json_put_bool(json, "cut", is_cut_at_end(search, call));
		json_end_object(json);
	}
	json_end_array(json);
}

static int answer_calls(struct model *model, const struct params *params, struct json *json)
{
	g_autoptr(GArray) in_bucket = g_array_new(FALSE, FALSE, sizeof(struct found_call));
	g_autoptr(GArray) earlier = g_array_new(FALSE, FALSE, sizeof(struct found_call));
	struct call_search search = { model, .to = UINT64_MAX, .below = UINT64_MAX,
				      .in_bucket.slowest = in_bucket, .earlier.slowest = earlier };
	struct call_query named = { params_text(params, "name"), wants_thread, &search };
	int err = params_thread(params, "thread", model, &search.thread);

	err = err ?: params_span(params, "span", &search.from, &search.to);
	err = err ?: params_span(params, "bucket", &search.shortest, &search.below);
	if (err)
		return err;
	call_store_each_named(model->query->call_store, &named, consider_call, &search);
	json_put_histogram(json, "histogram", &search.durations);
	json_put_uint(json, "nr_cut", search.cut);
	json_put_uint(json, "count", search.in_bucket.count);
	put_calls(json, "calls", &search, in_bucket);
	json_put_uint(json, "nr_earlier", search.earlier.count);
	put_calls(json, "earlier", &search, earlier);
	json_put_bool(json, "scheduled", query_has_scheduling(model->query));
	histogram_release(&search.durations);
	return 0;
}
REGISTER_ENDPOINT(calls, answer_calls, false);
