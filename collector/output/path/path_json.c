// SPDX-License-Identifier: GPL-2.0-only
/*
 * A path's members, beyond those that Documentation/export.md explains.
 *
 * subject has the kind (command, thread, busiest, call or reply), chosen_from, nth and socket.
 *
 * waits_for has a kind (file, page_fault, channel, futex, child, join, parked or other), and a
 * name, address or thread. For a parked goroutine, "on" is mutex, channel, select, semaphore,
 * condition, sleep or network. A goroutine's segment has the tid of the thread that it was on, or
 * had last been on. A segment with no object of its own gives its waiter's. disk has device,
 * queued_ns, service_ns and ahead[].
 *
 * Each of summary[] has its text and notes[], and what they are made from: state, ns, threads[],
 * function, syscall, waits_for, waiter, cpu_holders, disk, devices[], kernel_threads[], polling,
 * deferred, queued, reason and for_requests[]. It may have files[], and a breakdown with samples,
 * too_few, user_ns, kernel_ns, unsampled_ns, under[] and functions[].
 *
 * round_trips[] are the questions that the path's threads asked: peer, address, comm, count and ns.
 * route, route_threads[] and route_length give the way to the longest segment; of more than eight
 * threads, the first and last four. deadline has time_ns, killer, killed, and whether it is
 * followed; if not, it has the killed thread's own summary[].
 *
 * The self_ns of by_function[] sum to the whole path. A sleep goes to the caller that it is named
 * for, and time with no stack to entries such as [runnable] and [no samples].
 */
#include "output/path/path_json.h"

#include "analysis/profile/profile.h"
#include "output/calls/hot_functions.h"
#include "output/commands.h"
#include "output/path/breakdown.h"
#include "output/path/requests.h"
#include "output/reasons/reasons.h"
#include "output/system/cgroups.h"
#include "trace/schema.h"

void thread_identity_json(struct json *json, struct catalog *catalog, const struct thread *thread)
{
	json_put_uint(json, "pid", thread->process->pid);
	json_put_uint(json, "tid", thread->tid);
	json_put_string(json, "comm", thread->comm);
	json_put_string(json, "host", host_label(catalog, thread->host));
	if (thread->goroutine)
		json_put_uint(json, "goroutine", thread->goroutine);
}

void file_json(struct json *json, struct catalog *catalog, const struct process *process)
{
	const char *file = file_of_process(catalog, process);

	if (file)
		json_put_string(json, "file", file);
}

static void put_thread(struct json *json, const char *key, struct catalog *catalog,
		       const struct thread *thread)
{
	json_begin_object(json, key);
	thread_identity_json(json, catalog, thread);
	json_end_object(json);
}

/* It frees the text. */
static void put_text(struct json *json, const char *key, char *text)
{
	json_put_string(json, key, text);
	g_free(text);
}

static void put_wait_object(struct json *json, struct catalog *catalog,
			    const struct wait_object *object)
{
	static const char *const kinds[NR_WAIT_KINDS] = {
		[WAIT_OTHER] = "other",
		[WAIT_FILE] = "file",
		[WAIT_PAGE_FAULT] = "page_fault",
		[WAIT_CHANNEL] = "channel",
		[WAIT_FUTEX] = "futex",
		[WAIT_CHILD] = "child",
		[WAIT_JOIN] = "join",
		[WAIT_PARKED] = "parked",
	};

	if (object->kind == WAIT_OTHER && !object->name)
		return;
	json_begin_object(json, "waits_for");
	json_put_string(json, "kind", kinds[object->kind]);
	json_put_string(json, "name",
			object->process ?
				catalog_variable(catalog, object->process, object->address) :
				object->name);
	if (object->kind == WAIT_PARKED)
		json_put_string(json, "on", enumerated_name(FIELD_GO_STOP, object->address));
	if (object->process)
		json_put_uint(json, "address", object->address);
	if (object->thread)
		thread_identity_json(json, catalog, object->thread);
	json_end_object(json);
}

