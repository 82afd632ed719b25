// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/path_lines.h"

#include <wakeline/goroutines.h>

#include "base/units.h"
#include "output/commands.h"
#include "output/path/breakdown.h"
#include "output/reasons/reasons.h"
#include "output/system/cgroups.h"

#define NAMES_LISTED 3
#define FILES_LISTED 5
#define QUEUED_PREFIX "queued: "

static void append_thread(GString *text, struct catalog *catalog, const struct thread *thread)
{
	g_autofree char *label = thread_label(catalog, thread);

	g_string_append(text, label);
}

char *route_text(struct catalog *catalog, const struct route *route)
{
	GString *text = g_string_new(NULL);

	for (u32 i = 0; i < MIN(route->length, ROUTE_THREADS); i++) {
		if (i == ROUTE_THREADS / 2 && route->length > ROUTE_THREADS)
			g_string_append_printf(text, " > %s more",
					       COUNT(route->length - ROUTE_THREADS));
		g_string_append(text, i ? " > " : "");
		append_thread(text, catalog, route->threads[i]);
	}
	return g_string_free(text, FALSE);
}

/* A futex goes by its variable, or else by its address. */
static char *futex_name(struct catalog *catalog, const struct wait_object *object)
{
	const char *variable = catalog_variable(catalog, object->process, object->address);

	return variable ? g_strdup(variable) : g_strdup_printf("0x%" PRIx64, object->address);
}

static const char *const parking_places[WL_NR_GO_STOPS] = {
	[WL_GO_NETWORK] = "the netpoller",
	[WL_GO_SLEEP] = "time.Sleep",
	[WL_GO_CHANNEL] = "a channel",
	[WL_GO_SELECT] = "a select",
	[WL_GO_SEMAPHORE] = "a WaitGroup or semaphore",
	[WL_GO_CONDITION] = "a sync.Cond",
	[WL_GO_MUTEX] = "a mutex",
};

char *wait_object_text(struct catalog *catalog, const struct wait_object *object)
{
	g_autofree char *futex = object->process ? futex_name(catalog, object) : NULL;

	if (object->kind == WAIT_PARKED)
		return g_strdup(parking_places[object->address]);
	if (futex)
		return g_strconcat("futex ", futex, NULL);
	if (object->thread)
		return g_strdup_printf("%s %s/%u", object->kind == WAIT_JOIN ? "thread" : "child",
				       object->thread->comm, object->thread->tid);
	return g_strdup(object->kind == WAIT_PAGE_FAULT ? "page fault" : object->name);
}

void wait_append(GString *text, struct catalog *catalog, const struct wait *wait)
{
	/* The syscall's name says that it is a futex. */
	g_autofree char *object = wait->syscall && wait->object.process ?
					  futex_name(catalog, &wait->object) :
					  wait_object_text(catalog, &wait->object);

	if (wait->function)
		g_string_append_printf(text, " in %s", wait->function);
	if (wait->syscall)
		g_string_append(text, wait->function ? " > " : " in ");
	else if (object)
		g_string_append(text, " on ");
	if (wait->syscall && object)
		g_string_append_printf(text, "%s(%s)", wait->syscall, object);
	else if (wait->syscall || object)
		g_string_append(text, wait->syscall ?: object);
}

/* "a/1, b/2, c/3 and 4 more" */
static void append_threads(GString *text, struct catalog *catalog, const GArray *threads)
{
	guint listed = threads->len == NAMES_LISTED + 1 ? threads->len : NAMES_LISTED;

	for (guint i = 0; i < MIN(threads->len, listed); i++) {
		g_string_append(text, i ? ", " : "");
		append_thread(text, catalog, entry_at(threads, i)->key);
	}
	if (threads->len > listed)
		g_string_append_printf(text, " and %s more", COUNT(threads->len - listed));
}

static void add_note(GPtrArray *notes, GString *note)
{
	g_ptr_array_add(notes, g_string_free(note, FALSE));
}

