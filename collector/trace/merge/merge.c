// SPDX-License-Identifier: GPL-2.0-only
#include "trace/merge.h"

#include "base/ranking.h"
#include "trace/merge/ids.h"
#include "trace/merge/overlap.h"
#include "trace/merge/placement.h"
#include "trace/schema.h"

struct input {
	const struct placement *placement;
	struct stream *stream; /* NULL once it has ended */
	struct coverage coverage;
	struct event next;
	bool is_under_way;
	bool only_end_is_left; /* next holds the time of its last event, which was not selected */
	u64 time; /* of its last event */
};

/* Both NULL for a host with one trace. */
struct host {
	struct ids *ids;
	struct overlap *overlap;
};

struct merge {
	struct stream stream;
	struct placements placements;
	u64 lead; /* added to all times, so that none is negative */
	struct input *inputs;
	struct host *hosts;
	struct input **waiting; /* by the time of their next event */
	size_t nr_waiting;
	bool started;
	bool first_is_spent;
	GQueue made_up;
	struct event *delivered;
};

#define for_each_input(merge, it)              \
	for (__auto_type it = (merge)->inputs; \
	     (it) < (merge)->inputs + (merge)->placements.nr_traces; (it)++)

static u64 merged_time(const struct merge *merge, const struct input *input, u64 time)
{
	s64 placed = (s64)(placed_time(&merge->placements, input->placement, time) + merge->lead);

	return MAX(placed, 0);
}

static void make_up(struct merge *merge, u16 host, struct event ev)
{
	ev.host = host;
	g_queue_push_tail(&merge->made_up, event_copy(&ev));
}

static void set_property(struct merge *merge, u16 host, const char *key, s64 value)
{
	char pair[64];
	int size = g_snprintf(pair, sizeof(pair), "%s%c%" PRId64, key, 0, value);

	make_up(merge, host, event_definition(WL_EV_PROPERTY, 0, pair, size));
}

static void describe_placements(struct merge *merge)
{
	const struct placements *placements = &merge->placements;

	for (u32 host = 1; host < placements->nr_hosts; host++) {
		const struct clock_fit *fit = &placements->hosts[host];

		set_property(merge, host, "clock_offset_ns", fit->map.offset);
		set_property(merge, host, "clock_drift_ppb", (s64)(fit->map.drift * 1e9));
		set_property(merge, host, "clock_error_ns", (s64)fit->error_ns);
		set_property(merge, host, "clock_segments", (s64)fit->used);
	}
	for (guint i = 0; i < placements->notes->len; i++) {
		const char *note = placements->notes->pdata[i];

		make_up(merge, 0, event_definition(WL_EV_NOTE, 0, note, strlen(note)));
	}
}

/* Nothing is known of a host from the end of its last running trace to the start of its next. */
static void report_pause(struct merge *merge, const struct input *ended)
{
	struct event ev = event_definition(WL_EV_LOST, ended->time, NULL, 0);
	u64 until = merge->stream.last_time;

	for_each_input(merge, other)
		if (other->stream && other->placement->host == ended->placement->host)
			until = MIN(until, other->is_under_way ? 0 : other->next.time);
	if (until <= ended->time)
		return;
	ev.lost = (struct wl_lost){ .cause = WL_LOSS_PAUSED, .duration_ns = until - ended->time };
	make_up(merge, ended->placement->host, ev);
}

/* Returns 1 if the input has another event. */
static int advance(struct merge *merge, struct input *input)
{
	struct stream *stream = input->stream;
	u64 before = stream->progress;
	int got = input->only_end_is_left ? 0 : stream->ops->next(stream, &input->next);

	merge->stream.progress += stream->progress - before;
	merge->stream.incomplete |= stream->incomplete;
	if (!got && stream->has_bounds && input->time < input->coverage.last_time) {
		input->only_end_is_left = true;
		input->next.time = input->coverage.last_time;
		return 1;
	}
	if (got <= 0) {
		g_clear_pointer(&input->stream, stream_destroy);
		input->coverage.last_time = input->time;
		return got;
	}
	if (unlikely(input->next.host))
		return fail(-EINVAL, "%s holds several machines already; merge their own traces",
			    input->placement->path);
	input->next.host = input->placement->host;
	input->next.time = MAX(merged_time(merge, input, input->next.time), input->time);
	return 1;
}

