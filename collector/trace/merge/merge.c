// SPDX-License-Identifier: GPL-2.0-only
/*
 * The inputs wait in a heap, ordered by the time of their next event on the common clock:
 *
 *   a   10  40            a 10, b 20, a 40, [nothing is known from 40 to 70], c 70
 *   b   20
 *   c   70
 *
 * No step looks at all the inputs, so the time grows with their events, not with the square
 * of their number. Thousands of inputs that take turns do not fit in the processor's caches, so the
 * heap holds its own keys, and each input is read several events at a time.
 */
#include "trace/merge.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/ranking.h"
#include "trace/catalog.h"
#include "trace/merge/ids.h"
#include "trace/merge/overlap.h"
#include "trace/merge/placement.h"
#include "trace/schema.h"

/* With more inputs than this, none keeps threads or a descriptor of its own. */
#define FEW_INPUTS 16
#define MAX_AHEAD 64

struct input {
	const struct placement *placement;
	struct stream *stream; /* NULL once it has ended */
	struct coverage coverage;
	struct event *next; /* in ahead */
	struct event *ahead_end;
	bool has_no_more; /* than is in ahead */
	bool is_under_way;
	bool only_end_is_left; /* next holds the time of its last event, which was not selected */
	u64 time; /* of its last event */
	struct event ahead[MAX_AHEAD];
};

/* An input's place in the heap. */
struct turn {
	u64 time; /* of its next event */
	u32 rank; /* at the same time, the trace that began earlier goes first */
	u32 index;
};

struct host {
	u32 nr_traces;
	struct ids *ids; /* these two are NULL with one trace */
	struct overlap *overlap;
	GQueue to_come; /* the inputs that are not yet under way, earliest first */
	u32 nr_under_way;
	bool has_ended_one;
	u64 last_end;
};

struct merge {
	struct stream stream;
	struct placements placements;
	u64 lead; /* added to all times, so that none is negative */
	struct input *inputs;
	struct host *hosts;
	struct turn *waiting; /* a heap */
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
	struct host *host = &merge->hosts[ended->placement->host];
	const struct input *next = g_queue_peek_head(&host->to_come);
	u64 until = MIN(merge->stream.last_time, next ? next->next->time : UINT64_MAX);

	host->has_ended_one = true;
	host->last_end = MAX(host->last_end, ended->time);
	if (--host->nr_under_way)
		return;
	if (until <= ended->time)
		return;
	ev.lost = (struct wl_lost){ .cause = WL_LOSS_PAUSED, .duration_ns = until - ended->time };
	make_up(merge, ended->placement->host, ev);
}

/* An event's data lasts only until the stream's next event, so one with data comes last. */
static int read_ahead(struct merge *merge, struct input *input)
{
	struct stream *stream = input->stream;
	u64 before = stream->progress;

	input->next = input->ahead_end = input->ahead;
	while (!input->has_no_more && input->ahead_end < input->ahead + MAX_AHEAD) {
		struct event *ev = input->ahead_end;
		int got = stream->ops->next(stream, ev);

		if (got < 0)
			return got;
		input->has_no_more = !got;
		if (!got)
			break;
		if (unlikely(ev->host))
			return fail(-EINVAL,
				    "%s holds several machines already; merge their own traces",
				    input->placement->path);
		ev->host = input->placement->host;
		ev->time = merged_time(merge, input, ev->time);
		input->ahead_end++;
		if (ev->size)
			break;
	}
	merge->stream.progress += stream->progress - before;
	merge->stream.incomplete |= stream->incomplete;
	return input->ahead_end > input->ahead;
}

/* Returns 1 if the input has another event. */
static int advance(struct merge *merge, struct input *input)
{
	int got = input->next && ++input->next < input->ahead_end ? 1 : read_ahead(merge, input);

	if (!got && input->stream->has_bounds && input->time < input->coverage.last_time) {
		input->only_end_is_left = true;
		input->next->time = input->coverage.last_time;
		return 1;
	}
	if (got <= 0) {
		g_clear_pointer(&input->stream, stream_destroy);
		input->coverage.last_time = input->time;
		return got;
	}
	input->next->time = MAX(input->next->time, input->time);
	return 1;
}

static bool goes_before(const struct turn *a, const struct turn *b)
{
	return a->time != b->time ? a->time < b->time : a->rank < b->rank;
}