static void note_owner(struct catalog *catalog, const struct thread *thread, GPtrArray *notes)
{
	g_autofree char *owner = thread_owner_text(catalog, thread);

	if (owner)
		g_ptr_array_add(notes, g_strconcat("in ", owner, NULL));
}

static void note_waiter(struct catalog *catalog, const struct place *waiter, GPtrArray *notes)
{
	GString *note = g_string_new(waiter->thread ? "" : waiter->comm);
	struct wait wait = waiter->wait;

	if (waiter->thread)
		append_thread(note, catalog, waiter->thread);
	g_string_append(note, " waits for it");
	/* The child that it waits for is the one on this line. */
	if (wait.object.kind == WAIT_CHILD)
		wait.object = (struct wait_object){};
	wait_append(note, catalog, &wait);
	add_note(notes, note);
}

static void append_holders(GString *text, struct catalog *catalog,
			   const struct cpu_holders *holders)
{
	guint named = holders->threads->len;

	g_string_append(text, "; CPU");
	if (holders->cpu != CPU_UNKNOWN)
		g_string_append_printf(text, " %u", holders->cpu);
	g_string_append(text, holders->idle ? " waking from idle" : " held by ");
	append_threads(text, catalog, holders->threads);
	if (holders->unrecorded && named <= NAMES_LISTED + 1)
		g_string_append(text, named ? " and others" : "unrecorded tasks");
}

static void append_names(GString *text, const GArray *names)
{
	for (guint i = 0; i < MIN(names->len, NAMES_LISTED - 1); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : " > ",
				       (const char *)entry_at(names, i)->key);
}

static void note_disk(struct catalog *catalog, const struct path_line *line, GPtrArray *notes)
{
	u64 before = line->ns - line->queued_ns - line->service_ns;
	GString *note = g_string_new(NULL);

	if (before > line->ns / 20)
		g_string_append_printf(note, "%s before the request, ", DURATION(before));
	g_string_append_printf(note, "%s queued, %s in service", DURATION(line->queued_ns),
			       DURATION(line->service_ns));
	for (guint i = 0; i < MIN(line->ahead->len, NAMES_LISTED); i++) {
		u64 requests = entry_at(line->ahead, i)->amount;

		g_string_append_printf(note, "%s%s request%s of ", i ? ", " : "; behind ",
				       COUNT(requests), requests == 1 ? "" : "s");
		append_thread(note, catalog, entry_at(line->ahead, i)->key);
	}
	add_note(notes, note);
}

static void note_outsider(struct catalog *catalog, const struct thread *waker, GPtrArray *notes)
{
	GString *note = g_string_new("woken by ");

	append_thread(note, catalog, waker);
	if (!thread_is_traced(waker))
		g_string_append(note, ", which was not recorded");
	add_note(notes, note);
}

/* "behind requests 12, 14 and 2 more" */
static void note_other_requests(const struct path_line *line, GPtrArray *notes)
{
	const GArray *others = line->other_requests;
	GString *note = g_string_new(line->place.flags & SEGMENT_QUEUED ? "behind" : "for");

	g_string_append(note, others->len == 1 ? " request" : " requests");
	for (guint i = 0; i < MIN(others->len, NAMES_LISTED); i++)
		g_string_append_printf(note, "%s %u", i ? "," : "",
				       (u32)KEY_INT(entry_at(others, i)->key));
	if (others->len > NAMES_LISTED)
		g_string_append_printf(note, " and %s more", COUNT(others->len - NAMES_LISTED));
	add_note(notes, note);
}

GArray *path_line_files(struct catalog *catalog, const struct path_line *line)
{
	return line->detail == DETAIL_BY_NAME ? files_worked_on(catalog, line->threads) : NULL;
}