/* At the same time, the trace that began earlier goes first. */
static bool goes_before(const struct input *a, const struct input *b)
{
	return (least_first(a->next.time, b->next.time)				    ?:
			least_first(a->coverage.first_time, b->coverage.first_time) ?:
			least_first(a->coverage.index, b->coverage.index)) < 0;
}

/* Moves one input back to its place; those behind it are in order. */
static void settle(struct merge *merge, size_t at)
{
	struct input **waiting = merge->waiting, *moved = waiting[at];

	for (; at + 1 < merge->nr_waiting && goes_before(waiting[at + 1], moved); at++)
		waiting[at] = waiting[at + 1];
	waiting[at] = moved;
}

static int start(struct merge *merge)
{
	merge->started = true;
	for_each_input(merge, input) {
		int got = input->stream ? advance(merge, input) : 0;

		if (got < 0)
			return got;
		if (got)
			merge->waiting[merge->nr_waiting++] = input;
	}
	for (size_t at = merge->nr_waiting; at--;)
		settle(merge, at);
	return 0;
}

static int replace_first(struct merge *merge)
{
	struct input *input = merge->waiting[0];
	int got = advance(merge, input);

	merge->first_is_spent = false;
	if (got > 0) {
		settle(merge, 0);
		return 0;
	}
	memmove(merge->waiting, merge->waiting + 1, --merge->nr_waiting * sizeof(void *));
	report_pause(merge, input);
	return got;
}

static void get_under_way(struct merge *merge, struct input *input)
{
	for_each_input(merge, other)
		if (other->is_under_way && other->placement->host == input->placement->host &&
		    (other->stream || other->time >= input->next.time))
			input->coverage.joins_others = true;
	input->is_under_way = true;
}

/* Returns false for an event that is left out. */
static bool take_first(struct merge *merge, struct event *ev)
{
	struct input *input = merge->waiting[0];
	const struct host *host = &merge->hosts[input->placement->host];

	if (unlikely(!input->is_under_way))
		get_under_way(merge, input);
	merge->first_is_spent = true;
	*ev = input->next;
	input->time = ev->time;
	if (input->only_end_is_left || !host->overlap)
		return !input->only_end_is_left;
	input->coverage.has_begun |= event_counts(ev);
	ids_translate(host->ids, input->coverage.index, ev);
	return overlap_admits(host->overlap, &input->coverage, ev);
}

static int merge_next(struct stream *stream, struct event *ev)
{
	struct merge *merge = container_of(stream, struct merge, stream);
	int err = unlikely(!merge->started) ? start(merge) : 0;

	do {
		if (!err && merge->first_is_spent)
			err = replace_first(merge);
		if (err)
			return err;
		if (unlikely(merge->made_up.length)) {
			g_free(merge->delivered);
			merge->delivered = g_queue_pop_head(&merge->made_up);
			*ev = *merge->delivered;
			return 1;
		}
		if (!merge->nr_waiting)
			return 0;
	} while (!take_first(merge, ev));
	return 1;
}

static void merge_select(struct stream *stream, const struct event_types *wanted)
{
	struct merge *merge = container_of(stream, struct merge, stream);

	for_each_input(merge, input)
		if (input->stream && input->stream->ops->select)
			input->stream->ops->select(input->stream, wanted);
}

