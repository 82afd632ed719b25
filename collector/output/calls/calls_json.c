// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each of functions[] has calls, wall_ns, cpu_ns, runnable_ns, blocked_ns and unknown_ns, those
 * five times again with self_ in front, blocked_by, probe_ns, probe_ns_per_call, the durations'
 * statistics, slowest_start_ns and slowest_tid. The text's marks are truncated, same_code_as,
 * unwound, cut, across_loss, tail_exits (left by a jump) and stray_exits (without entry). cpu_known
 * is false in a trace with no scheduling.
 *
 * --per-thread adds host, pid, tid and comm. tree[] is flat, with depth and caller.
 */
#include "output/calls/calls_json.h"

static void put_identity(struct json *json, const struct call_totals *totals)
{
	const struct symbol *symbol = totals->symbol;

	json_put_string(json, "name", symbol->name);
	json_put_string(json, "kind", totals->is_span ? "span" : "function");
	json_put_string(json, "binary", symbol->binary ? symbol->binary->path : NULL);
	json_put_string(json, "file", *symbol->file ? symbol->file : NULL);
	json_put_uint(json, "line", symbol->line);
	if (!totals->thread)
		return;
	json_put_uint(json, "host", totals->thread->host);
	json_put_uint(json, "pid", totals->thread->process->pid);
	json_put_uint(json, "tid", totals->thread->tid);
	json_put_string(json, "comm", totals->thread->comm);
}

static void put_totals(struct json *json, const struct call_totals *totals)
{
	put_identity(json, totals);
	json_put_uint(json, "calls", totals->calls);
	json_put_uint(json, "wall_ns", call_times_wall(&totals->total));
	json_put_uint(json, "cpu_ns", totals->total.ns[CALL_CPU]);
	json_put_uint(json, "runnable_ns", totals->total.ns[CALL_RUNNABLE]);
	json_put_uint(json, "blocked_ns", call_times_blocked(&totals->total));
	json_put_uint(json, "unknown_ns", totals->total.ns[CALL_UNKNOWN]);
	json_begin_object(json, "blocked_by");
	for (int part = CALL_FIRST_BLOCKED; part <= CALL_LAST_BLOCKED; part++)
		json_put_uint(json, call_part_names[part], totals->total.ns[part]);
	json_end_object(json);
	json_put_uint(json, "self_wall_ns", call_times_wall(&totals->self));
	json_put_uint(json, "self_cpu_ns", totals->self.ns[CALL_CPU]);
	json_put_uint(json, "self_runnable_ns", totals->self.ns[CALL_RUNNABLE]);
	json_put_uint(json, "self_blocked_ns", call_times_blocked(&totals->self));
	json_put_uint(json, "self_unknown_ns", totals->self.ns[CALL_UNKNOWN]);
	json_put_uint(json, "probe_ns", totals->probe_ns);
	json_put_uint(json, "probe_ns_per_call", totals->symbol->probe_ns);
	json_put_uint(json, "unwound", totals->unwound);
	json_put_uint(json, "cut", totals->cut);
	json_put_uint(json, "across_loss", totals->across_loss);
	json_put_uint(json, "tail_exits", totals->jumped);
	json_put_bool(json, "truncated", totals->symbol->truncated);
	json_put_string(json, "same_code_as", totals->symbol->twins);
}

void functions_json(struct json *json, const GPtrArray *functions, u64 limit)
{
	json_begin_array(json, "functions");
	for (guint i = 0; i < functions->len && (!limit || i < limit); i++) {
		const struct function_stats *function = functions->pdata[i];
		const struct histogram *durations = function_durations(function);

		json_begin_object(json, NULL);
		put_totals(json, &function->totals);
		json_put_uint(json, "stray_exits", function->stray_exits);
		json_put_uint(json, "min_ns", durations->min);
		json_put_uint(json, "mean_ns", histogram_mean(durations));
		json_put_uint(json, "p50_ns", histogram_percentile(durations, 50));
		json_put_uint(json, "p99_ns", histogram_percentile(durations, 99));
		json_put_uint(json, "max_ns", function_max_ns(function));
		json_put_uint(json, "deviation_ns", histogram_deviation(durations));
		if (function->slowest_thread) {
			json_put_uint(json, "slowest_start_ns", function->slowest_start);
			json_put_uint(json, "slowest_tid", function->slowest_thread->tid);
		}
		json_end_object(json);
	}
	json_end_array(json);
}

void branches_json(struct json *json, const GPtrArray *branches, u64 limit)
{
	json_begin_array(json, "tree");
	for (guint i = 0; i < branches->len && (!limit || i < limit); i++) {
		const struct branch_stats *branch = branches->pdata[i];

		json_begin_object(json, NULL);
		json_put_uint(json, "depth", branch->node->depth);
		json_put_string(json, "caller",
				branch->parent ? branch->parent->totals.symbol->name : NULL);
		put_totals(json, &branch->totals);
		json_end_object(json);
	}
	json_end_array(json);
}
