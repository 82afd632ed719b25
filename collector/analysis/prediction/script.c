// SPDX-License-Identifier: GPL-2.0-only
/* Cuts the threads' states into stretches, and gives those their needs and their samples. */
#include "analysis/prediction/script.h"

#include "analysis/diff/run_times.h"
#include "analysis/prediction/gallop.h"
#include "base/ranking.h"
#include "base/units.h"

/* A stretch of this many periods has enough samples of its own. */
#define PERIODS_OF_OWN_POOL 4
#define LOOK_BACK 16

/* Returns the number of their states. */
static u64 choose_actors(struct script *script)
{
	const struct timeline *timeline = script->timeline;
	u64 states = 0;

	script->actor_of = g_new(u32, timeline->catalog->threads->len);
	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		const struct thread *thread = timeline_thread(timeline, i);
		const struct life *life = states_life(timeline->states, thread);
		struct series *own = timeline_states(timeline, thread);
		struct actor actor = { thread, .dispatcher = NO_INDEX };

		script->actor_of[i] = NO_INDEX;
		if (!life || thread->goroutine || life->start >= script->to ||
		    life->end <= script->from ||
		    (thread->flags & WL_TASK_KERNEL && i != script->subject))
			continue;
		actor.start = MAX(life->start, script->from);
		actor.end = MIN(life->end, script->to);
		actor.free_spans = g_array_new(FALSE, FALSE, sizeof(struct free_span));
		actor.cuts = g_array_new(FALSE, FALSE, sizeof(u64));
		script->actor_of[i] = script->actors->len;
		g_array_append_val(script->actors, actor);
		states += series_count_until(own, actor.end) - series_count_until(own, actor.start);
	}
	script->subject = script->actor_of[script->subject];
	return states;
}

static int earliest_first(const void *a, const void *b)
{
	return least_first(*(const u64 *)a, *(const u64 *)b);
}

struct cutter {
	struct script *script;
	struct crowding *crowding;
	u32 actor;
	guint next_cut;
	guint next_span;
};

static struct stretch *begin_stretch(struct cutter *cutter, u64 start, enum stretch_kind kind,
				     enum state state)
{
	GArray *stretches = cutter->script->stretches;

	g_array_append_vals(stretches,
			    &(struct stretch){ start, .actor = cutter->actor, .kind = kind,
					       .state = state },
			    1);
	return stretch_at(cutter->script, stretches->len - 1);
}

static bool is_free(struct cutter *cutter, u64 start, u64 end)
{
	const GArray *spans = actor_at(cutter->script, cutter->actor)->free_spans;
	const struct free_span *all = (const void *)spans->data;

	while (cutter->next_span < spans->len && all[cutter->next_span].end < end)
		cutter->next_span++;
	return cutter->next_span < spans->len && all[cutter->next_span].start <= start;
}

static void add_piece(struct cutter *cutter, const struct interval *interval, u64 start, u64 end,
		      bool is_cut)
{
	struct script *script = cutter->script;
	const struct actor *actor = actor_at(script, cutter->actor);
	struct stretch *last = stretch_at(script, script->stretches->len - 1);
	u64 ns = end - start;

	if (interval->state > STATE_RUNNABLE) {
		bool free = state_is_sleep(interval->state) && is_free(cutter, start, end);

		last = begin_stretch(cutter, start, free ? STRETCH_FREE : STRETCH_FIXED,
				     interval->state);
		last->ns = last->work_ns = free ? 0 : ns;
		if (!free)
			last->stack = samples_of_sleep(paths_samples(script->paths), actor->thread,
						       interval);
		return;
	}
	if (is_cut || last->kind != STRETCH_CPU)
		last = begin_stretch(cutter, start, STRETCH_CPU, STATE_RUNNING);
	if (interval->state == STATE_RUNNABLE)
		ns = wait_for_outsiders(cutter->crowding, start, end);
	if (interval->state == STATE_RUNNABLE && start == last->start &&
	    last[-1].kind == STRETCH_FREE)
		last->waking_ns = MIN(ns, UINT32_MAX);
	last->ns += ns;
	/* Shorter work is preempted less, but is woken as often. */
	if (interval->state == STATE_RUNNING || interval->flags & INTERVAL_PREEMPTED)
		last->work_ns += ns;
}