/* The input's last own time that is not after this one. */
static u64 own_time(const struct merge *merge, const struct input *input, u64 time)
{
	u64 low = input->stream->first_time, high = input->stream->last_time;

	while (low < high) {
		u64 middle = high - (high - low) / 2;

		if (merged_time(merge, input, middle) <= time)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static bool is_superseded(struct merge *merge, const struct input *input, u64 time)
{
	for_each_input(merge, other)
		if (other->placement->host == input->placement->host &&
		    input->coverage.last_time < time && other->coverage.first_time <= time &&
		    other->coverage.last_time > input->coverage.last_time)
			return true;
	return false;
}

static int merge_seek(struct stream *stream, u64 time)
{
	struct merge *merge = container_of(stream, struct merge, stream);
	int err = 0;

	for_each_input(merge, input) {
		if (is_superseded(merge, input, time))
			g_clear_pointer(&input->stream, stream_destroy);
		else if (!err && input->stream->ops->seek && input->coverage.first_time < time)
			err = input->stream->ops->seek(input->stream, own_time(merge, input, time));
	}
	return err;
}

static void merge_destroy(struct stream *stream)
{
	struct merge *merge = container_of(stream, struct merge, stream);

	for_each_input(merge, input)
		stream_destroy(input->stream);
	for (u32 host = 0; host < merge->placements.nr_hosts; host++) {
		g_clear_pointer(&merge->hosts[host].ids, ids_destroy);
		g_clear_pointer(&merge->hosts[host].overlap, overlap_destroy);
	}
	g_queue_clear_full(&merge->made_up, g_free);
	placements_release(&merge->placements);
	g_free(merge->delivered);
	g_free(merge->inputs);
	g_free(merge->hosts);
	g_free(merge->waiting);
	g_free(merge);
}

static void find_lead(struct merge *merge)
{
	const struct placements *placements = &merge->placements;
	s64 earliest = 0;

	for (size_t i = 0; i < placements->nr_traces; i++)
		earliest = MIN(earliest, placed_time(placements, &placements->traces[i],
						     placements->traces[i].first_time));
	merge->lead = -(u64)earliest;
}

static int open_input(struct merge *merge, u32 index)
{
	const struct placement *placement = &merge->placements.traces[index];
	struct host *host = &merge->hosts[placement->host];
	struct input *input = &merge->inputs[index];
	struct stream *merged = &merge->stream;
	int err = stream_open(placement->path, &input->stream);

	if (err)
		return err;
	input->placement = placement;
	input->coverage = (struct coverage){ index,
					     merged_time(merge, input, placement->first_time),
					     UINT64_MAX };
	merged->has_bounds &= input->stream->has_bounds;
	merged->progress_total += input->stream->progress_total;
	merged->first_time = MIN(merged->first_time, input->coverage.first_time);
	merged->last_time = MAX(merged->last_time, input->coverage.first_time);
	if (input->stream->has_bounds) {
		input->coverage.last_time = merged_time(merge, input, input->stream->last_time);
		merged->last_time = MAX(merged->last_time, input->coverage.last_time);
	}
	for (u32 i = 0; i < index && !host->ids; i++)
		if (merge->placements.traces[i].host == placement->host)
			*host = (struct host){ ids_create(), overlap_create() };
	return 0;
}

int merge_open(const char *const *paths, size_t count, struct stream **stream)
{
	static const struct stream_ops ops = { merge_next, merge_select, merge_seek,
					       merge_destroy };
	struct merge *merge;
	int err;

	if (count == 1)
		return stream_open(paths[0], stream);
	if (count > MAX_MERGED)
		return fail(-E2BIG, "at most %d traces can be merged at once; %s", MAX_MERGED,
			    "join them in groups with 'wakeline convert'");
	merge = g_new0(struct merge, 1);
	merge->stream =
		(struct stream){ .ops = &ops, .has_bounds = true, .first_time = UINT64_MAX };
	merge->inputs = g_new0(struct input, count);
	merge->hosts = g_new0(struct host, count);
	merge->waiting = g_new(struct input *, count);
	err = placements_find(&merge->placements, paths, count);
	if (!err)
		find_lead(merge);
	for (u32 i = 0; !err && i < count; i++)
		err = open_input(merge, i);
	if (err) {
		merge_destroy(&merge->stream);
		return err;
	}
	describe_placements(merge);
	*stream = &merge->stream;
	return 0;
}
