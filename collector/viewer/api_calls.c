// SPDX-License-Identifier: GPL-2.0-only
/* Functions over the selection: statistics, the flame graph, and the calls behind a histogram. */
#include "analysis/flame.h"
#include "base/ranking.h"
#include "base/text.h"
#include "output/calls_json.h"
#include "output/plot.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define CALLS_LISTED 100
/* Boxes narrower than this part of the graph are left out, and so are those beyond the limit. */
#define FLAME_RESOLUTION 4000
#define FLAME_MAX_BOXES 8000
#define FLAME_MAX_NAME 200

static void put_histograms(struct json *json, const GPtrArray *functions, guint limit)
{
	json_begin_array(json, "histograms");
	for (guint i = 0; i < MIN(functions->len, limit); i++)
		json_put_histogram(json, NULL, function_durations(functions->pdata[i]));
	json_end_array(json);
}

static int answer_functions(struct model *model, const struct query *query, struct json *json)
{
	struct call_stats *stats;
	u64 limit = API_MAX_ROWS;
	struct calls *calls;
	struct pass pass;
	int err = query_number(query, "limit", API_MAX_ROWS, &limit) ?:
			  pass_begin(&pass, model, query);

	if (err)
		return err;
	calls = calls_create(pass.timeline);
	stats = call_stats_create(calls, &pass.filter, false);
	err = pass_read(&pass);
	if (!err) {
		g_autoptr(GPtrArray) functions = call_stats_functions(stats, BY_WALL);

		json_put_uint(json, "nr_functions", functions->len);
		functions_json(json, functions, MAX(limit, 1));
		put_histograms(json, functions, MAX(limit, 1));
	}
	call_stats_destroy(stats);
	calls_destroy(calls);
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(functions, answer_functions, true);

static void put_box(struct json *json, const struct flame_node *node)
{
	g_autofree char *name = text_fit(node->name, FLAME_MAX_NAME);

	json_begin_object(json, NULL);
	json_put_string(json, "name", name);
	json_put_uint(json, "kind", node->kind);
	json_put_uint(json, "depth", node->depth);
	json_put_uint(json, "offset", node->offset);
	json_put_uint(json, "total", node->total);
	json_put_uint(json, "self", node->self);
	json_end_object(json);
}

/* Counts the boxes that are at least this wide, and writes them if there is a json. */
static u64 walk_boxes(const struct flame *flame, u64 narrowest, struct json *json)
{
	u64 count = 0;

	for (const struct flame_node *node = flame->root; node;
	     node = flame_next(node, node->total >= narrowest)) {
		if (node->total < narrowest)
			continue;
		count++;
		if (json)
			put_box(json, node);
	}
	return count;
}

static void put_flame(struct json *json, const char *key, const struct profile *profile,
		      enum flame_weight weight, u64 limit)
{
	struct flame *flame = flame_create(profile, weight, false);
	u64 narrowest = flame->root->total / FLAME_RESOLUTION + 1;

	while (narrowest <= flame->root->total / 2 && walk_boxes(flame, narrowest, NULL) > limit)
		narrowest *= 2;
	json_begin_array(json, key);
	walk_boxes(flame, narrowest, json);
	json_end_array(json);
	flame_destroy(flame);
}

static int answer_flame(struct model *model, const struct query *query, struct json *json)
{
	u64 limit = FLAME_MAX_BOXES;
	struct profile *profile;
	struct calls *calls;
	struct pass pass;
	int err = query_number(query, "limit", FLAME_MAX_BOXES, &limit) ?:
			  pass_begin(&pass, model, query);

	if (err)
		return err;
	calls = calls_create(pass.timeline);
	profile = profile_create(calls, &pass.filter, FRAMES_AUTO);
	err = pass_read(&pass);
	if (!err) {
		put_flame(json, "wall", profile, FLAME_WALL, limit);
		put_flame(json, "cpu", profile, FLAME_CPU, limit);
		put_flame(json, "off_cpu", profile, FLAME_OFF_CPU, limit);
	}
	profile_destroy(profile);
	calls_destroy(calls);
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(flame, answer_flame, true);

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

static int answer_calls(struct model *model, const struct query *query, struct json *json)
{
	g_autoptr(GArray) slowest = g_array_new(FALSE, FALSE, sizeof(struct stored_call));
	struct call_search search = { model, .to = UINT64_MAX, .below = UINT64_MAX,
				      .slowest = slowest };
	struct call_query named = { query_text(query, "name"), wants_thread, &search };
	int err = query_thread(query, "thread", model, &search.thread);

	err = err ?: query_span(query, "span", &search.from, &search.to);
	err = err ?: query_span(query, "bucket", &search.shortest, &search.below);
	if (err)
		return err;
	call_store_each_named(model->call_store, &named, consider_call, &search);
	keep_slowest(slowest);
	json_put_uint(json, "count", search.count);
	json_begin_array(json, "calls");
	for (guint i = 0; i < slowest->len; i++) {
		const struct stored_call *call = &g_array_index(slowest, struct stored_call, i);

		json_begin_object(json, NULL);
		json_put_uint(json, "thread", call->thread->index);
		json_put_uint(json, "row", row_of(model->call_store, call));
		json_put_uint(json, "start_ns", call->start);
		json_put_uint(json, "end_ns", call->end);
		json_put_uint(json, "cpu_ns", call->cpu_ns);
		json_end_object(json);
	}
	json_end_array(json);
	return 0;
}
REGISTER_ENDPOINT(calls, answer_calls, false);