/* instead, unless it is NULL, is the text of "object". */
static void put_wait(struct json *json, struct catalog *catalog, const struct wait *wait,
		     const char *instead)
{
	json_put_string(json, "function", wait->function);
	json_put_string(json, "syscall", wait->syscall);
	put_text(json, "object",
		 instead ? g_strdup(instead) : wait_object_text(catalog, &wait->object));
	put_wait_object(json, catalog, &wait->object);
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
	const struct thread *actor = timeline_thread(timeline, segment->thread);
	struct catalog *catalog = timeline->catalog;
	const struct evidence *evidence = segment_evidence(paths, segment);
	struct wait wait, waiter_wait;
	bool has_waiter = segment_waiter_wait(paths, segment, &waiter_wait);
	struct disk_wait disk;
	bool has_disk = segment_disk_wait(paths, segment, &disk);
	g_autofree char *object = NULL;

	segment_wait(paths, segment, &wait);
	if (segment->state == STATE_RUNNABLE && counterpart)
		object = holder_text(catalog, segment->cpu, counterpart);
	object = object ?: wait_object_text(catalog, &wait.object);
	if (!object && has_waiter)
		object = wait_object_text(catalog, &waiter_wait.object);
	if (!object && has_disk)
		object = g_strdup(disk.device);

	json_put_uint(json, "start_ns", segment->start);
	json_put_uint(json, "end_ns", segment->end);
	thread_identity_json(json, catalog, segment_carrier(paths, segment));
	if (actor->goroutine)
		json_put_uint(json, "goroutine", actor->goroutine);
	json_put_string(json, "state", state_names[segment->state]);
	put_wait(json, catalog, &wait, object);
	json_put_string(json, "link", link_kind_names[segment->link]);
	json_put_bool(json, "inferred", segment->flags & SEGMENT_INFERRED);
	json_put_string(json, "reason", reason_names[evidence->reason]);
	if (evidence->reason)
		evidence_json(json, catalog, evidence, segment->occurrences);
	json_put_bool(json, "queued", segment->flags & SEGMENT_QUEUED);
	if (segment->for_request && paths_know_request_ids(paths))
		json_put_uint(json, "for_request", segment->for_request);
	if (segment->cpu != CPU_UNKNOWN)
		json_put_uint(json, "cpu", segment->cpu);
	if (counterpart)
		put_thread(json, "counterpart", catalog, counterpart);
	if (has_waiter) {
		json_begin_object(json, "waiter");
		thread_identity_json(json, catalog, timeline_thread(timeline, segment->waiter));
		put_wait(json, catalog, &waiter_wait, NULL);
		json_end_object(json);
	}
	if (segment->state == STATE_INTERRUPT)
		json_put_string(json, "interrupt", segment_interrupt(paths, segment));
	if (has_disk)
		put_disk(json, catalog, &disk);
}

void subject_json(struct json *json, const struct explanation *explanation)
{
	const struct subject *subject = &explanation->subject;

	thread_identity_json(json, explanation->query->catalog, subject->span.thread);
	json_put_uint(json, "start_ns", subject->span.from);
	json_put_uint(json, "end_ns", subject->span.to);
	json_begin_object(json, "subject");
	json_put_string(json, "kind", subject_kind_names[subject->kind]);
	if (subject->count)
		json_put_uint(json, "chosen_from", subject->count);
	if (subject->nth && !subject->socket)
		json_put_uint(json, "nth", subject->nth);
	if (subject->socket)
		json_put_string(json, "socket", subject->socket->name);
	json_end_object(json);
	if (subject->socket) {
		json_begin_object(json, "request");
		request_json(json, subject->list, &subject->request);
		json_end_object(json);
	}
}