static void note_files(const GArray *files, GPtrArray *notes)
{
	for (guint i = 0; i < MIN(files->len, FILES_LISTED); i++)
		g_ptr_array_add(notes,
				g_strdup_printf("%s on %s", DURATION(entry_at(files, i)->amount),
						(const char *)entry_at(files, i)->key));
}

char *path_line_text(struct catalog *catalog, const struct path_line *line)
{
	const struct thread *first = entry_at(line->threads, 0)->key;
	g_autoptr(GArray) files = path_line_files(catalog, line);
	const struct place *place = &line->place;
	GString *text = g_string_new(place->flags & SEGMENT_QUEUED ? QUEUED_PREFIX : NULL);
	struct wait wait = place->wait;

	if (place->flags & SEGMENT_SENDING)
		g_string_append(text, "the rest of the reply, from ");
	if (place->flags & SEGMENT_IN_TRANSIT && place->counterpart) {
		g_string_append(text, "from ");
		append_thread(text, catalog, place->counterpart);
		g_string_append(text, " to ");
	}
	if (files)
		g_string_append_printf(text, "%s on %s and %s more file%s", place->comm,
				       (const char *)entry_at(files, 0)->key, COUNT(files->len - 1),
				       files->len == 2 ? "" : "s");
	else if (line->detail == DETAIL_BY_NAME && line->threads->len > 1)
		g_string_append_printf(text, "%s (%s %s)", place->comm, COUNT(line->threads->len),
				       first->goroutine ? "goroutines" : "threads");
	else
		append_threads(text, catalog, line->threads);
	/* The evidence says it better. */
	if (line->evidence && wait.object.kind == WAIT_PAGE_FAULT)
		wait.object = (struct wait_object){};
	wait_append(text, catalog, &wait);
	if (line->nr_places > 1 && line->threads->len == 1)
		g_string_append_printf(text, ", in %s places", COUNT(line->nr_places));
	if (line->holders.known)
		append_holders(text, catalog, &line->holders);
	append_names(text, line->helpers);
	append_names(text, line->devices);
	if (line->evidence) {
		g_string_append(text, "; ");
		evidence_append(text, catalog, line->evidence, line->occurrences);
		if (line->evidence_ns < line->ns - line->ns / 10)
			g_string_append_printf(text, " (%s), and others",
					       DURATION(line->evidence_ns));
	}
	if (place->state == STATE_UNKNOWN)
		g_string_append(text, "; its scheduling is missing from the trace");
	return g_string_free(text, FALSE);
}

GPtrArray *path_line_notes(struct catalog *catalog, const struct path_line *line)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	const struct thread *first = entry_at(line->threads, 0)->key;
	g_autoptr(GArray) files = path_line_files(catalog, line);
	const struct place *place = &line->place;

	if (line->namesake && *first->process->command_line)
		g_ptr_array_add(notes, command_text(first->process, line->namesake));
	if (files)
		note_files(files, notes);
	if (line->breakdown)
		breakdown_add_notes(line->breakdown, notes);
	if (line->detail == DETAIL_BY_STATE)
		return notes;
	if (line->introduces_cgroup)
		note_owner(catalog, first, notes);
	if (place->flags & SEGMENT_UNFOLLOWED)
		g_ptr_array_add(notes, g_strdup("its goroutines were not followed"));
	if (place->flags & SEGMENT_DEFERRED)
		g_ptr_array_add(notes,
				g_strdup("its event loop served others while the request waited"));
	if (line->other_requests->len)
		note_other_requests(line, notes);
	if (place->flags & PLACE_FOR_ANOTHER)
		g_ptr_array_add(notes, g_strdup("for other requests"));
	if (line->polling)
		g_ptr_array_add(notes, g_strdup_printf("polling: %s sleeps of about %s",
						       COUNT(line->segments),
						       DURATION(line->ns / line->segments)));
	if (line->queued_ns || line->service_ns)
		note_disk(catalog, line, notes);
	if (place->state == STATE_BLOCKED && place->counterpart)
		note_outsider(catalog, place->counterpart, notes);
	if (line->waiter.comm)
		note_waiter(catalog, &line->waiter, notes);
	if (line->evidence && evidence_advice(line->evidence))
		g_ptr_array_add(notes, g_strdup(evidence_advice(line->evidence)));
	return notes;
}

