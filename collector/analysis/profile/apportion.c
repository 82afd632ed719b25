// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scheduler says exactly how long a thread ran, and samples say roughly where. So the
 * samples divide the exact time, and a profile's sums stay those of every other answer:
 *
 *	ran 35 ms; 3 samples of 10 ms in parse, 1 in write   =>   parse 26.25 ms, write 8.75 ms
 *
 * That is done apart for each pool: a thread's time in one syscall or timed call. A thread for
 * each request seldom gets a sample at all, so threads with few share a pool with their namesakes.
 */
#include "analysis/profile/profile_private.h"

#define MIN_SAMPLES_OF_OWN_POOL 10

struct pool {
	const void *owner; /* a thread, or the name of several */
	const struct call_node *node;
	const char *syscall;
	u64 for_others;

	u64 ran_ns;
	u64 unknown_ns;
	u64 sampled_ns;
	u64 samples;
	bool ran;
	u64 to_take_ns;
	u64 to_give_ns;
};

static guint pool_hash(const void *key)
{
	const struct pool *pool = key;

	return g_direct_hash(pool->owner) + 3 * g_direct_hash(pool->node) +
	       5 * g_direct_hash(pool->syscall);
}

static gboolean pool_equal(const void *a, const void *b)
{
	return !memcmp(a, b, offsetof(struct pool, ran_ns));
}

static struct pool *pool_of(GHashTable *pools, const struct profile_entry *entry, bool is_own)
{
	struct pool key = { is_own ? (const void *)entry->thread : entry->thread->comm, entry->node,
			    entry->syscall, entry->for_others };
	struct pool *pool = g_hash_table_lookup(pools, &key);

	if (!pool) {
		pool = g_memdup2(&key, sizeof(key));
		g_hash_table_add(pools, pool);
	}
	return pool;
}

static u64 time_for_samples(const struct pool *pool, bool has_scheduling)
{
	if (!pool->ran_ns)
		return has_scheduling ? MIN(pool->sampled_ns, pool->unknown_ns) : pool->sampled_ns;
	return time_covered_by_samples(pool->ran_ns, pool->sampled_ns, pool->samples);
}

/* Takes from *amount its part for this much of *whole, so that all parts sum exactly. */
static u64 take_part(u64 *amount, u64 *whole, u64 weight)
{
	u64 part = weight ? (u64)((unsigned __int128)*amount * weight / *whole) : 0;

	*amount -= part;
	*whole -= weight;
	return part;
}

static void settle(struct pool *pool, struct profile_entry *entry)
{
	u64 *ns = entry->times.ns;

	if (pool->ran)
		ns[CALL_CPU] -= take_part(&pool->to_take_ns, &pool->ran_ns, ns[CALL_CPU]);
	else
		ns[CALL_UNKNOWN] -=
			take_part(&pool->to_take_ns, &pool->unknown_ns, ns[CALL_UNKNOWN]);
	ns[CALL_CPU] += take_part(&pool->to_give_ns, &pool->sampled_ns, entry->sampled_ns);
	entry->sampled_ns = 0;
}

void apportion_cpu_time(GPtrArray *entries, bool per_thread, bool has_scheduling)
{
	g_autoptr(GHashTable) pools = g_hash_table_new_full(pool_hash, pool_equal, g_free, NULL);
	g_autofree struct pool **of_entry = g_new(struct pool *, entries->len);
	struct tally by_thread = {};
	GHashTableIter iter;
	void *key;

	for (guint i = 0; i < entries->len; i++) {
		const struct profile_entry *entry = entries->pdata[i];

		tally_add(&by_thread, entry->thread, entry->samples);
	}
	for (guint i = 0; i < entries->len; i++) {
		const struct profile_entry *entry = entries->pdata[i];
		bool has_many = tally_amount(&by_thread, entry->thread) >= MIN_SAMPLES_OF_OWN_POOL;
		struct pool *pool = of_entry[i] = pool_of(pools, entry, per_thread || has_many);

		pool->ran_ns += entry->times.ns[CALL_CPU];
		pool->unknown_ns += entry->times.ns[CALL_UNKNOWN];
		pool->sampled_ns += entry->sampled_ns;
		pool->samples += entry->samples;
	}
	tally_release(&by_thread);

	g_hash_table_iter_init(&iter, pools);
	while (g_hash_table_iter_next(&iter, &key, NULL)) {
		struct pool *pool = key;

		pool->ran = pool->ran_ns;
		pool->to_give_ns = time_for_samples(pool, has_scheduling);
		pool->to_take_ns = MIN(pool->to_give_ns, pool->ran_ns ?: pool->unknown_ns);
	}
	for (guint i = 0; i < entries->len; i++)
		settle(of_entry[i], entries->pdata[i]);
}
