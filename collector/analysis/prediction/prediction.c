// SPDX-License-Identifier: GPL-2.0-only
/* Plays a script with no change and with one, and scales the recorded time by their ratio. */
#include <math.h>

#include "analysis/prediction/playback.h"
#include "base/ranking.h"

/* Work beside the path can be in its way, and users expect to hear of the busiest code. */
#define CANDIDATES_OFF_PATH 2
/* Each candidate takes a playback, which a smaller one is not worth. */
#define MIN_PART_OF_THE_WHOLE 100
/* A program is a candidate as a whole if it has this much of the path, and no function this much of that. */
#define MIN_SHARE_OF_A_PROGRAM 0.2
#define MAX_SHARE_OF_ITS_FUNCTIONS 0.3

struct predictor {
	struct script script;
	GPtrArray *locks;
	struct playback playback;
	double replayed_ns;
	bool holds_replay; /* the playback is of no change */
};

static double play_scenario(struct predictor *predictor, const struct scenario *scenario)
{
	struct playback *playback = &predictor->playback;
	bool is_unchanged = !scenario->nr_speedups && !scenario->cpus && !scenario->removed;

	playback->scenario = scenario;
	if (is_unchanged && predictor->holds_replay)
		return predictor->replayed_ns;
	predictor->holds_replay = is_unchanged;
	set_lengths(playback);
	play(playback, scenario->cpus ?: predictor->script.cpus);
	apply_locks(playback, predictor->locks);
	return playback->end + playback->lock_ns;
}

static u64 corrected(const struct predictor *predictor, double ns)
{
	const struct script *script = &predictor->script;

	return (u64)llround(MIN(ns * (double)(script->to - script->from) / predictor->replayed_ns,
				(double)(INT64_MAX / 2)));
}

int predictor_create(struct paths *paths, const struct exchanges *exchanges,
		     const struct path_query *span, u64 max_states, struct predictor **out)
{
	static const struct scenario unchanged;
	struct predictor *predictor = g_new0(struct predictor, 1);
	int err = script_init(&predictor->script, paths, exchanges, span, max_states);
	guint count = predictor->script.stretches->len;

	if (!err) {
		predictor->locks = find_locks(&predictor->script);
		predictor->playback = (struct playback){ &predictor->script, NULL,
							 g_new(double, count), g_new(double, count),
							 g_new(u32, count) };
		predictor->replayed_ns = play_scenario(predictor, &unchanged);
		if (predictor->playback.end <= 0)
			err = fail(-ENODATA,
				   "the trace does not say enough of its threads to replay them");
	}
	if (err)
		predictor_destroy(predictor);
	else
		*out = predictor;
	return err;
}

void predictor_destroy(struct predictor *predictor)
{
	if (!predictor)
		return;
	g_clear_pointer(&predictor->locks, g_ptr_array_unref);
	g_free(predictor->playback.ns);
	g_free(predictor->playback.started);
	g_free(predictor->playback.held_by);
	script_release(&predictor->script);
	g_free(predictor);
}

bool predictor_resolve(struct predictor *predictor, struct target *target)
{
	if (target->kind != NR_TARGET_KINDS)
		return target_has_time(&predictor->script, target);
	for (target->kind = 0; target->kind < NR_TARGET_KINDS; target->kind++)
		if (target_has_time(&predictor->script, target))
			return true;
	return false;
}

static GArray *corrected_parts(const struct predictor *predictor)
{
	GArray *parts = critical_parts(&predictor->playback, false);

	for (guint i = 0; i < parts->len; i++) {
		struct critical_part *part = &g_array_index(parts, struct critical_part, i);

		part->ns = corrected(predictor, (double)part->ns);
	}
	return parts;
}

struct prediction *predict(struct predictor *predictor, const struct scenario *scenario)
{
	struct prediction *prediction = g_new0(struct prediction, 1);

