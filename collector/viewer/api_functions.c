// SPDX-License-Identifier: GPL-2.0-only
/*
 * Functions over the selection: the timed ones as the verb funcs gives them, and the sampled ones
 * as profile does. An answer has only so many rows, so searching and sorting come before the cut.
 */
#include "base/ranking.h"
#include "output/calls/calls_json.h"
#include "output/calls/hot_functions.h"
#include "output/format/plot.h"
#include "viewer/api.h"
#include "viewer/pass.h"

/* Of a sampled function's callers, of its callees and of its lines. */
#define NEIGHBOURS_LISTED 6

enum sampled_order {
	SAMPLED_BY_SELF,
	SAMPLED_BY_TOTAL,
	SAMPLED_BY_SELF_SAMPLES,
	SAMPLED_BY_SAMPLES,
	SAMPLED_BY_NAME,
	NR_SAMPLED_ORDERS
};

static const char *const sampled_order_names[NR_SAMPLED_ORDERS] = {
	"self", "total", "self-samples", "samples", "name",
};

/* The largest first, or names from A on, unless it is reversed. */
struct order {
	int key;
	bool reversed;
};

struct listing {
	u64 limit;
	char **words; /* a name must have them all */
	struct order timed;
	struct order sampled;
};

/* "KEY", or "-KEY" for the reverse. The first of the keys is the default. */
static int parse_order(const struct params *params, const char *name, const char *const *keys,
		       int nr_keys, struct order *order)
{
	const char *text = params_text(params, name);

	order->reversed = *text == '-';
	for (order->key = 0; order->key < nr_keys; order->key++)
		if (!*text || !strcmp(text + order->reversed, keys[order->key]))
			return 0;
	return fail(-EINVAL, "%s: functions cannot be sorted by '%s'", name, text);
}

static bool is_sought(const struct listing *listing, const char *name)
{
	for (char **word = listing->words; *word; word++)
		if (!strcasestr(name, *word))
			return false;
	return true;
}

static void reverse(GPtrArray *array)
{
	for (guint low = 0, high = array->len; low + 1 < high; low++, high--) {
		void *first = array->pdata[low];

		array->pdata[low] = array->pdata[high - 1];
		array->pdata[high - 1] = first;
	}
}

static int timed_by_name(const void *left, const void *right)
{
	const struct function_stats *a = *(void *const *)left, *b = *(void *const *)right;

	return g_ascii_strcasecmp(a->totals.symbol->name, b->totals.symbol->name);
}

static void put_timed(struct json *json, struct call_stats *stats, const struct listing *listing)
{
	g_autoptr(GPtrArray) all = call_stats_functions(stats, listing->timed.key);
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	for (guint i = 0; i < all->len; i++) {
		struct function_stats *function = all->pdata[i];

		if (is_sought(listing, function->totals.symbol->name))
			g_ptr_array_add(found, function);
	}
	if (listing->timed.key == BY_NAME)
		g_ptr_array_sort(found, timed_by_name);
	if (listing->timed.reversed)
		reverse(found);
	json_put_uint(json, "nr_functions", found->len);
	functions_json(json, found, listing->limit);
	json_begin_array(json, "histograms");
	for (guint i = 0; i < MIN(found->len, listing->limit); i++)
		json_put_histogram(json, NULL, function_durations(found->pdata[i]));
	json_end_array(json);
}

static int sampled_by_name(const struct hot_function *a, const struct hot_function *b)
{
	g_autofree char *first = hot_function_name(a), *second = hot_function_name(b);

	return g_ascii_strcasecmp(first, second);
}

static int compare_sampled(const void *left, const void *right, void *key)
{
	const struct hot_function *a = *(void *const *)left, *b = *(void *const *)right;

	switch (KEY_INT(key)) {
	case SAMPLED_BY_TOTAL:
		return most_first(a->total_ns, b->total_ns);
	case SAMPLED_BY_SELF_SAMPLES:
		return most_first(a->self_samples, b->self_samples);
	case SAMPLED_BY_SAMPLES:
		return most_first(a->samples, b->samples);
	case SAMPLED_BY_NAME:
		return sampled_by_name(a, b);
	default:
		return most_first(a->self_ns, b->self_ns);
	}
}

static void put_sampled(struct json *json, const struct profile *profile,
			const struct listing *listing)
{
	__autohot struct hot_functions *hot =
		profile_functions(profile, PROFILE_OWN_CPU_TIME, false);
	g_autoptr(GPtrArray) all = hot_functions_ranked(hot, HOT_BY_SELF);
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	for (guint i = 0; i < all->len; i++) {
		g_autofree char *name = hot_function_name(all->pdata[i]);

		if (is_sought(listing, name))
			g_ptr_array_add(found, all->pdata[i]);
	}
	g_ptr_array_sort_with_data(found, compare_sampled, INT_KEY(listing->sampled.key));
	if (listing->sampled.reversed)
		reverse(found);
	json_begin_object(json, "sampled");
	json_put_uint(json, "cpu_ns", hot->ns);
	json_put_uint(json, "kernel_ns", hot->kernel_ns);
	json_put_uint(json, "samples", hot->samples);
	json_put_uint(json, "truncated_samples", hot->truncated_samples);
	json_put_bool(json, "too_few", hot->samples < MIN_TELLING_SAMPLES);
	json_put_uint(json, "nr_functions", found->len);
	json_begin_array(json, "functions");
	for (guint i = 0; i < MIN(found->len, listing->limit); i++)
		hot_function_json(json, found->pdata[i], NEIGHBOURS_LISTED);
	json_end_array(json);
	json_end_object(json);
}

static int parse_listing(const struct params *params, struct listing *listing)
{
	int err = params_number(params, "limit", API_MAX_ROWS, &listing->limit);

	listing->limit = MAX(listing->limit, 1);
	err = err ?: parse_order(params, "sort", call_order_names, NR_CALL_ORDERS, &listing->timed);
	return err   ?:
		       parse_order(params, "sampled_sort", sampled_order_names, NR_SAMPLED_ORDERS,
				   &listing->sampled);
}

static int answer_functions(struct model *model, const struct params *params, struct json *json)
{
	g_auto(GStrv) words = g_strsplit(params_text(params, "search"), " ", -1);
	struct listing listing = { .limit = API_MAX_ROWS, .words = words };
	struct pass_options options = { .needs = { NEED_CALL_STATS, .frames = FRAMES_THREADS } };
	struct pass pass;
	int err = parse_listing(params, &listing);

	if (err)
		return err;
	model_wait(model);
	model_lock(model);
	json_put_bool(json, "timed", trace_group_events(model->timeline->trace, CALL_GROUPS));
	if (trace_was_sampled(model->timeline->trace))
		options.needs.parts |= NEED_PROFILE;
	model_unlock(model);

	err = pass_begin_with(&pass, model, params, &options);
	if (err)
		return err;
	err = pass_read(&pass);
	if (!err)
		put_timed(json, pass.query->call_stats, &listing);
	if (!err && pass.query->profile)
		put_sampled(json, pass.query->profile, &listing);
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(functions, answer_functions, true);