void path_segments_json(struct json *json, struct paths *paths, const struct path *path)
{
	struct segment segment;

	json_begin_array(json, "segments");
	for (u64 i = 0; path_segment(path, i, &segment); i++) {
		json_begin_object(json, NULL);
		segment_json(json, paths, &segment);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_ranked_threads(struct json *json, const char *key, struct catalog *catalog,
			       const GArray *threads, const char *amount, u64 limit)
{
	json_begin_array(json, key);
	for (guint i = 0; i < threads->len && (!limit || i < limit); i++) {
		json_begin_object(json, NULL);
		thread_identity_json(json, catalog, entry_at(threads, i)->key);
		json_put_uint(json, amount, entry_at(threads, i)->amount);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_names(struct json *json, const char *key, const GArray *names)
{
	if (!names->len)
		return;
	json_begin_array(json, key);
	for (guint i = 0; i < names->len; i++)
		json_put_string(json, NULL, entry_at(names, i)->key);
	json_end_array(json);
}

static void put_holders(struct json *json, struct catalog *catalog,
			const struct cpu_holders *holders, u64 limit)
{
	json_begin_object(json, "cpu_holders");
	if (holders->cpu != CPU_UNKNOWN)
		json_put_uint(json, "cpu", holders->cpu);
	json_put_bool(json, "idle", holders->idle);
	json_put_bool(json, "unrecorded", holders->unrecorded);
	put_ranked_threads(json, "threads", catalog, holders->threads, "ns", limit);
	json_end_object(json);
}

static void put_other_requests(struct json *json, const GArray *requests, u64 limit)
{
	if (!requests->len)
		return;
	json_begin_array(json, "for_requests");
	for (guint i = 0; i < requests->len && (!limit || i < limit); i++) {
		json_begin_object(json, NULL);
		json_put_uint(json, "id", KEY_INT(entry_at(requests, i)->key));
		json_put_uint(json, "ns", entry_at(requests, i)->amount);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_files(struct json *json, struct catalog *catalog, const struct path_line *line,
		      u64 limit)
{
	g_autoptr(GArray) files = path_line_files(catalog, line);

	if (!files)
		return;
	json_begin_array(json, "files");
	for (guint i = 0; i < files->len && (!limit || i < limit); i++) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", entry_at(files, i)->key);
		json_put_uint(json, "ns", entry_at(files, i)->amount);
		json_end_object(json);
	}
	json_end_array(json);
}

/* All that the line's text and notes are made from. */
static void put_line_members(struct json *json, struct catalog *catalog,
			     const struct path_line *line, u64 limit)
{
	put_ranked_threads(json, "threads", catalog, line->threads, "ns", limit);
	if (line->threads->len == 1)
		file_json(json, catalog,
			  ((const struct thread *)entry_at(line->threads, 0)->key)->process);
	if (line->introduces_cgroup)
		thread_cgroup_json(json, catalog, entry_at(line->threads, 0)->key);
	put_wait(json, catalog, &line->place.wait, NULL);
	json_put_bool(json, "deferred", line->place.flags & SEGMENT_DEFERRED);
	json_put_bool(json, "queued", line->place.flags & SEGMENT_QUEUED);
	json_put_string(json, "reason", reason_names[line->place.reason]);
	if (line->evidence)
		evidence_json(json, catalog, line->evidence, line->occurrences);
	put_other_requests(json, line->other_requests, limit);
	put_files(json, catalog, line, limit);
	if (line->breakdown)
		breakdown_json(json, line->breakdown, limit);
	if (line->place.counterpart)
		put_thread(json, "counterpart", catalog, line->place.counterpart);
	if (line->waiter.comm) {
		json_begin_object(json, "waiter");
		if (line->waiter.thread)
			thread_identity_json(json, catalog, line->waiter.thread);
		else
			json_put_string(json, "comm", line->waiter.comm);
		put_wait(json, catalog, &line->waiter.wait, NULL);
		json_end_object(json);
	}
	if (line->holders.known)
		put_holders(json, catalog, &line->holders, limit);
	put_names(json, "kernel_threads", line->helpers);
	put_names(json, "devices", line->devices);
	if (line->queued_ns || line->service_ns) {
		json_begin_object(json, "disk");
		json_put_uint(json, "queued_ns", line->queued_ns);
		json_put_uint(json, "service_ns", line->service_ns);
		put_ranked_threads(json, "ahead", catalog, line->ahead, "requests", limit);
		json_end_object(json);
	}
}

static void put_lines(struct json *json, struct catalog *catalog, const GArray *lines, u64 limit)
{
	json_begin_array(json, "summary");
	for (guint i = 0; i < lines->len; i++) {
		const struct path_line *line = &g_array_index(lines, struct path_line, i);
		g_autoptr(GPtrArray) notes = path_line_notes(catalog, line);

		json_begin_object(json, NULL);
		json_put_string(json, "state", state_names[line->place.state]);
		json_put_uint(json, "ns", line->ns);
		json_put_uint(json, "segments", line->segments);
		put_text(json, "text", path_line_text(catalog, line));
		json_begin_array(json, "notes");
		for (guint note = 0; note < notes->len; note++)
			json_put_string(json, NULL, notes->pdata[note]);
		json_end_array(json);
		json_put_bool(json, "inferred", line->inferred);
		json_put_bool(json, "polling", line->polling);
		put_line_members(json, catalog, line, limit);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_route(struct json *json, struct catalog *catalog, const struct route *route)
{
	put_text(json, "route", route_text(catalog, route));
	json_put_uint(json, "route_length", route->length);
	json_begin_array(json, "route_threads");
	for (u32 i = 0; i < MIN(route->length, ROUTE_THREADS); i++)
		put_thread(json, NULL, catalog, route->threads[i]);
	json_end_array(json);
}

void deadline_json(struct json *json, const struct explanation *explanation, u64 limit)
{
	const struct deadline *deadline = &explanation->summary->totals.deadline;
	struct catalog *catalog = paths_timeline(explanation->paths)->catalog;

	if (!deadline->killer)
		return;
	json_begin_object(json, "deadline");
	json_put_uint(json, "time_ns", deadline->time);
	put_thread(json, "killer", catalog, deadline->killer);
	put_thread(json, "killed", catalog, deadline->victim);
	json_put_bool(json, "followed", deadline->is_followed);
	put_text(json, "text", deadline_text(explanation));
	if (explanation->victim)
		put_lines(json, catalog, explanation->victim->lines, limit);
	json_end_object(json);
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

static void put_round_trips(struct json *json, const struct round_trips *trips)
{
	g_autoptr(GPtrArray) peers = round_trips_by_peer(trips);

	json_begin_array(json, "round_trips");
	for (guint i = 0; i < peers->len; i++) {
		const struct peer_trips *peer = peers->pdata[i];

		json_begin_object(json, NULL);
		put_text(json, "peer", round_trip_peer_text(peer));
		put_text(json, "address", peer_address(peer->connection, 0));
		json_put_string(json, "comm", peer->server ? peer->server->comm : NULL);
		json_put_uint(json, "count", peer->count);
		json_put_uint(json, "ns", peer->ns);
		json_end_object(json);
	}
	json_end_array(json);
}

void path_summary_json(struct json *json, const struct path_summary *summary, u64 limit)
{
	g_autoptr(GArray) threads = tally_ranked(&summary->by_thread);
	struct catalog *catalog = paths_timeline(summary->paths)->catalog;

	json_put_uint(json, "wall_ns", summary->ns);
	put_route(json, catalog, &summary->totals.route);
	json_begin_array(json, "by_thread");
	for (guint i = 0; i < threads->len && (!limit || i < limit); i++) {
		const struct tally_entry *entry = &g_array_index(threads, struct tally_entry, i);
		const struct thread *thread = entry->key;

		json_begin_object(json, NULL);
		thread_identity_json(json, catalog, thread);
		json_put_string(json, "command_line", thread->process->command_line);
		file_json(json, catalog, thread->process);
		json_put_uint(json, "ns", entry->amount);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_object(json, "by_state");
	for (int state = 0; state < NR_STATES; state++)
		json_put_uint(json, state_names[state], summary->by_state.ns[state]);
	json_end_object(json);
	json_begin_object(json, "by_reason");
	for (int reason = REASON_NONE + 1; reason < NR_REASONS; reason++)
		if (summary->by_reason[reason])
			json_put_uint(json, reason_names[reason], summary->by_reason[reason]);
	json_end_object(json);
	if (summary->profile) {
		__autohot struct hot_functions *functions =
			profile_functions(summary->profile, PROFILE_ALL_TIME, false);
		g_autoptr(GPtrArray) ranked = hot_functions_ranked(functions, HOT_BY_SELF);

		hot_functions_json(json, "by_function", ranked, limit);
	}
	json_put_uint(json, "queued_ns", summary->queued_ns);
	put_round_trips(json, summary->round_trips);
	put_lines(json, catalog, summary->lines, limit);
	put_unrecorded(json, &summary->outside);
	json_put_uint(json, "clock_error_ns", paths_clock_error(summary->paths));
	json_put_uint(json, "inferred_links", summary->totals.inferred_links);
}

static void put_band(struct json *json, const char *key, const char *unit,
		     const struct path_band *band)
{
	if (key)
		json_begin_object(json, key);
	json_put_uint(json, unit, band->count);
	if (band->walked < band->count)
		json_put_uint(json, "estimated_from", band->walked);
	json_put_uint(json, "mean_ns", band->mean_ns);
	path_summary_json(json, band->summary, 0);
	if (key)
		json_end_object(json);
}

void path_bands_json(struct json *json, const struct explanation *explanation)
{
	const char *unit = explanation->subject.kind == SUBJECT_REPLY ? "requests" : "calls";
	struct catalog *catalog = paths_timeline(explanation->paths)->catalog;
	const struct path_bands *result = explanation->bands;

	json_put_uint(json, "start_ns", result->first_start);
	json_put_uint(json, "end_ns", result->last_end);
	put_band(json, NULL, unit, &result->all);
	put_band(json, "tail", unit, &result->tail);
	put_band(json, "median", unit, &result->median);
	if (result->apart.count)
		put_band(json, "long_polls", unit, &result->apart);
	json_begin_array(json, "contrast");
	for (guint i = 0; i < result->contrasts->len; i++) {
		const struct contrast *row = &g_array_index(result->contrasts, struct contrast, i);

		json_begin_object(json, NULL);
		json_put_string(json, "state", state_names[row->place.state]);
		put_text(json, "text", contrast_text(catalog, row));
		json_put_string(json, "comm", row->place.comm);
		json_put_string(json, "function", row->place.wait.function);
		json_put_string(json, "mostly_in", row->mostly_in ? row->mostly_in->name : NULL);
		json_put_string(json, "syscall", row->place.wait.syscall);
		json_put_bool(json, "queued", row->place.flags & SEGMENT_QUEUED);
		json_put_bool(json, "for_another_request", row->place.flags & PLACE_FOR_ANOTHER);
		json_put_string(json, "reason", reason_names[row->place.reason]);
		json_put_uint(json, "tail_ns", row->ns[0]);
		json_put_uint(json, "median_ns", row->ns[1]);
		json_end_object(json);
	}
	json_end_array(json);
}