static void add_interval(struct cutter *cutter, const struct interval *interval)
{
	const struct actor *actor = actor_at(cutter->script, cutter->actor);
	const u64 *cuts = (const void *)actor->cuts->data;
	u64 end = MIN(interval->end, actor->end), until;

	for (u64 start = MAX(interval->start, actor->start); start < end; start = until) {
		bool is_cut = false;

		for (; cutter->next_cut < actor->cuts->len && cuts[cutter->next_cut] <= start;
		     cutter->next_cut++)
			is_cut = true;
		until = cutter->next_cut < actor->cuts->len ? MIN(cuts[cutter->next_cut], end) :
							      end;
		add_piece(cutter, interval, start, until, is_cut);
	}
}

static void cut_actor(struct script *script, struct crowding *crowding, u32 index)
{
	struct cutter cutter = { script, crowding, index };
	struct actor *actor = actor_at(script, index);
	struct series *states = timeline_states(script->timeline, actor->thread);
	bool is_forked = actor->start > script->from &&
			 is_free(&cutter, script->from, actor->start);
	u64 first = series_count_until(states, actor->start);
	struct interval interval;
	struct stretch *unborn;

	g_array_sort(actor->cuts, earliest_first);
	actor->first = actor->found = script->stretches->len;
	unborn = begin_stretch(&cutter, script->from, is_forked ? STRETCH_FREE : STRETCH_FIXED,
			       STATE_BLOCKED);
	unborn->ns = is_forked ? 0 : actor->start - script->from;
	for (u64 i = first - !!first;
	     series_get(states, i, &interval) && interval.start < actor->end; i++)
		add_interval(&cutter, &interval);
	actor->last = script->stretches->len;
	begin_stretch(&cutter, actor->end, STRETCH_FREE, STATE_BLOCKED);
}

_Static_assert(!offsetof(struct stretch, start), "gallop_to() needs the time first");

/* Searches mostly go a little forward in time, so each gallops from where the last one ended. */
u32 script_find(const struct script *script, u32 index, u64 time)
{
	struct actor *actor = actor_at(script, index);
	u32 at = stretch_at(script, actor->found)->start <= time ? actor->found : actor->first;

	if (at != actor->found && actor->found > actor->first + LOOK_BACK &&
	    stretch_at(script, actor->found - LOOK_BACK)->start <= time)
		at = actor->found - LOOK_BACK;
	actor->found = gallop_to(script->stretches->data, sizeof(struct stretch), at,
				 actor->last + 1, time);
	return actor->found;
}

/* A counting sort, since there are about as many needs as stretches. */
static void attach_needs(struct script *script)
{
	GArray *sorted = g_array_new(FALSE, FALSE, sizeof(struct need));
	u32 end = 0;

	for (guint i = 0; i < script->needs->len; i++) {
		struct need *need = need_at(script, i);

		need->target = script_find(script, need->target, need->at);
		stretch_at(script, need->target)->marks |= MARK_NEEDS;
		stretch_at(script, need->target)->first_need++;
		if (need->children)
			continue;
		need->source = script_find(script, need->source, need->met_at);
		stretch_at(script, need->source)->marks |= MARK_IS_NEEDED;
	}
	for (guint i = 0; i < script->stretches->len; i++)
		end = stretch_at(script, i)->first_need += end;
	g_array_set_size(sorted, script->needs->len);
	for (guint i = 0; i < script->needs->len; i++)
		g_array_index(sorted, struct need,
			      --stretch_at(script, need_at(script, i)->target)->first_need) =
			*need_at(script, i);
	g_array_unref(script->needs);
	script->needs = sorted;
}

struct sample_placer {
	struct script *script;
	u32 stretch;
};