char *contrast_text(struct catalog *catalog, const struct contrast *contrast)
{
	GString *text = g_string_new(contrast->place.flags & SEGMENT_QUEUED ? QUEUED_PREFIX : NULL);

	g_string_append(text, contrast->place.comm);
	wait_append(text, catalog, &contrast->place.wait);
	if (contrast->mostly_in)
		g_string_append_printf(text, ", mostly in %s", contrast->mostly_in->name);
	if (contrast->place.reason) {
		g_string_append(text, "; ");
		evidence_append(text, catalog, &(struct evidence){ contrast->place.reason }, 0);
	}
	if (contrast->place.flags & PLACE_FOR_ANOTHER)
		g_string_append(text, ", for another request");
	if (contrast->waited_in.syscall || contrast->waited_in.object.kind)
		g_string_append(text, "; waited for");
	wait_append(text, catalog, &contrast->waited_in);
	return g_string_free(text, FALSE);
}

char *deadline_text(const struct explanation *explanation)
{
	const struct deadline *deadline = &explanation->summary->totals.deadline;
	struct catalog *catalog = paths_timeline(explanation->paths)->catalog;
	GString *text;

	if (!deadline->killer)
		return NULL;
	text = g_string_new(NULL);
	append_thread(text, catalog, deadline->victim);
	g_string_append_printf(text, " was killed at %s by ", DURATION(deadline->time));
	if (deadline->killer == deadline->victim)
		g_string_append(text, "its own timer");
	else
		append_thread(text, catalog, deadline->killer);
	if (deadline->is_followed) {
		g_string_append(text, "; the path shows what it was stuck on");
	} else if (explanation->victim) {
		const struct path_line *line = (void *)explanation->victim->lines->data;
		g_autofree char *where = path_line_text(catalog, line);

		g_string_append_printf(text, "; its own path until then is %.0f%% %s: %s",
				       100.0 * (double)line->ns / (double)explanation->victim->ns,
				       state_names[line->place.state], where);
	}
	return g_string_free(text, FALSE);
}

char *round_trip_peer_text(const struct peer_trips *peer)
{
	g_autofree char *address = peer_address(peer->connection, 0);

	return peer->server ? g_strdup_printf("%s at %s", peer->server->comm, address) :
			      g_steal_pointer(&address);
}

static char *request_title(const struct subject *subject)
{
	g_autofree char *peer = peer_address(subject->socket, subject->request.port);
	GString *text = g_string_new(NULL);

	if (!subject->nth)
		g_string_append_printf(text, "slowest of %s replies: ", COUNT(subject->count));
	if (subject->request_id)
		g_string_append_printf(text, "request %u, ", subject->request_id);
	g_string_append_printf(text, "%s%s from %s", subject->request.label ? "" : "to ",
			       subject->group->label, peer);
	return g_string_free(text, FALSE);
}

char *subject_title(const struct subject *subject)
{
	if (subject->kind == SUBJECT_COMMAND)
		return g_strdup("the command");
	if (subject->kind == SUBJECT_THREAD)
		return g_strdup(subject->count > 1 ? "the longest-lived thread" :
						     "the chosen thread");
	if (subject->kind == SUBJECT_BUSIEST)
		return g_strdup("the busiest thread");
	if (subject->kind == SUBJECT_REPLY)
		return request_title(subject);
	if (subject->nth)
		return g_strdup_printf("%s, call %s of %s", subject->function, COUNT(subject->nth),
				       COUNT(subject->count));
	if (subject->count > 1)
		return g_strdup_printf("%s, slowest of %s calls", subject->function,
				       COUNT(subject->count));
	return g_strdup(subject->function);
}
