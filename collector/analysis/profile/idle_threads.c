// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every thread has the whole recording as its wall time, so a hundred that only wait for work
 * are a hundred times as wide as the one that does it:
 *
 *	apt     ====....=====..======     works for 70% of its time
 *	gmain   ..........|..........     for under 5%: idle
 *	gdbus   .....................     idle
 *
 * A thread that sleeps with a lock held looks just as idle, so the caller says which ones matter.
 */
#include "analysis/profile/idle_threads.h"

#define MIN_WORKING_PERCENT 5

struct activity {
	u64 working_ns;
	u64 asleep_ns;
	bool made_calls;
};

static GHashTable *activity_by_thread(const GPtrArray *entries)
{
	GHashTable *activities = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (guint i = 0; i < entries->len; i++) {
		const struct profile_entry *entry = entries->pdata[i];
		struct activity *activity = g_hash_table_lookup(activities, entry->thread);

		if (!activity) {
			activity = g_new0(struct activity, 1);
			g_hash_table_insert(activities, (void *)entry->thread, activity);
		}
		activity->made_calls |= entry->node != NULL;
		activity->working_ns += entry->times.ns[CALL_CPU] + entry->times.ns[CALL_DISK];
		for (int part = 0; part < NR_CALL_PARTS; part++)
			activity->asleep_ns += may_be_idling(part) ? entry->times.ns[part] : 0;
	}
	return activities;
}

static bool looks_idle(const struct activity *activity)
{
	u64 all_ns = activity->working_ns + activity->asleep_ns;

	return !activity->made_calls && activity->working_ns < all_ns / 100 * MIN_WORKING_PERCENT;
}

GHashTable *idle_threads_find(const struct profile *profile, const struct thread_filter *matters)
{
	g_autoptr(GHashTable) activities = activity_by_thread(profile_entries(profile));
	GHashTable *idle = g_hash_table_new(NULL, NULL);
	bool any_works = false;
	GHashTableIter iter;
	void *key, *activity;

	g_hash_table_iter_init(&iter, activities);
	while (g_hash_table_iter_next(&iter, &key, &activity)) {
		const struct thread *thread = key;

		if (!looks_idle(activity))
			any_works |= !(thread->flags & WL_TASK_KERNEL);
		else if (!thread_filter_wants(matters, thread))
			g_hash_table_add(idle, key);
	}
	/* Where everything sleeps, as in a deadlock, the sleeps are what there is to see. */
	if (!any_works)
		g_hash_table_remove_all(idle);
	return idle;
}
