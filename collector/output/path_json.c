// SPDX-License-Identifier: GPL-2.0-only
#include "output/path_json.h"

#include "analysis/waits.h"

void thread_identity_json(struct json *json, struct catalog *catalog, const struct thread *thread)
{
	json_put_uint(json, "pid", thread->process->pid);
	json_put_uint(json, "tid", thread->tid);
	json_put_string(json, "comm", thread->comm);
	json_put_string(json, "host", host_label(catalog, thread->host));
}

static void put_wait(struct json *json, const struct wait *wait)
{
	json_put_string(json, "function", wait->function);
	json_put_string(json, "syscall", wait->syscall);
	json_put_string(json, "object", wait->object);
}

static void put_disk(struct json *json, struct catalog *catalog, const struct disk_wait *disk)
{
	json_begin_object(json, "disk");
	json_put_string(json, "device", disk->device);
	json_put_uint(json, "queued_ns", disk->queued_ns);
	json_put_uint(json, "service_ns", disk->service_ns);
	json_begin_array(json, "ahead");
	for (int i = 0; i < DISK_AHEAD_THREADS; i++) {
		if (!disk->ahead[i].thread || !disk->ahead[i].requests)
			continue;
		json_begin_object(json, NULL);
		thread_identity_json(json, catalog, disk->ahead[i].thread);
		json_put_uint(json, "requests", disk->ahead[i].requests);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static char *holder_text(struct catalog *catalog, u32 cpu, const struct thread *holder)
{
	g_autofree char *label = thread_label(catalog, holder);

	return holder->tid ? g_strdup_printf("CPU %u held by %s", cpu, label) :
			     g_strdup_printf("CPU %u waking from idle", cpu);
}

static void segment_json(struct json *json, struct paths *paths, const struct segment *segment)
{
	struct timeline *timeline = paths_timeline(paths);
	const struct thread *counterpart = timeline_thread(timeline, segment->counterpart);
	struct catalog *catalog = timeline->catalog;
	struct wait wait, waiter_wait;
	bool has_waiter = segment_waiter_wait(paths, segment, &waiter_wait);
	g_autofree char *holder = NULL;
	struct disk_wait disk;
	bool has_disk = segment_disk_wait(paths, segment, &disk);

	segment_wait(paths, segment, &wait);
	if (segment->state == STATE_RUNNABLE && counterpart)
		holder = holder_text(catalog, segment->cpu, counterpart);
	wait.object = holder ?: wait.object;
	if (!wait.object && has_waiter)
		wait.object = waiter_wait.object;
	if (!wait.object && has_disk)
		wait.object = disk.device;

	json_put_uint(json, "start_ns", segment->start);
	json_put_uint(json, "end_ns", segment->end);
	thread_identity_json(json, catalog, timeline_thread(timeline, segment->thread));
	json_put_string(json, "state", state_names[segment->state]);
	put_wait(json, &wait);
	json_put_bool(json, "inferred", segment->flags & SEGMENT_INFERRED);
	if (segment->cpu != CPU_UNKNOWN)
		json_put_uint(json, "cpu", segment->cpu);
	if (counterpart) {
		json_begin_object(json, "counterpart");
		thread_identity_json(json, catalog, counterpart);
		json_end_object(json);
	}
	if (has_waiter) {
		json_begin_object(json, "waiter");
		thread_identity_json(json, catalog, timeline_thread(timeline, segment->waiter));
		put_wait(json, &waiter_wait);
		json_end_object(json);
	}
	if (segment->state == STATE_INTERRUPT)
		json_put_string(json, "interrupt", segment_interrupt(paths, segment));
	if (has_disk)
		put_disk(json, catalog, &disk);
}

void path_json(struct json *json, struct paths *paths, const struct path *path, u64 limit)
{
	struct segment segment;

	thread_identity_json(json, paths_timeline(paths)->catalog, path->query.thread);
	json_put_uint(json, "start_ns", path->query.from);
	json_put_uint(json, "end_ns", path->query.to);
	json_begin_array(json, "segments");
	for (u64 i = 0; (!limit || i < limit) && path_segment(path, i, &segment); i++) {
		json_begin_object(json, NULL);
		segment_json(json, paths, &segment);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_lines(struct json *json, const GArray *lines)
{
	json_begin_array(json, "summary");
	for (guint i = 0; i < lines->len; i++) {
		const struct path_line *line = &g_array_index(lines, struct path_line, i);

		json_begin_object(json, NULL);
		json_put_string(json, "state", state_names[line->state]);
		json_put_uint(json, "ns", line->ns);
		json_put_uint(json, "segments", line->segments);
		json_put_string(json, "text", line->text);
		json_begin_array(json, "notes");
		for (guint note = 0; note < line->notes->len; note++)
			json_put_string(json, NULL, line->notes->pdata[note]);
		json_end_array(json);
		json_put_bool(json, "inferred", line->inferred);
		json_put_bool(json, "polling", line->polling);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_unrecorded(struct json *json, const struct tally *outside)
{
	g_autoptr(GArray) processes = tally_ranked(outside);

	json_begin_array(json, "unrecorded");
	for (guint i = 0; i < processes->len; i++) {
		const struct tally_entry *entry = &g_array_index(processes, struct tally_entry, i);

		json_begin_object(json, NULL);
		json_put_uint(json, "pid", ((const struct process *)entry->key)->pid);
		json_put_uint(json, "ns", entry->amount);
		json_end_object(json);
	}
	json_end_array(json);
}

void path_summary_json(struct json *json, const struct path_summary *summary, u64 limit)
{
	g_autoptr(GArray) threads = tally_ranked(&summary->by_thread);
	g_autofree char *route =
		route_text(paths_timeline(summary->paths)->catalog, &summary->route);

	json_put_uint(json, "wall_ns", summary->ns);
	json_put_string(json, "route", route);
	json_begin_array(json, "by_thread");
	for (guint i = 0; i < threads->len && (!limit || i < limit); i++) {
		const struct tally_entry *entry = &g_array_index(threads, struct tally_entry, i);
		const struct thread *thread = entry->key;

		json_begin_object(json, NULL);
		thread_identity_json(json, paths_timeline(summary->paths)->catalog, thread);
		json_put_string(json, "command_line", thread->process->command_line);
		json_put_uint(json, "ns", entry->amount);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_object(json, "by_state");
	for (int state = 0; state < NR_STATES; state++)
		json_put_uint(json, state_names[state], summary->by_state.ns[state]);
	json_end_object(json);
	put_lines(json, summary->lines);
	put_unrecorded(json, &summary->outside);
	json_put_uint(json, "clock_error_ns", paths_clock_error(summary->paths));
	json_put_uint(json, "inferred_links", summary->inferred_links);
}

static void put_band(struct json *json, const struct call_band *band)
{
	json_put_uint(json, "calls", band->calls);
	json_put_uint(json, "mean_ns", band->mean_ns);
	path_summary_json(json, band->summary, 0);
}

void call_paths_json(struct json *json, const struct call_paths *result)
{
	json_put_uint(json, "start_ns", result->first_start);
	json_put_uint(json, "end_ns", result->last_end);
	put_band(json, &result->all);
	json_begin_object(json, "tail");
	put_band(json, &result->tail);
	json_end_object(json);
	json_begin_object(json, "median");
	put_band(json, &result->median);
	json_end_object(json);
	json_begin_array(json, "contrast");
	for (guint i = 0; i < result->contrasts->len; i++) {
		const struct contrast *row = &g_array_index(result->contrasts, struct contrast, i);

		json_begin_object(json, NULL);
		json_put_string(json, "state", state_names[row->state]);
		json_put_string(json, "text", row->text);
		json_put_uint(json, "tail_ns", row->tail_ns);
		json_put_uint(json, "median_ns", row->median_ns);
		json_end_object(json);
	}
	json_end_array(json);
}
