// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts a stream to a window. Earlier events still say how things stand, so they are delivered,
 * at the window's start and as context. With the first event at 5000 and a window from 20 to 40:
 *
 *   stream      5000      5010      5030      5050
 *   delivered   20        20        30        the end
 *               context   context
 */
#include "trace/trace.h"

#include "base/units.h"
#include "trace/schema.h"

#define PROGRESS_EVERY 65536
/* Each of these takes memory for good, and a small file can describe very many. */
#define MAX_THREADS (1U << 21)
#define MAX_DESCRIBED (1U << 23)
#define MAX_PREAMBLE_BYTES (256U << 20)

struct trace *trace_create(struct stream *stream)
{
	struct trace *trace = g_new0(struct trace, 1);

	trace->catalog = catalog_create();
	trace->losses = g_array_new(FALSE, FALSE, sizeof(struct loss));
	trace->process_lists[0] = g_string_new(NULL);
	trace->process_lists[1] = g_string_new(NULL);
	trace->stream = stream;
	trace->to = UINT64_MAX;
	return trace;
}

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	g_queue_clear_full(&trace->preamble, g_free);
	g_free(trace->replayed);
	g_array_unref(trace->losses);
	g_string_free(trace->process_lists[0], TRUE);
	g_string_free(trace->process_lists[1], TRUE);
	catalog_destroy(trace->catalog);
	stream_destroy(trace->stream);
	g_free(trace);
}

void trace_set_window(struct trace *trace, u64 from, u64 to)
{
	trace->from = from;
	trace->to = to;
}

void trace_select(struct trace *trace, u32 groups)
{
	struct event_types wanted = {};

	/* Time 0 must not depend on the selection. */
	if (!trace->stream->ops->select || !trace->stream->has_bounds)
		return;
	event_types_add_groups(&wanted, groups | WL_GROUP_BIT(META) | WL_GROUP_BIT(SCHED));
	trace->stream->ops->select(trace->stream, &wanted);
}

void trace_skip_fields(struct trace *trace, enum wl_event_type type)
{
	event_types_add(&trace->stream->bare, type);
}

/* Finds time 0. Definitions may come before it, and wait in the preamble meanwhile. */
static int find_origin(struct trace *trace)
{
	struct stream *stream = trace->stream;
	struct event ev = {};
	u64 bytes = 0;
	int got;

	if (stream->has_bounds) {
		trace->origin = stream->first_time;
		if (trace->from && stream->ops->seek)
			return stream->ops->seek(stream, trace->origin + trace->from);
		return 0;
	}
	while ((got = stream->ops->next(stream, &ev)) > 0) {
		g_queue_push_tail(&trace->preamble, event_copy(&ev));
		trace->origin = ev.time;
		bytes += sizeof(ev) + ev.size;
		if (event_counts(&ev) || bytes > MAX_PREAMBLE_BYTES)
			break;
	}
	return MIN(got, 0);
}

static int next_raw(struct trace *trace)
{
	if (!trace->preamble.length)
		return trace->stream->ops->next(trace->stream, &trace->ev);
	g_free(trace->replayed);
	trace->replayed = g_queue_pop_head(&trace->preamble);
	trace->ev = *trace->replayed;
	return 1;
}

static void add_loss(struct trace *trace, struct event *ev, u64 stream_time)
{
	u64 end = stream_time + MIN(ev->lost.duration_ns, UINT64_MAX - stream_time);
	struct loss loss = {
		.start = ev->time,
		.end = MAX(end - MIN(end, trace->origin), ev->time),
		.count = ev->lost.count,
		.host = ev->host,
		.cpu = ev->cpu,
		.cause = MIN(ev->lost.cause, WL_NR_LOSSES - 1),
	};

	trace->loss_end = end - MIN(end, trace->origin);
	ev->lost.duration_ns = loss.end - loss.start;
	if (ev->flags & EVENT_CONTEXT && loss.end <= trace->from)
		return;
	trace->lost += loss.count;
	g_array_append_val(trace->losses, loss);
}

/* Merged traces each bring their own; rotated ones bring the same. */
static void add_process_list(struct trace *trace, const struct event *ev)
{
	GString *list = trace->process_lists[!!ev->process_list.at_end];
	g_autofree char *text = event_string(ev, 0);

	if (list->len < MAX_EVENT_DATA && !g_str_has_suffix(list->str, text))
		g_string_append(list, text);
}

