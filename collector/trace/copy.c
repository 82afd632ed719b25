// SPDX-License-Identifier: GPL-2.0-only
#include "trace/copy.h"

#include <fcntl.h>

#include "trace/schema.h"

/* A name that --symbols gave goes into the copy. */
static char *name_symbol(struct catalog *catalog, struct event *ev)
{
	const struct symbol *symbol = catalog_symbol(catalog, ev->host, ev->symbol.id);
	GString *text;

	if (!symbol || !symbol->named)
		return NULL;
	text = g_string_new(symbol->name);
	g_string_append(g_string_append_c(text, '\0'), symbol->file);
	ev->symbol.line = symbol->line;
	ev->size = text->len;
	ev->data = text->str;
	return g_string_free(text, FALSE);
}

static bool is_before_window(const struct trace *trace)
{
	return trace->from && trace->stream_time < trace->origin + trace->from;
}

static int copy_event(struct trace *trace, const struct copy_filter *filter, struct writer *writer,
		      struct event ev)
{
	g_autofree char *text = ev.type == WL_EV_SYMBOL ? name_symbol(trace->catalog, &ev) : NULL;
	enum wl_group group = event_schemas[ev.type].group;

	if (filter && group != WL_GROUP_META && !filter->wants(filter->context, &ev)) {
		if (group != WL_GROUP_SCHED)
			return 0;
		ev.flags |= EVENT_CONTEXT;
	}
	ev.time = is_before_window(trace) ? trace->stream_time : ev.time + trace->origin;
	if (ev.type == WL_EV_CLOCK_SYNC)
		ev.clock_sync.realtime_ns += ev.time - trace->stream_time;
	/* Such a loss is not the copy's, but a part of it may reach into the window. */
	if (ev.type == WL_EV_LOST && is_before_window(trace)) {
		ev.lost.count = 0;
		if (ev.lost.duration_ns)
			ev.lost.duration_ns += trace->origin + trace->from - ev.time;
	}
	return writer_add(writer, &ev);
}

static int mark_incomplete(const struct trace *trace, struct writer *writer)
{
	static const char pair[] = "complete\0no";
	struct event ev = event_definition(WL_EV_PROPERTY, trace->origin + trace->end, pair,
					   sizeof(pair) - 1);

	return writer_add(writer, &ev);
}

int trace_copy(struct trace *trace, const struct copy_filter *filter, int fd,
	       struct writer_totals *totals)
{
	/* What precedes a window goes nowhere, and a checkpoint then sums it up. */
	__autoclose int nowhere = trace->from ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
	bool has_begun = !trace->from;
	const struct event *ev;
	struct writer *writer;
	int err = !has_begun && nowhere < 0 ?
			  fail_errno("/dev/null") :
			  writer_create(&(struct writer_config){ .fd = has_begun ? fd : nowhere },
					&writer);

	if (err)
		return err;
	while (!err && (err = trace_next(trace, &ev)) > 0) {
		err = has_begun || is_before_window(trace) ? 0 : writer_rotate(writer, fd);
		has_begun |= !is_before_window(trace);
		err = err ?: copy_event(trace, filter, writer, *ev);
	}
	if (!err && !has_begun)
		err = writer_rotate(writer, fd);
	if (!err && !trace_is_complete(trace))
		err = mark_incomplete(trace, writer);
	err = err ?: writer_finish(writer);
	*totals = writer_totals(writer);
	writer_destroy(writer);
	return err;
}
