// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two passes over many spans, such as a function's calls. The first finds their durations:
 *
 *	|------------|= median band =|------------|= tail =|
 *	0           45%             55%          99%     100%
 *
 * The second walks each one's path into the sum of all, and into its band's.
 *
 * A request's walk passes all that its server did meanwhile, so of very many only a sample is
 * walked. Laid end to end, the one at every so many nanoseconds stands for the time since the
 * last. Long ones are thus sure to be among them, and the sum is short by under one such step.
 */
#include "analysis/path/bands.h"

#include <stdlib.h>

#include "analysis/path/path_private.h"
#include "base/ranking.h"

/* Beyond this many spans, the bands' limits come from an even sample of them. */
#define MAX_DURATIONS (1U << 22)
/* Calls that wait behind each other are walked together, up to this many at a time. */
#define MAX_TOGETHER (1U << 18)
/* They show by this: their separate walks take this many steps for each state in the trace. */
#define STEPS_PER_STATE 2
#define STEPS_PER_SPAN 4 /* besides, since spans cut states in pieces */
#define MAX_REQUESTS_UNSAMPLED 100000
#define SAMPLES_OF_ALL 20000
#define SAMPLES_OF_A_BAND 2000
/* A given side may be nearly all requests, and somebody is waiting for the answer. */
#define SAMPLES_OF_A_SIDE 5000

struct band {
	struct path_band *result;
	u64 min_ns;
	u64 max_ns;
	u64 step_ns; /* between sampled requests; 0 for all */
	u64 unwalked_ns;
	GArray *together; /* struct path_query, not yet walked */
};

enum {
	BAND_ALL,
	BAND_TAIL,
	BAND_MEDIAN,
	BAND_APART,
	NR_BANDS
};

struct pass {
	struct path_bands *result;
	GArray *durations;
	u64 nr_measured;
	u64 sample_every;
	u64 max_steps;
	int first_band; /* those before it stay empty */
	struct band bands[NR_BANDS];
};

static void measure_span(void *context, const struct path_query *query, bool is_apart)
{
	struct pass *pass = context;
	u64 *kept = (u64 *)pass->durations->data;
	u64 ns = query->to - query->from;

	if (is_apart || pass->nr_measured++ % pass->sample_every)
		return;
	if (pass->durations->len == MAX_DURATIONS) {
		for (size_t i = 0; i < MAX_DURATIONS / 2; i++)
			kept[i] = kept[2 * i];
		g_array_set_size(pass->durations, MAX_DURATIONS / 2);
		pass->sample_every *= 2;
	}
	g_array_append_val(pass->durations, ns);
}

static int shortest_first(const void *a, const void *b)
{
	return least_first(*(const u64 *)a, *(const u64 *)b);
}

static u64 step_of_samples(const struct pass *pass, const struct band *band, u64 samples)
{
	u64 total = 0;

	if (pass->nr_measured <= MAX_REQUESTS_UNSAMPLED)
		return 0;
	for (guint i = 0; i < pass->durations->len; i++) {
		u64 ns = g_array_index(pass->durations, u64, i);

		total += ns >= band->min_ns && ns <= band->max_ns ? ns : 0;
	}
	return total / samples * pass->sample_every;
}

static void begin_band(struct band *band, struct paths *paths)
{
	band->result->summary = path_summary_create(paths);
	band->together = g_array_new(FALSE, FALSE, sizeof(struct path_query));
}

static void make_bands(struct pass *pass, struct paths *paths)
{
	u64 *ns = (u64 *)pass->durations->data;
	size_t count = pass->durations->len, middle = (count - 1) / 2;
	struct path_bands *result = pass->result;

	qsort(ns, count, sizeof(*ns), shortest_first);
	pass->bands[BAND_ALL] = (struct band){ &result->all, 0, UINT64_MAX };
	pass->bands[BAND_TAIL] =
		(struct band){ &result->tail, ns[count - MAX(count / 100, 1)], UINT64_MAX };
	pass->bands[BAND_MEDIAN] =
		(struct band){ &result->median, ns[middle - count / 20], ns[middle + count / 20] };
	pass->bands[BAND_APART] = (struct band){ &result->apart, 0, UINT64_MAX };
	for (int i = 0; i < BAND_APART; i++)
		pass->bands[i].step_ns = step_of_samples(
			pass, &pass->bands[i], i == BAND_ALL ? SAMPLES_OF_ALL : SAMPLES_OF_A_BAND);
	for (int i = 0; i < NR_BANDS; i++)
		begin_band(&pass->bands[i], paths);
	path_summary_observe(result->all.summary);
}

static u64 count_states(const struct timeline *timeline)
{
	u64 count = 0;

	for (guint i = 0; i < timeline->catalog->threads->len; i++)
		count += series_count(timeline_states(timeline, timeline_thread(timeline, i)));
	return count;
}

static void walk_together(struct band *band)
{
	path_summary_add_together(band->result->summary, (void *)band->together->data,
				  band->together->len);
	g_array_set_size(band->together, 0);
}

