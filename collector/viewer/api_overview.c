// SPDX-License-Identifier: GPL-2.0-only
/* What the trace holds, as far as it has been read: the page lays its rows out from this. */
#include "output/path/path_json.h"
#include "trace/schema.h"
#include "viewer/api.h"

/* Losses closer together than this part of the trace are shown as one. */
#define LOSS_RESOLUTION 10000

static u64 known_end(const struct model *model)
{
	const struct trace *trace = model->timeline->trace;
	const struct stream *stream = trace->stream;

	if (model->loaded)
		return model->timeline->end;
	if (stream->has_bounds)
		return CLAMP(stream->last_time - stream->first_time, trace->from, trace->to);
	return MAX(trace->end, trace->from);
}

static int answer_status(struct model *model, const struct params *params, struct json *json)
{
	const struct trace *trace = model->timeline->trace;

	json_put_string(json, "title", model->source.title);
	json_put_bool(json, "loaded", model->loaded);
	json_put_double(json, "progress", model->loaded ? 1 : model->progress);
	json_put_uint(json, "start_ns", trace->from);
	json_put_uint(json, "end_ns", known_end(model));
	json_put_uint(json, "read_ns", model->loaded ? known_end(model) : trace->end);
	json_put_uint(json, "start_realtime_ms", trace->start_realtime_ns / NSEC_PER_MSEC);
	json_put_uint(json, "events", trace_group_events(trace, ~0U));
	json_put_uint(json, "lost", trace->lost);
	json_put_uint(json, "missed_switches", states_missed_switches(model->timeline->states));
	json_put_bool(json, "complete", trace_is_complete(trace));
	json_begin_object(json, "groups");
	for (int group = 0; group < WL_GROUP_META; group++)
		json_put_uint(json, group_names[group], trace_group_events(trace, 1U << group));
	json_end_object(json);
	json_begin_array(json, "notes");
	for (guint i = 0; i < trace->catalog->notes->len && i < API_MAX_ROWS; i++)
		json_put_string(json, NULL, trace->catalog->notes->pdata[i]);
	json_end_array(json);

	json_begin_array(json, "hosts");
	for (u32 host = 0; host < trace->catalog->nr_hosts; host++) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", catalog_property(trace->catalog, host, "hostname"));
		json_put_string(json, "kernel", catalog_property(trace->catalog, host, "kernel"));
		json_put_uint(json, "cpus", timeline_nr_cpus(model->timeline, host));
		json_end_object(json);
	}
	json_end_array(json);
	return 0;
}
REGISTER_ENDPOINT(status, answer_status, false);

static void put_losses(struct json *json, const struct model *model)
{
	const GArray *losses = model->timeline->trace->losses;
	u64 gap = losses->len > API_MAX_ROWS ? known_end(model) / LOSS_RESOLUTION : 0;

	json_begin_array(json, "losses");
	for (guint i = 0; i < losses->len;) {
		struct loss loss = g_array_index(losses, struct loss, i++);

		for (; i < losses->len; i++) {
			const struct loss *next = &g_array_index(losses, struct loss, i);

			if (next->start > loss.end + gap)
				break;
			loss.end = MAX(loss.end, next->end);
			loss.count += next->count;
		}
		json_begin_object(json, NULL);
		json_put_uint(json, "start_ns", loss.start);
		json_put_uint(json, "end_ns", MIN(loss.end, known_end(model)));
		json_put_uint(json, "count", loss.count);
		json_put_string(json, "cause", enumerated_name(FIELD_LOSS, loss.cause));
		json_end_object(json);
	}
	json_end_array(json);
}

/* A choice of threads is by their ids, and a goroutine has its process's. */
static bool shows_goroutine(const struct model *model, const struct thread *thread)
{
	return thread->goroutine && thread_filter_wants(&model->source.scope.filter, thread);
}

static void put_threads(struct json *json, const struct model *model, bool *process_is_shown)
{
	const struct timeline *timeline = model->timeline;

	json_begin_array(json, "threads");
	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		const struct thread *thread = timeline_thread(timeline, i);

		if (!model_shows(model, thread) && !shows_goroutine(model, thread))
			continue;
		process_is_shown[thread->process->index] = true;
		json_begin_object(json, NULL);
		json_put_uint(json, "index", i);
		json_put_uint(json, "process", thread->process->index);
		json_put_uint(json, "tid", thread->tid);
		json_put_string(json, "comm", thread->comm);
		if (thread->goroutine)
			json_put_uint(json, "goroutine", thread->goroutine);
		json_put_bool(json, "kernel", thread->flags & WL_TASK_KERNEL);
		json_put_bool(json, "idle",
			      states_life(timeline->states, thread)->first_active == UINT64_MAX);
		json_put_uint(json, "rows", call_store_rows(model->query->call_store, thread));
		json_put_bool(json, "syscalls", timeline_syscalls(timeline, thread));
		json_put_bool(json, "heap", meters_heap(model->meters, thread));
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_processes(struct json *json, struct catalog *catalog, const bool *is_shown)
{
	const GPtrArray *processes = catalog->processes;

	json_begin_array(json, "processes");
	for (guint i = 0; i < processes->len; i++) {
		const struct process *process = processes->pdata[i];

		if (!is_shown[i])
			continue;
		json_begin_object(json, NULL);
		json_put_uint(json, "index", i);
		json_put_uint(json, "host", process->host);
		json_put_uint(json, "pid", process->pid);
		json_put_uint(json, "parent_pid", process->parent_pid);
		json_put_int(json, "parent", process->parent ? (s64)process->parent->index : -1);
		json_put_string(json, "command", process->command_line);
		file_json(json, catalog, process);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_meters(struct json *json, const struct meters *meters)
{
	const struct meter *meter;

	json_begin_array(json, "meters");
	for (u32 i = 0; (meter = meters_get(meters, i)); i++) {
		json_begin_object(json, NULL);
		json_put_uint(json, "host", meter->host);
		json_put_string(json, "name", meter->name);
		json_put_bool(json, "is_disk", meter->is_disk);
		json_end_object(json);
	}
	json_end_array(json);
}

static int answer_overview(struct model *model, const struct params *params, struct json *json)
{
	const GPtrArray *processes = model->timeline->catalog->processes;
	bool *process_is_shown = g_new0(bool, processes->len + 1);

	answer_status(model, params, json);
	put_losses(json, model);
	put_threads(json, model, process_is_shown);
	put_processes(json, model->timeline->catalog, process_is_shown);
	put_meters(json, model->meters);
	g_free(process_is_shown);
	return 0;
}
REGISTER_ENDPOINT(overview, answer_overview, false);