	prediction->wall_ns = predictor->script.to - predictor->script.from;
	prediction->replayed_ns = (u64)llround(predictor->replayed_ns);
	prediction->predicted_ns = corrected(predictor, play_scenario(predictor, scenario));
	prediction->recorded_cpus = predictor->script.cpus;
	prediction->critical = corrected_parts(predictor);
	find_doubts(&predictor->playback, prediction);
	return prediction;
}

void prediction_destroy(struct prediction *prediction)
{
	if (!prediction)
		return;
	g_array_unref(prediction->critical);
	g_free(prediction);
}

static bool is_among(const GArray *parts, const struct target *target)
{
	for (guint i = 0; i < parts->len; i++)
		if (g_array_index(parts, struct critical_part, i).target.name == target->name)
			return true;
	return false;
}

static int most_gain_first(const void *a, const void *b)
{
	return most_first(((const struct candidate *)a)->max_gain_ns,
			  ((const struct candidate *)b)->max_gain_ns);
}

static u64 largest_part_of(const GArray *parts, const char *comm)
{
	for (guint i = 0; i < parts->len; i++) {
		const struct critical_part *part = &g_array_index(parts, struct critical_part, i);

		if (part->comm == comm && part->state == STATE_RUNNING)
			return part->ns;
	}
	return 0;
}

/* No function of a compiler gains much, but the compiler does. Of the subject that goes without saying. */
static void add_whole_programs(const struct predictor *predictor, GArray *parts)
{
	g_autoptr(GArray) programs = critical_programs(&predictor->playback);
	const struct script *script = &predictor->script;

	for (guint i = 0; i < programs->len; i++) {
		struct critical_part whole = g_array_index(programs, struct critical_part, i);
		u64 largest = largest_part_of(parts, whole.comm);

		whole.ns = corrected(predictor, (double)whole.ns);
		whole.is_whole = true;
		if (whole.comm != actor_at(script, script->subject)->thread->comm &&
		    (double)whole.ns >=
			    MIN_SHARE_OF_A_PROGRAM * (double)(script->to - script->from) &&
		    (double)largest < MAX_SHARE_OF_ITS_FUNCTIONS * (double)whole.ns)
			g_array_prepend_val(parts, whole);
	}
}

GArray *predictor_candidates(struct predictor *predictor, u32 count)
{
	GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	u64 wall_ns = predictor->script.to - predictor->script.from;
	g_autoptr(GArray) busiest = NULL;
	g_autoptr(GArray) parts = NULL;
	guint on_path;

	if (!count)
		return candidates;
	play_scenario(predictor, &(struct scenario){});
	parts = corrected_parts(predictor);
	add_whole_programs(predictor, parts);
	busiest = critical_parts(&predictor->playback, true);
	on_path = MIN(parts->len, count);
	g_array_set_size(parts, on_path);
	for (guint i = 0, added = 0; i < MIN(busiest->len, count) && added < CANDIDATES_OFF_PATH;
	     i++) {
		struct critical_part part = g_array_index(busiest, struct critical_part, i);

		if (is_among(parts, &part.target))
			continue;
		g_array_append_val(parts, part);
		added++;
	}
	for (guint i = 0; i < parts->len; i++) {
		struct candidate candidate = { g_array_index(parts, struct critical_part, i) };
		struct scenario own = { .removed = &candidate.part.target };
		struct scenario whole = { &(struct speedup){ candidate.part.target, INFINITY }, 1 };
		u64 ns;

		if (candidate.part.ns < wall_ns / MIN_PART_OF_THE_WHOLE)
			continue;
		ns = corrected(predictor,
			       play_scenario(predictor, candidate.part.is_whole ? &whole : &own));
		candidate.ns = candidate.part.ns;
		candidate.part.ns = i < on_path ? candidate.ns : 0;
		candidate.max_gain_ns = wall_ns - MIN(ns, wall_ns);
		g_array_append_val(candidates, candidate);
	}
	g_array_sort(candidates, most_gain_first);
	return candidates;
}
