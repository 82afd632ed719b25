// SPDX-License-Identifier: GPL-2.0-only
/*
 * "before" and "after" each have name, command, runs, failed_runs, and the count of calls or
 * requests. Each of changes[] has before_ns, after_ns, margin_ns and significant, as the whole
 * does, and what its line is made from. Its before_count and after_count are of round trips,
 * sleeps, or turns on a CPU. spread_over is the number of a program's functions that share the line
 * because their changes are significant only together.
 *
 * "parting" has the failing side, in_failing[] and in_passing[], each with kind, time_ns, comm,
 * name, file, result, error, other_result and text.
 */
#include "base/errno_name.h"
#include "output/diff/diff.h"

static void put_times(struct json *json, const struct change *change)
{
	json_put_int(json, "before_ns", change->ns[BEFORE]);
	json_put_int(json, "after_ns", change->ns[AFTER]);
	if (change->margin_ns < 0)
		json_put_string(json, "margin_ns", NULL);
	else
		json_put_int(json, "margin_ns", change->margin_ns);
	json_put_bool(json, "significant", change->significant);
}

static void put_change(struct json *json, const struct change *change)
{
	g_autofree char *text = change_text(change);

	json_begin_object(json, NULL);
	json_put_string(json, "comm", change->comm);
	json_put_string(json, "function", change->function);
	json_put_string(json, "helper", change->helper);
	json_put_uint(json, "spread_over", change->nr_functions);
	json_put_string(json, "state", state_names[change->state]);
	json_put_string(json, "reason", reason_names[change->reason]);
	json_put_string(json, "syscall", change->syscall);
	json_put_string(json, "object", change->object);
	json_put_string(json, "lock", change->lock);
	json_put_bool(json, "queued", change->queued);
	json_put_bool(json, "round_trips", change->is_trips);
	put_times(json, change);
	json_put_double(json, "before_count", change->count[BEFORE]);
	json_put_double(json, "after_count", change->count[AFTER]);
	json_put_string(json, "text", text);
	json_end_object(json);
}

static void put_side(struct json *json, const char *key, const struct comparison_side *side)
{
	json_begin_object(json, key);
	json_put_string(json, "name", side->name);
	json_put_string(json, "command", side->command);
	json_put_uint(json, "runs", side->runs->len);
	json_put_uint(json, "failed_runs", side->nr_failed);
	json_put_uint(json, "count", side->nr_paths);
	json_end_object(json);
}

static void put_partings(struct json *json, const char *key, const GArray *partings)
{
	static const char *const kinds[NR_DEED_KINDS] = { "syscall", "child", "exit" };

	json_begin_array(json, key);
	for (guint i = 0; i < partings->len; i++) {
		const struct parting *parting = &g_array_index(partings, struct parting, i);
		g_autofree char *text = parting_text(parting);
		const struct deed *deed = parting->deed;

		json_begin_object(json, NULL);
		json_put_string(json, "kind", kinds[deed->kind]);
		json_put_uint(json, "time_ns", deed->time);
		json_put_string(json, "comm", deed->comm);
		json_put_string(json, "name", deed->name);
		json_put_string(json, "file", deed->file);
		json_put_int(json, "result", deed->result);
		json_put_string(json, "error", deed->result < 0 ? errno_name(deed->result) : NULL);
		if (parting->other)
			json_put_int(json, "other_result", parting->other->result);
		json_put_string(json, "text", text);
		json_end_object(json);
	}
	json_end_array(json);
}

void diff_json(struct json *json, const struct comparison *comparison)
{
	put_times(json, &comparison->total);
	put_side(json, "before", &comparison->sides[BEFORE]);
	put_side(json, "after", &comparison->sides[AFTER]);
	json_begin_array(json, "changes");
	for (guint i = 0; i < comparison->changes->len; i++)
		put_change(json, &g_array_index(comparison->changes, struct change, i));
	json_end_array(json);
	if (!comparison->partings[BEFORE])
		return;
	json_begin_object(json, "parting");
	json_put_string(json, "failing", comparison->failing == AFTER ? "after" : "before");
	put_partings(json, "in_failing", comparison->partings[comparison->failing]);
	put_partings(json, "in_passing", comparison->partings[!comparison->failing]);
	json_end_object(json);
}
