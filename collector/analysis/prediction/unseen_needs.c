// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits that would have happened at other speeds, and left no event at these.
 *
 *	main    spawn ====== long branch ====== join == rest ==
 *	helper        == short branch ==|
 *
 * To join a thread that has ended takes no syscall. The join is put where the parent leaves the
 * function that it was in when the child ended, or else where it next sleeps, forks or ends.
 */
#include "analysis/prediction/script.h"

/* A queue's bound shows nowhere. A thread may get this many wake-ups ahead of its partner. */
#define WAKEUPS_AHEAD 4
/* A parent that goes this long with no sleep is taken to join at its end. */
#define MAX_STATES_TO_JOIN 4096

static u64 next_sleep(const struct script *script, const struct actor *actor, u64 time)
{
	struct series *states = timeline_states(script->timeline, actor->thread);
	u64 first = series_count_until(states, time);
	struct interval interval;

	for (u64 i = first - !!first;
	     i < first + MAX_STATES_TO_JOIN && series_get(states, i, &interval); i++) {
		bool is_deliberate =
			state_is_sleep(interval.state) && interval.start < interval.end &&
			!(interval.flags & (INTERVAL_UNINTERRUPTIBLE | INTERVAL_IO_WAIT));

		/* A wait for another thread is likely the join of that one, and this one's follows. */
		if (is_deliberate && interval.end > time)
			return MIN(interval.state == STATE_BLOCKED || interval.start < time ?
					   interval.end :
					   interval.start,
				   actor->end);
	}
	return actor->end;
}

static u32 shared_depth(const struct stack *a, const struct stack *b)
{
	u32 depth = 0;

	while (depth < MIN(a->depth, b->depth) &&
	       a->frames[a->depth - 1 - depth]->name == b->frames[b->depth - 1 - depth]->name)
		depth++;
	return depth;
}

static void keep_whole_sample(void *samples, const struct cpu_sample *sample)
{
	if (sample->stack->user && !sample->stack->user->truncated)
		g_array_append_vals(samples, sample, 1);
}

static u64 end_of_function(const struct script *script, const struct actor *actor, u64 from, u64 to)
{
	g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(struct cpu_sample));
	const struct cpu_sample *all;
	u32 kept_to_the_end;

	samples_each(paths_samples(script->paths), actor->thread, from, to, keep_whole_sample,
		     samples);
	if (!samples->len)
		return to;
	all = (const void *)samples->data;
	kept_to_the_end = shared_depth(all[0].stack->user, all[samples->len - 1].stack->user);
	for (guint i = samples->len; i--;)
		if (shared_depth(all[0].stack->user, all[i].stack->user) > kept_to_the_end)
			return MIN(all[i].time + all[i].period_ns / 2, to);
	return to;
}

/* The start of the first of these children, which are in order of birth, after this time. */
static u64 next_fork(const struct script *script, const GArray *children, u64 time)
{
	guint low = 0, high = children->len;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (actor_at(script, g_array_index(children, u32, middle))->start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low < children->len ?
		       actor_at(script, g_array_index(children, u32, low))->start - 1 :
		       UINT64_MAX;
}

static void join_children(struct script *script, u32 index, const GArray *children)
{
	const struct actor *parent = actor_at(script, index);

	for (guint i = 0; i < children->len; i++) {
		u32 child = g_array_index(children, u32, i);
		u64 ended = actor_at(script, child)->end, at;

		if (actor_at(script, child)->is_awaited || ended >= parent->end)
			continue;
		at = MIN(next_sleep(script, parent, ended + 1),
			 next_fork(script, children, ended + 1));
		add_need(script, (struct need){ end_of_function(script, parent, ended + 1, at),
						ended, .target = index, .source = child });
	}
}

void add_unseen_joins(struct script *script)
{
	struct slots families = {};

	for (u32 i = 0; i < script->actors->len; i++) {
		const struct thread *forker = actor_at(script, i)->thread->parent;
		u32 parent = forker ? script->actor_of[forker->index] : NO_INDEX;

		if (parent != NO_INDEX)
			g_array_append_val(
				slots_get(&families, parent) ?:
							       slots_set(&families, parent,
									 g_array_new(FALSE, FALSE, sizeof(u32))),
				i);
	}
	for (u32 i = 0; i < families.count; i++)
		if (slots_get(&families, i))
			join_children(script, i, slots_get(&families, i));
	slots_release(&families, (GDestroyNotify)g_array_unref);
}

static void *pair_key(u32 source, u32 target)
{
	return INT_KEY((u64)source * UINT64_C(0x100000003) + target);
}

/*
 * A producer that kept finding its queue full was woken by the consumer, which never had to wait.
 * But a much faster consumer would run dry, so wherever each has woken the other, neither may get
 * far ahead.
 */
void add_queue_bounds(struct script *script)
{
	g_autoptr(GHashTable) resumptions =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	const struct handoff *all = (const void *)script->handoffs->data;

	for (guint i = 0; i < script->handoffs->len; i++)
		if (!g_hash_table_contains(resumptions, pair_key(all[i].source, all[i].target)))
			g_hash_table_insert(resumptions, pair_key(all[i].source, all[i].target),
					    g_array_new(FALSE, FALSE, sizeof(u64)));
	for (guint i = 0; i < script->handoffs->len; i++) {
		GArray *own =
			g_hash_table_lookup(resumptions, pair_key(all[i].source, all[i].target));

		if (!g_hash_table_contains(resumptions, pair_key(all[i].target, all[i].source)))
			continue;
		if (own->len >= WAKEUPS_AHEAD)
			add_need(script,
				 (struct need){ all[i].sent,
						g_array_index(own, u64, own->len - WAKEUPS_AHEAD),
						.target = all[i].source, .source = all[i].target });
		g_array_append_vals(own, &all[i].resumed, 1);
	}
}