/* Requests never share a walk: what is queueing to one is another's own time. */
static void add_request(struct band *band, const struct path_query *query)
{
	u64 ns = query->to - query->from;

	band->unwalked_ns += ns;
	if (!ns || band->unwalked_ns < band->step_ns)
		return;
	band->result->walked++;
	path_summary_add_times(band->result->summary, query, band->unwalked_ns / ns);
	band->unwalked_ns %= ns;
}

/* A walk of its own is quicker, and finds a route, for as long as the calls share little. */
static void add_to_band(const struct pass *pass, struct band *band, const struct path_query *query)
{
	struct path_band *result = band->result;

	result->count++;
	if (query->of_reply) {
		add_request(band, query);
		return;
	}
	result->walked++;
	if (!band->together->len &&
	    result->summary->totals.steps <= pass->max_steps + STEPS_PER_SPAN * result->count) {
		path_summary_add(result->summary, query);
		return;
	}
	g_array_append_vals(band->together, query, 1);
	if (band->together->len == MAX_TOGETHER)
		walk_together(band);
}

static void walk_span(void *context, const struct path_query *query, bool is_apart)
{
	struct pass *pass = context;
	struct path_bands *result = pass->result;
	u64 ns = query->to - query->from;

	if (is_apart) {
		add_to_band(pass, &pass->bands[BAND_APART], query);
		return;
	}
	result->first_start = MIN(result->first_start, query->from);
	result->last_end = MAX(result->last_end, query->to);
	for (struct band *band = pass->bands + pass->first_band; band < pass->bands + BAND_APART;
	     band++)
		if (ns >= band->min_ns && ns <= band->max_ns)
			add_to_band(pass, band, query);
}

static void finish_band(struct band *band)
{
	struct path_band *result = band->result;

	walk_together(band);
	g_array_unref(band->together);
	path_summary_finish(result->summary, PATH_SUMMARY_LINES);
	result->mean_ns = result->summary->ns / MAX(result->count, 1);
}

static struct path_bands *finish_pass(struct pass *pass)
{
	struct path_bands *result = pass->result;

	for (int i = 0; i < NR_BANDS; i++)
		finish_band(&pass->bands[i]);
	result->contrasts = path_summaries_contrast(
		(const struct path_summary *[]){ result->tail.summary, result->median.summary },
		(u64[]){ result->tail.count, result->median.count });
	return result;
}

static struct path_bands *create_from(struct paths *paths, span_source each, const void *spans,
				      int first_band)
{
	g_autoptr(GArray) durations = g_array_new(FALSE, FALSE, sizeof(u64));
	struct pass pass = { .durations = durations, .sample_every = 1, .first_band = first_band };
	struct path_bands *result;

	each(spans, measure_span, &pass);
	if (!durations->len)
		return NULL;
	result = g_new0(struct path_bands, 1);
	result->first_start = UINT64_MAX;
	pass.result = result;
	pass.max_steps = STEPS_PER_STATE * count_states(paths->timeline);
	make_bands(&pass, paths);
	each(spans, walk_span, &pass);
	return finish_pass(&pass);
}

struct path_bands *path_bands_create(struct paths *paths, span_source each, const void *spans)
{
	return create_from(paths, each, spans, BAND_ALL);
}

struct path_bands *path_bands_create_without_sum(struct paths *paths, span_source each,
						 const void *spans)
{
	return create_from(paths, each, spans, BAND_TAIL);
}

struct side {
	u64 count;
	u64 ns;
	struct band *band;
	struct band *apart;
};

static void measure_side(void *context, const struct path_query *query, bool is_apart)
{
	struct side *side = context;

	side->count += !is_apart;
	side->ns += is_apart ? 0 : query->to - query->from;
}

static void walk_side(void *context, const struct path_query *query, bool is_apart)
{
	const struct side *side = context;
	struct band *band = is_apart ? side->apart : side->band;

	band->result->count++;
	add_request(band, query);
}

struct path_bands *path_bands_of_sides(struct paths *paths, span_source each,
				       const void *const sides[2])
{
	struct path_bands *result = g_new0(struct path_bands, 1);
	struct pass pass = {
		.result = result,
		.bands = { [BAND_ALL] = { &result->all },
			   [BAND_TAIL] = { &result->tail },
			   [BAND_MEDIAN] = { &result->median },
			   [BAND_APART] = { &result->apart } },
	};

	for (int i = 0; i < NR_BANDS; i++)
		begin_band(&pass.bands[i], paths);
	for (int i = 0; i < 2 && (!i || result->tail.count); i++) {
		struct side side = { .band = &pass.bands[i ? BAND_MEDIAN : BAND_TAIL],
				     .apart = &pass.bands[BAND_APART] };

		each(sides[i], measure_side, &side);
		if (side.count > SAMPLES_OF_A_SIDE)
			side.band->step_ns = side.ns / SAMPLES_OF_A_SIDE;
		each(sides[i], walk_side, &side);
	}
	finish_pass(&pass);
	if (!result->tail.count)
		g_clear_pointer(&result, path_bands_destroy);
	return result;
}

void path_bands_destroy(struct path_bands *result)
{
	if (!result)
		return;
	path_summary_destroy(result->all.summary);
	path_summary_destroy(result->tail.summary);
	path_summary_destroy(result->median.summary);
	path_summary_destroy(result->apart.summary);
	g_array_unref(result->contrasts);
	g_free(result);
}