static void place_sample(void *context, const struct cpu_sample *sample)
{
	struct sample_placer *placer = context;
	struct script *script = placer->script;

	while (stretch_at(script, placer->stretch + 1)->start <= sample->time)
		placer->stretch++;
	if (stretch_at(script, placer->stretch)->kind != STRETCH_CPU)
		return;
	script->period_ns = sample->period_ns;
	g_array_append_vals(script->samples,
			    &(struct placed_sample){ sample->stack, placer->stretch }, 1);
}

/*
 * A short stretch has one sample or none. But those that begin and end alike, such as from getting
 * a lock to waking the next, are mostly the same code, in any thread of that name.
 */
static void find_pools(struct script *script, const struct actor *actor, GHashTable *alike)
{
	u64 name = g_quark_from_static_string(name_without_numbers(actor->thread->comm));

	for (u32 i = actor->first + 1; i < actor->last; i++) {
		struct stretch *own = stretch_at(script, i);
		void *key, *pool;

		if (own->kind != STRETCH_CPU)
			continue;
		if (script->period_ns && own->work_ns >= PERIODS_OF_OWN_POOL * script->period_ns) {
			own->pool = script->nr_pools++;
			continue;
		}
		key = INT_KEY(name << 8 | own[-1].kind << 6 | own->marks << 4 | own[1].marks << 2 |
			      own[1].kind);
		if (!g_hash_table_lookup_extended(alike, key, NULL, &pool))
			g_hash_table_insert(alike, key, pool = INT_KEY(script->nr_pools++));
		own->pool = KEY_INT(pool);
	}
}

static void add_samples(struct script *script)
{
	g_autoptr(GHashTable) alike = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < script->actors->len; i++) {
		const struct actor *actor = actor_at(script, i);

		samples_each(paths_samples(script->paths), actor->thread, actor->start, actor->end,
			     place_sample, &(struct sample_placer){ script, actor->first });
	}
	for (guint i = 0; i < script->actors->len; i++)
		find_pools(script, actor_at(script, i), alike);
}

static void actor_release(void *object)
{
	struct actor *actor = object;

	g_clear_pointer(&actor->free_spans, g_array_unref);
	g_clear_pointer(&actor->cuts, g_array_unref);
}

int script_init(struct script *script, struct paths *paths, const struct exchanges *exchanges,
		const struct path_query *span, u64 max_states)
{
	struct crowding *crowding;
	u64 states;

	*script = (struct script){
		.paths = paths,
		.timeline = paths_timeline(paths),
		.from = span->from,
		.to = span->to,
		.subject = span->thread->index,
		.actors = g_array_new(FALSE, FALSE, sizeof(struct actor)),
		.stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
		.needs = g_array_new(FALSE, FALSE, sizeof(struct need)),
		.handoffs = g_array_new(FALSE, FALSE, sizeof(struct handoff)),
		.samples = g_array_new(FALSE, FALSE, sizeof(struct placed_sample)),
	};
	g_array_set_clear_func(script->actors, actor_release);
	states = choose_actors(script);
	if (states > max_states)
		return fail(-E2BIG,
			    "its threads change state over %s times; choose a part with --time",
			    COUNT(max_states));
	find_needs(script, exchanges);
	/* Room for all, since to grow an array of this size costs more than to fill it. */
	g_array_unref(script->stretches);
	script->stretches = g_array_sized_new(FALSE, FALSE, sizeof(struct stretch),
					      states + 2 * script->needs->len);
	crowding = crowding_create(script);
	for (guint i = 0; i < script->actors->len; i++) {
		cut_actor(script, crowding, i);
		actor_release(actor_at(script, i));
	}
	crowding_destroy(crowding);
	attach_needs(script);
	add_samples(script);
	return spool_error(script->timeline->spool);
}

void script_release(struct script *script)
{
	g_array_unref(script->actors);
	g_array_unref(script->stretches);
	g_array_unref(script->needs);
	g_array_unref(script->handoffs);
	g_array_unref(script->samples);
	g_free(script->actor_of);
}
