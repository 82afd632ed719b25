// SPDX-License-Identifier: GPL-2.0-only
/* All that is known of the slice under the pointer. */
#include "output/path/path_lines.h"
#include "output/replay/moment_text.h"
#include "viewer/api.h"
#include "viewer/lane.h"

#define STACK_LINES 12

static void put_thread_line(struct json *json, const char *key, struct catalog *catalog,
			    const struct thread *thread, const struct wait *wait)
{
	g_autofree char *label = thread ? thread_label(catalog, thread) : NULL;
	g_autoptr(GString) text = g_string_new(label);

	if (wait)
		wait_append(text, catalog, wait);
	if (thread)
		json_put_string(json, key, text->str);
}

static void put_stack_line(struct json *json, const struct moment *moment)
{
	g_autoptr(GPtrArray) frames = moment_frames(moment);
	g_autofree char *sampled = moment_sample_text(moment);
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < MIN(frames->len, STACK_LINES); i++)
		g_string_append_printf(text, "%s%s", i ? "\n" : "",
				       ((struct symbol *)frames->pdata[i])->name);
	if (frames->len > STACK_LINES)
		g_string_append_printf(text, "\nand %u more", frames->len - STACK_LINES);
	if (sampled)
		g_string_append_printf(text, "\n(%s)", sampled);
	json_put_string(json, "stack", text->str);
}

static void put_call_details(struct json *json, const struct stored_call *call)
{
	const struct symbol *symbol = call->node->symbol;
	g_autofree char *source = g_strdup_printf("%s:%u", symbol->file, symbol->line);

	if (call->node->parent)
		json_put_string(json, "called by", call->node->parent->symbol->name);
	if (*symbol->file)
		json_put_string(json, "source", source);
	if (call->flags & CALL_UNWOUND)
		json_put_string(json, "end", "unwound: it did not return");
	if (call->flags & CALL_CUT)
		json_put_string(json, "cut", "part of it lies outside the recording");
	if (call->flags & CALL_ACROSS_LOSS)
		json_put_string(json, "loss", "events were lost during it");
	if (call->flags & CALL_IN_PIECES)
		json_put_string(json, "piece", "one of the stretches that its coroutine ran");
}

static void put_moment_details(struct json *json, const struct lane *lane,
			       const struct moment *moment)
{
	g_autofree char *state = NULL, *syscall = NULL;

	if (lane->kind == LANE_STATES) {
		state = moment_state_text(lane->model->query->moments, moment);
		json_put_string(json, "state", state);
	}
	if (lane->kind == LANE_STATES && moment->in_syscall) {
		syscall =
			syscall_span_text(lane->model->timeline, moment->thread, &moment->syscall);
		json_put_string(json, "in", syscall);
	}
	put_stack_line(json, moment);
}

static void put_segment_details(struct json *json, struct paths *paths,
				const struct segment *segment)
{
	struct timeline *timeline = paths_timeline(paths);
	struct catalog *catalog = timeline->catalog;
	struct wait wait;

	segment_wait(paths, segment, &wait);
	put_thread_line(json, "thread", catalog, timeline_thread(timeline, segment->thread), &wait);
	put_thread_line(json,
			segment->state == STATE_RUNNABLE    ? "CPU held by" :
			segment->flags & SEGMENT_IN_TRANSIT ? "sent by" :
							      "woken by",
			catalog, timeline_thread(timeline, segment->counterpart), NULL);
	if (segment_waiter_wait(paths, segment, &wait))
		put_thread_line(json, "holds up", catalog,
				timeline_thread(timeline, segment->waiter), &wait);
	if (segment->link)
		json_put_string(json, "reached by", link_kind_names[segment->link]);
	if (segment->flags & SEGMENT_INFERRED)
		json_put_string(json, "link", "inferred: no event states it");
}

/* The thread's states during the slice. */
static void put_times(struct json *json, const struct lane *lane, const struct slice *slice)
{
	struct lane states = { lane->model, LANE_STATES };
	double before[TOTALS_MAX_PARTS], after[TOTALS_MAX_PARTS];
	struct totals *totals;

	states.series = timeline_states(lane->model->timeline, slice->thread);
	totals = lane_totals(&states);
	if (!totals)
		return;
	totals_until(totals, slice->start, 0, before);
	totals_until(totals, slice->end, 0, after);
	json_begin_object(json, "times");
	for (int state = 0; state < NR_STATES; state++)
		json_put_uint(json, state_names[state], (u64)(after[state] - before[state] + 0.5));
	json_end_object(json);
}

static void put_title(struct json *json, const struct lane *lane, const struct slice *slice)
{
	g_autofree char *text = NULL;

	if (lane->kind == LANE_SYSCALLS)
		text = syscall_span_text(lane->model->timeline, slice->thread, &slice->syscall);
	else if (lane->kind == LANE_INTERRUPTS)
		text = g_strdup_printf("%s %s", slice->style ? "softirq" : "interrupt",
				       slice->name);
	else if (lane->kind == LANE_PATH)
		text = g_strdup(state_names[slice->segment.state]);
	json_put_string(json, "title", text ?: slice->name);
}

static void put_detail(struct json *json, const struct lane *lane, const struct slice *slice,
		       u64 time)
{
	struct moment moment = {};
	bool has_moment = (lane->kind == LANE_STATES || lane->kind == LANE_SYSCALLS) &&
			  moments_get(lane->model->query->moments, slice->thread, time, &moment);

	put_title(json, lane, slice);
	json_put_uint(json, "start_ns", slice->start);
	json_put_uint(json, "end_ns", slice->end);
	if (slice->thread && thread_is_traced(slice->thread))
		json_put_uint(json, "thread", slice->thread->index);
	if (lane->kind == LANE_CALLS)
		json_put_string(json, "function", slice->name);
	/* The time of a call that moved to another thread is not this one's. */
	if (lane->kind == LANE_SYSCALLS ||
	    (lane->kind == LANE_CALLS && !(slice->call.flags & CALL_MOVED)))
		put_times(json, lane, slice);
	if (lane->kind == LANE_STATES && moment.waker && thread_is_traced(moment.waker)) {
		json_put_uint(json, "waker", moment.waker->index);
		json_put_uint(json, "woken_ns",
			      slice->end - MIN(slice->end, moment.interval.woken_ago));
	}

	json_begin_object(json, "facts");
	if (lane->kind == LANE_PATH)
		put_segment_details(json, lane->path->paths, &slice->segment);
	else
		put_thread_line(json, "thread", lane->model->query->catalog, slice->thread, NULL);
	if (lane->kind == LANE_CALLS)
		put_call_details(json, &slice->call);
	if (has_moment)
		put_moment_details(json, lane, &moment);
	json_end_object(json);
}

/* The one in the middle of the span if there is one, else the first in it. */
static bool find_slice(const struct lane *lane, u64 from, u64 to, struct slice *slice)
{
	u64 middle = from + (to - from) / 2;

	return (lane_next(lane, middle, slice) && slice->start <= middle) ||
	       (lane_next(lane, from, slice) && slice->start <= to);
}

static int answer_detail(struct model *model, const struct params *params, struct json *json)
{
	u64 from = 0, to = 0;
	struct slice slice;
	struct lane lane;
	int err = params_span(params, "at", &from, &to) ?:
			  lane_open(&lane, model, params, params_text(params, "lane"));

	if (!err && find_slice(&lane, from, to, &slice))
		put_detail(json, &lane, &slice,
			   MAX(slice.start, MIN(from + (to - from) / 2, slice.end - 1)));
	return err;
}
REGISTER_ENDPOINT(detail, answer_detail, false);
