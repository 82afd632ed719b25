// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/breakdown.h"

#include "analysis/samples/frames.h"
#include "base/units.h"

#define FUNCTIONS_LISTED 4
#define MIN_PERCENT_LISTED 3

/* The samples' own time, as a part of the line's. */
static u64 scaled(const struct breakdown *breakdown, u64 sampled_ns)
{
	return (u64)((unsigned __int128)breakdown->covered_ns * sampled_ns /
		     breakdown->functions->ns);
}

static u64 percent_of(const struct breakdown *breakdown, u64 sampled_ns)
{
	return (u64)(100.0 * (double)scaled(breakdown, sampled_ns) / (double)breakdown->ns + 0.5);
}

static char *callers_text(const struct breakdown *breakdown)
{
	GString *text = g_string_new("under");

	for (u32 i = breakdown->nr_under; i--;)
		g_string_append_printf(text, " %s%s", breakdown->under[i]->name, i ? " >" : "");
	return g_string_free(text, FALSE);
}

/* NULL unless one of these functions has over half of this time. */
static const struct symbol *most_of(const struct tally *functions, u64 ns)
{
	g_autoptr(GArray) ranked = tally_ranked(functions);
	const struct tally_entry *first = (const void *)ranked->data;

	if (!ranked->len || first->amount <= ns / 2)
		return NULL;
	return ((const struct hot_function *)first->key)->symbol;
}

static char *function_text(const struct breakdown *breakdown, const struct hot_function *function)
{
	u64 own_ns = hot_function_own_ns(function);
	const struct symbol *caller = most_of(&function->callers, function->total_ns);
	const struct symbol *work = most_of(&function->kernel_work, function->kernel_ns);
	GString *text = g_string_new(NULL);

	g_string_append_printf(text, "%2" PRIu64 "%% %s", percent_of(breakdown, own_ns),
			       function->symbol->name);
	if (frame_rank(function->symbol) < RANK_NATIVE && caller &&
	    frame_rank(caller) >= RANK_NATIVE)
		g_string_append_printf(text, " from %s", caller->name);
	if (function->kernel_ns && function->kernel_ns >= own_ns / 4) {
		g_string_append_printf(text, ", %" PRIu64 "%% in the kernel",
				       percent_of(breakdown, function->kernel_ns));
		if (work)
			g_string_append_printf(text, " (%s)", work->name);
	}
	return g_string_free(text, FALSE);
}

static char *few_samples_text(const struct breakdown *breakdown, const GPtrArray *ranked)
{
	GString *text = g_string_new(NULL);

	g_string_append_printf(text, "%s sample%s, too few for shares:", COUNT(breakdown->samples),
			       breakdown->samples == 1 ? "" : "s");
	for (guint i = 0; i < ranked->len; i++) {
		const struct hot_function *function = ranked->pdata[i];

		if (!hot_function_own_ns(function))
			break;
		g_string_append_printf(text, "%s %s", i ? "," : "",
				       i < FUNCTIONS_LISTED - 1 ? function->symbol->name : "…");
		if (i == FUNCTIONS_LISTED - 1)
			break;
	}
	return g_string_free(text, FALSE);
}

void breakdown_add_notes(const struct breakdown *breakdown, GPtrArray *notes)
{
	g_autoptr(GPtrArray) ranked = hot_functions_ranked(breakdown->functions, HOT_BY_OWN);
	u64 kernel_ns = scaled(breakdown, breakdown->functions->kernel_ns);

	if (breakdown->nr_under)
		g_ptr_array_add(notes, callers_text(breakdown));
	if (breakdown->samples < MIN_TELLING_SAMPLES) {
		g_ptr_array_add(notes, few_samples_text(breakdown, ranked));
		return;
	}
	for (guint i = 0; i < MIN(ranked->len, FUNCTIONS_LISTED); i++) {
		const struct hot_function *function = ranked->pdata[i];

		if (!i ||
		    percent_of(breakdown, hot_function_own_ns(function)) >= MIN_PERCENT_LISTED)
			g_ptr_array_add(notes, function_text(breakdown, function));
	}
	g_ptr_array_add(notes, g_strdup_printf("%s user, %s kernel, by %s samples",
					       DURATION(breakdown->covered_ns - kernel_ns),
					       DURATION(kernel_ns), COUNT(breakdown->samples)));
	if (breakdown->covered_ns < breakdown->ns)
		g_ptr_array_add(notes,
				g_strdup_printf("%s not sampled",
						DURATION(breakdown->ns - breakdown->covered_ns)));
}

void breakdown_json(struct json *json, const struct breakdown *breakdown, u64 limit)
{
	g_autoptr(GPtrArray) ranked = hot_functions_ranked(breakdown->functions, HOT_BY_OWN);
	u64 kernel_ns = scaled(breakdown, breakdown->functions->kernel_ns);

	json_begin_object(json, "breakdown");
	json_put_uint(json, "samples", breakdown->samples);
	json_put_bool(json, "too_few", breakdown->samples < MIN_TELLING_SAMPLES);
	json_put_uint(json, "user_ns", breakdown->covered_ns - kernel_ns);
	json_put_uint(json, "kernel_ns", kernel_ns);
	json_put_uint(json, "unsampled_ns", breakdown->ns - breakdown->covered_ns);
	json_begin_array(json, "under");
	for (u32 i = 0; i < breakdown->nr_under; i++)
		json_put_string(json, NULL, breakdown->under[i]->name);
	json_end_array(json);
	json_begin_array(json, "functions");
	for (guint i = 0; i < ranked->len && (!limit || i < limit); i++) {
		const struct hot_function *function = ranked->pdata[i];

		if (!hot_function_own_ns(function))
			break;
		json_begin_object(json, NULL);
		json_put_string(json, "name", function->symbol->name);
		json_put_uint(json, "ns", scaled(breakdown, hot_function_own_ns(function)));
		json_put_uint(json, "kernel_ns", scaled(breakdown, function->kernel_ns));
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}
