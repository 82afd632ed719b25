// SPDX-License-Identifier: GPL-2.0-only
/* The event list, a page at a time. */
#include "output/dump.h"
#include "trace/schema.h"
#include "viewer/api.h"
#include "viewer/pass.h"

#define PAGE_EVENTS 200

struct listing {
	struct pass pass;
	struct json *json;
	char **words; /* all must occur */
	GString *line;
	u64 skip;
	u64 listed;
};

static bool concerns_selection(const struct listing *listing, const struct event *ev)
{
	const struct thread_filter *filter = &listing->pass.query->scope.filter;

	return ev->type == WL_EV_LOST || thread_filter_wants(filter, ev->thread) ||
	       (ev->peer && thread_filter_wants(filter, ev->peer));
}

static void on_event(void *context, const struct event *ev)
{
	struct listing *listing = context;
	const char *name = event_schemas[ev->type].name;
	struct json *json = listing->json;
	size_t details;

	if ((!event_counts(ev) && (ev->type != WL_EV_LOST || ev->flags & EVENT_CONTEXT)) ||
	    !concerns_selection(listing, ev))
		return;
	g_string_printf(listing->line, "%s/%u %s", ev->thread->comm, ev->tid, name);
	details = listing->line->len;
	dump_details(listing->line, listing->pass.trace->catalog, ev);
	for (char **word = listing->words; *word; word++)
		if (!strcasestr(listing->line->str, *word))
			return;
	if (listing->skip) {
		listing->skip--;
		return;
	}
	if (listing->listed++ == PAGE_EVENTS) {
		listing->pass.query->timeline->stop = true;
		return;
	}
	json_begin_object(json, NULL);
	json_put_uint(json, "time_ns", ev->time);
	json_put_uint(json, "host", ev->host);
	json_put_int(json, "cpu", ev->cpu == CPU_UNKNOWN ? -1 : ev->cpu);
	json_put_int(json, "thread", pass_thread_index(&listing->pass, ev->thread));
	json_put_uint(json, "tid", ev->tid);
	json_put_string(json, "comm", ev->thread->comm);
	json_put_string(json, "event", name);
	json_put_string(json, "details", g_strchug(listing->line->str + details));
	json_end_object(json);
}

static int answer_events(struct model *model, const struct params *params, struct json *json)
{
	g_auto(GStrv) words = g_strsplit(params_text(params, "search"), " ", -1);
	g_autoptr(GString) line = g_string_new(NULL);
	struct listing listing = { .json = json, .words = words, .line = line };
	struct timeline_listener listener = { UINT32_MAX, on_event, .context = &listing };
	int err = params_number(params, "skip", PARAMS_MAX_NUMBER, &listing.skip) ?:
			  pass_begin(&listing.pass, model, params, 0);

	if (err)
		return err;
	timeline_listen(listing.pass.query->timeline, &listener);
	json_begin_array(json, "events");
	err = pass_read(&listing.pass);
	json_end_array(json);
	json_put_bool(json, "more", listing.listed > PAGE_EVENTS);
	pass_end(&listing.pass);
	return err;
}
REGISTER_ENDPOINT(events, answer_events, true);
