// SPDX-License-Identifier: GPL-2.0-only
/* A playback's own critical path, summed by what could be made faster. */
#include "analysis/prediction/playback.h"
#include "base/ranking.h"

static guint part_hash(const void *key)
{
	return g_direct_hash(((const struct critical_part *)key)->target.name);
}

static gboolean part_equal(const void *left, const void *right)
{
	const struct critical_part *a = left, *b = right;

	return a->target.kind == b->target.kind && a->target.name == b->target.name;
}

static void add_part(GHashTable *parts, const struct script *script, const struct stretch *stretch,
		     struct target target, double ns)
{
	struct critical_part key = { target, actor_at(script, stretch->actor)->thread->comm,
				     stretch->state };
	struct critical_part *part = g_hash_table_lookup(parts, &key);

	if (ns < 1)
		return;
	if (!part)
		g_hash_table_add(parts, part = g_memdup2(&key, sizeof(key)));
	part->ns += (u64)(ns + 0.5);
}

static struct target target_of_sample(const struct script *script,
				      const struct placed_sample *sample)
{
	const char *function = sampled_function(sample->stack);
	const struct actor *actor = actor_at(script, stretch_at(script, sample->stretch)->actor);

	return function ? (struct target){ TARGET_FUNCTION, function } :
			  (struct target){ TARGET_THREAD, actor->thread->comm };
}

double *critical_times(const struct playback *playback)
{
	const struct script *script = playback->script;
	double *ns = g_new0(double, script->stretches->len);
	u32 at = actor_at(script, script->subject)->last;

	for (;;) {
		if (playback->held_by[at] != NO_INDEX) {
			at = playback->held_by[at];
			continue;
		}
		if (at == actor_at(script, stretch_at(script, at)->actor)->first)
			return ns;
		ns[at - 1] = playback->started[at] - playback->started[at - 1];
		at--;
	}
}

struct unsampled {
	GHashTable *parts;
	const struct script *script;
	const struct stretch *stretch;
	double ns;
};

static void add_unsampled(void *context, struct target target, double share)
{
	const struct unsampled *to = context;

	add_part(to->parts, to->script, to->stretch, target, to->ns * share);
}

static int largest_first(const void *left, const void *right)
{
	const struct critical_part *a = left, *b = right;

	return most_first(a->ns, b->ns) ?: strcmp(a->target.name, b->target.name);
}

static GArray *ranked_parts(GHashTable *parts)
{
	GArray *ranked = g_array_new(FALSE, FALSE, sizeof(struct critical_part));
	GHashTableIter iter;
	void *part;

	g_hash_table_iter_init(&iter, parts);
	while (g_hash_table_iter_next(&iter, &part, NULL))
		g_array_append_vals(ranked, part, 1);
	g_array_sort(ranked, largest_first);
	return ranked;
}

GArray *critical_programs(const struct playback *playback)
{
	g_autoptr(GHashTable) parts = g_hash_table_new_full(part_hash, part_equal, g_free, NULL);
	g_autofree double *ns = critical_times(playback);
	const struct script *script = playback->script;

	for (guint i = 0; i < script->stretches->len; i++) {
		const struct stretch *stretch = stretch_at(script, i);
		const char *comm = actor_at(script, stretch->actor)->thread->comm;

		if (stretch->kind == STRETCH_CPU)
			add_part(parts, script, stretch, (struct target){ TARGET_THREAD, comm },
				 ns[i]);
	}
	return ranked_parts(parts);
}

GArray *critical_parts(const struct playback *playback, bool off_path)
{
	g_autoptr(GHashTable) parts = g_hash_table_new_full(part_hash, part_equal, g_free, NULL);
	g_autofree double *on_path = off_path ? NULL : critical_times(playback);
	const double *ns = on_path ?: playback->ns;
	const struct script *script = playback->script;
	g_autofree double *times = sample_times(script, playback->scenario, ns);
	g_autofree bool *is_sampled = g_new0(bool, script->nr_pools);

	for (guint i = 0; i < script->samples->len; i++) {
		const struct stretch *stretch = stretch_at(script, sample_at(script, i)->stretch);

		is_sampled[stretch->pool] |= times[i] > 0;
		add_part(parts, script, stretch, target_of_sample(script, sample_at(script, i)),
			 times[i]);
	}
	for (guint i = 0; i < script->stretches->len; i++) {
		const struct stretch *stretch = stretch_at(script, i);

		if (ns[i] >= 1 &&
		    (stretch->kind == STRETCH_CPU ? !is_sampled[stretch->pool] : !off_path))
			each_unsampled_part(script, stretch, add_unsampled,
					    &(struct unsampled){ parts, script, stretch, ns[i] });
	}
	if (playback->lock_ns > 0 && !off_path)
		add_part(parts, script, stretch_at(script, playback->lock_holder->stretch),
			 target_of_sample(script, playback->lock_holder), playback->lock_ns);
	return ranked_parts(parts);
}