/* Moves the first input down the heap to its place. */
static void settle(struct merge *merge)
{
	struct turn *waiting = merge->waiting, moved = waiting[0];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < merge->nr_waiting; at = child) {
		if (child + 1 < merge->nr_waiting &&
		    goes_before(&waiting[child + 1], &waiting[child]))
			child++;
		if (!goes_before(&waiting[child], &moved))
			break;
		waiting[at] = waiting[child];
	}
	waiting[at] = moved;
}

static int compare_turns(const void *a, const void *b)
{
	return goes_before(b, a) - goes_before(a, b);
}

static int start(struct merge *merge)
{
	struct turn *waiting = merge->waiting;

	merge->started = true;
	for_each_input(merge, input) {
		u32 index = input->coverage.index;
		int got = input->stream ? advance(merge, input) : 0;

		if (got < 0)
			return got;
		if (got)
			waiting[merge->nr_waiting++] =
				(struct turn){ input->coverage.first_time, index, index };
	}
	qsort(waiting, merge->nr_waiting, sizeof(*waiting), compare_turns);
	for (u32 rank = 0; rank < merge->nr_waiting; rank++) {
		waiting[rank].time = merge->inputs[waiting[rank].index].next->time;
		waiting[rank].rank = rank;
	}
	/* A sorted array is a heap. */
	qsort(waiting, merge->nr_waiting, sizeof(*waiting), compare_turns);
	for (size_t i = 0; i < merge->nr_waiting; i++) {
		struct input *input = &merge->inputs[waiting[i].index];

		g_queue_push_tail(&merge->hosts[input->placement->host].to_come, input);
	}
	return 0;
}

static int replace_first(struct merge *merge)
{
	struct input *input = &merge->inputs[merge->waiting[0].index];
	int got = advance(merge, input);

	merge->first_is_spent = false;
	if (got > 0) {
		merge->waiting[0].time = input->next->time;
		settle(merge);
		return 0;
	}
	merge->waiting[0] = merge->waiting[--merge->nr_waiting];
	settle(merge);
	report_pause(merge, input);
	return got;
}

static void get_under_way(struct merge *merge, struct input *input)
{
	struct host *host = &merge->hosts[input->placement->host];

	input->coverage.joins_others = host->nr_under_way++ ||
				       (host->has_ended_one && host->last_end >= input->next->time);
	g_queue_pop_head(&host->to_come);
	input->is_under_way = true;
}

/* Returns false for an event that is left out. */
static bool take_first(struct merge *merge, struct event *ev)
{
	struct input *input = &merge->inputs[merge->waiting[0].index];
	const struct host *host = &merge->hosts[input->placement->host];

	if (unlikely(!input->is_under_way))
		get_under_way(merge, input);
	merge->first_is_spent = true;
	*ev = *input->next;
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

static int merge_seek(struct stream *stream, u64 time)
{
	struct merge *merge = container_of(stream, struct merge, stream);
	u64 reach[MAX_HOSTS] = {};
	int err = 0;

	/* A trace that is over by then is not needed if another of its host goes on for longer. */
	for_each_input(merge, input)
		if (input->coverage.first_time <= time)
			reach[input->placement->host] =
				MAX(reach[input->placement->host], input->coverage.last_time);
	for_each_input(merge, input) {
		if (input->coverage.last_time < MIN(time, reach[input->placement->host]))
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
		g_queue_clear(&merge->hosts[host].to_come);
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
	if (merge->placements.nr_traces > FEW_INPUTS && input->stream->ops->economise)
		input->stream->ops->economise(input->stream);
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
	if (++host->nr_traces == 2) {
		host->ids = ids_create();
		host->overlap = overlap_create();
	}
	return 0;
}

/* Other tracers' files, and bundles, do keep a descriptor each. */
static void allow_many_files(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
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
	if (count > FEW_INPUTS)
		allow_many_files();
	merge = g_new0(struct merge, 1);
	merge->stream =
		(struct stream){ .ops = &ops, .has_bounds = true, .first_time = UINT64_MAX };
	merge->inputs = g_new0(struct input, count);
	merge->hosts = g_new0(struct host, count);
	merge->waiting = g_new(struct turn, count);
	err = placements_find(&merge->placements, paths, count);
	if (!err)
		find_lead(merge);
	for (u32 i = 0; !err && i < count; i++)
		err = open_input(merge, i);
	if (err) {
		merge_destroy(&merge->stream);
		return error_code(err) == -EMFILE ?
			       fail(err, "%s; raise 'ulimit -n', or 'wakeline convert' them first",
				    failure(err)) :
			       err;
	}
	describe_placements(merge);
	*stream = &merge->stream;
	return 0;
}
