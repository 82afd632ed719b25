// SPDX-License-Identifier: GPL-2.0-only
/* Functions over the selection: statistics, and the calls behind a histogram. */
#include "base/ranking.h"
#include "output/calls/calls_json.h"
#include "output/format/plot.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define CALLS_LISTED 100

static void put_histograms(struct json *json, const GPtrArray *functions, guint limit)
{
	json_begin_array(json, "histograms");
	for (guint i = 0; i < MIN(functions->len, limit); i++)
		json_put_histogram(json, NULL, function_durations(functions->pdata[i]));
	json_end_array(json);
}

static int answer_functions(struct model *model, const struct params *params, struct json *json)
{
	u64 limit = API_MAX_ROWS;
	struct pass pass;
	int err = params_number(params, "limit", API_MAX_ROWS, &limit) ?:
			  pass_begin(&pass, model, params, NEED_CALL_STATS);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		g_autoptr(GPtrArray)
			functions = call_stats_functions(pass.query->call_stats, BY_WALL);

		json_put_uint(json, "nr_functions", functions->len);
		functions_json(json, functions, MAX(limit, 1));
		put_histograms(json, functions, MAX(limit, 1));
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(functions, answer_functions, true);

struct call_search {
	const struct model *model;
	const struct thread *thread; /* NULL for all */
	u64 from, to;
	u64 shortest, below;
	u64 count;
	GArray *slowest; /* struct stored_call */
};

static u64 length_of(const struct stored_call *call)
{
	return call->end - call->start;
}

static int slowest_first(const void *a, const void *b)
{
	return most_first(length_of(a), length_of(b));
}

static void keep_slowest(GArray *calls)
{
	g_array_sort(calls, slowest_first);
	g_array_set_size(calls, MIN(calls->len, CALLS_LISTED));
}

static bool wants_thread(const void *context, const struct thread *thread)
{
	const struct call_search *search = context;

	return search->thread ? thread == search->thread : model_shows(search->model, thread);
}

/* Within the selection, a call is as long as its part there, as in the histogram. */
static bool consider_call(void *context, const struct stored_call *call)
{
	struct call_search *search = context;
	u64 start = MAX(call->start, search->from), end = MIN(call->end, search->to);

	if (end < start || end - start < search->shortest || end - start >= search->below)
		return true;
	search->count++;
	g_array_append_vals(search->slowest, call, 1);
	if (search->slowest->len == 2 * CALLS_LISTED)
		keep_slowest(search->slowest);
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

static int answer_calls(struct model *model, const struct params *params, struct json *json)
{
	g_autoptr(GArray) slowest = g_array_new(FALSE, FALSE, sizeof(struct stored_call));
	struct call_search search = { model, .to = UINT64_MAX, .below = UINT64_MAX,
				      .slowest = slowest };
	struct call_query named = { params_text(params, "name"), wants_thread, &search };
	int err = params_thread(params, "thread", model, &search.thread);

	err = err ?: params_span(params, "span", &search.from, &search.to);
	err = err ?: params_span(params, "bucket", &search.shortest, &search.below);
	if (err)
		return err;
	call_store_each_named(model->query->call_store, &named, consider_call, &search);
	keep_slowest(slowest);
	json_put_uint(json, "count", search.count);
	json_begin_array(json, "calls");
	for (guint i = 0; i < slowest->len; i++) {
		const struct stored_call *call = &g_array_index(slowest, struct stored_call, i);

		json_begin_object(json, NULL);
		json_put_uint(json, "thread", call->thread->index);
		json_put_uint(json, "row", row_of(model->query->call_store, call));
		json_put_uint(json, "start_ns", call->start);
		json_put_uint(json, "end_ns", call->end);
		json_put_uint(json, "cpu_ns", call->cpu_ns);
		json_end_object(json);
	}
	json_end_array(json);
	return 0;
}
REGISTER_ENDPOINT(calls, answer_calls, false);