static int reach_end(struct trace *trace, bool goes_on)
{
	const struct stream *stream = trace->stream;

	trace->ended = true;
	trace->fast_reads = 0;
	if (trace->progress)
		trace->progress(1);
	if (goes_on && !stream->has_bounds)
		trace->end = trace->to;
	else if (stream->has_bounds && stream->last_time > trace->origin)
		trace->end = MAX(trace->end, MIN(trace->to, stream->last_time - trace->origin));
	return 0;
}

static int check_limits(const struct trace *trace)
{
	static const char way_out[] = "read a part of it with --time";
	const struct catalog *catalog = trace->catalog;

	if (catalog->threads->len > MAX_THREADS)
		return fail(-E2BIG, "the trace has over %s threads; %s", COUNT(MAX_THREADS),
			    way_out);
	if ((u64)catalog->objects->len + catalog->symbols->len + catalog->stacks->len +
		    catalog->binaries->len + catalog->processes->len + trace->losses->len >
	    MAX_DESCRIBED)
		return fail(-E2BIG, "the trace has over %s files, sockets, symbols and gaps; %s",
			    COUNT(MAX_DESCRIBED), way_out);
	return 0;
}

static int occasionally(struct trace *trace)
{
	const struct stream *stream = trace->stream;

	if (trace->nr_read == 1)
		return find_origin(trace);
	if (trace->progress && stream->progress_total)
		trace->progress((double)stream->progress / (double)stream->progress_total);
	return check_limits(trace);
}

static __attribute__((noinline)) void note_uncounted(struct trace *trace, struct event *ev)
{
	if (ev->type == WL_EV_LOST) {
		add_loss(trace, ev, trace->stream_time);
	} else if (ev->type == WL_EV_PROCESS_LIST) {
		add_process_list(trace, ev);
	} else if (ev->type == WL_EV_CLOCK_SYNC && !ev->host && !trace->start_realtime_ns) {
		s64 start = (s64)(ev->clock_sync.realtime_ns - trace->stream_time + trace->origin);

		trace->start_realtime_ns = MAX(start, 0);
	}
}

/* The rare cases are out of line, which spares every event the saving of registers. */
static __attribute__((noinline)) int next_slowly(struct trace *trace)
{
	int err;

	if (trace->ended)
		return 0;
	err = trace->nr_read++ % PROGRESS_EVERY ? 0 : occasionally(trace);
	if (err < 0)
		return err;
	if (!trace->preamble.length) {
		trace->fast_reads = -trace->nr_read % PROGRESS_EVERY;
		trace->nr_read += trace->fast_reads;
	}
	return next_raw(trace);
}

int trace_next(struct trace *trace, const struct event **out)
{
	struct event *ev = &trace->ev;
	u64 time;
	int got;

	*out = ev;
	if (likely(trace->fast_reads)) {
		trace->fast_reads--;
		got = trace->stream->ops->next(trace->stream, ev);
	} else {
		got = next_slowly(trace);
	}
	if (unlikely(got <= 0))
		return got || trace->ended ? got : reach_end(trace, false);

	trace->stream_time = ev->time;
	time = ev->time - MIN(ev->time, trace->origin);
	if (unlikely(time > trace->to))
		return reach_end(trace, true);
	if (unlikely(time < trace->from)) {
		time = trace->from;
		ev->flags |= EVENT_CONTEXT;
	}
	/* Analyses subtract times freely: whatever the file says, they never go back. */
	ev->time = time = MAX(time, trace->end);

	if (likely(event_counts(ev))) {
		trace->events[ev->type]++;
		trace->end = time;
	} else {
		note_uncounted(trace, ev);
	}
	catalog_update(trace->catalog, ev);
	return 1;
}

bool trace_is_complete(const struct trace *trace)
{
	/* A copy of an incomplete trace is a whole file, and says so with a property. */
	return !trace->stream->incomplete && !catalog_property(trace->catalog, 0, "complete");
}

bool trace_was_sampled(const struct trace *trace)
{
	return trace->events[WL_EV_CPU_SAMPLE] || catalog_property(trace->catalog, 0, "sample_hz");
}

u64 trace_group_events(const struct trace *trace, u32 groups)
{
	u64 total = 0;

	for (int type = 0; type < WL_MAX_TYPES; type++)
		if (groups >> event_schemas[type].group & 1)
			total += trace->events[type];
	return total;
}
