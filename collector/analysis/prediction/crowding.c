// SPDX-License-Identifier: GPL-2.0-only
/*
 * A replay makes its own threads wait for each other's CPUs, so that part of the recorded waiting
 * is left out. The rest was due to other programs, or to waking up, and is kept as if it were work:
 *
 *	2 CPUs   ours running   ours waiting   each one's wait is kept
 *	              2              1          not at all
 *	              1              1          whole
 *	              1              2          by half
 */
#include <stdlib.h>

#include "analysis/prediction/gallop.h"
#include "analysis/prediction/script.h"
#include "base/ranking.h"

/* Threads that waited this much of the time, while some CPUs were never used, were not allowed on those. */
#define MIN_SHARE_CONFINED 0.1
/*
 * CPUs that together were run on, or waited for, less than this much of the time do not count as
 * used. A shell, taskset or a container runtime runs briefly on any, and confines only its child.
 */
#define MIN_SHARE_USED 0.02

struct turning_point {
	u64 time;
	s32 running; /* the change; after the sweep, the number from then on */
	s32 waiting;
	double kept_ns; /* until then, for a thread that had waited all along */
};

struct crowding {
	GArray *points;
	guint last; /* that was looked up */
	u32 cpus;
};

static int earliest_first(const void *a, const void *b)
{
	return least_first(((const struct turning_point *)a)->time,
			   ((const struct turning_point *)b)->time);
}

static void add_cpu_time(GHashTable *ns_by_cpu, const struct actor *actor,
			 const struct interval *interval)
{
	void *cpu = INT_KEY((u64)actor->thread->host << 16 | interval->cpu);
	u64 ns = MIN(interval->end, actor->end) - MAX(interval->start, actor->start);

	g_hash_table_insert(ns_by_cpu, cpu,
			    INT_KEY(KEY_INT(g_hash_table_lookup(ns_by_cpu, cpu)) + ns));
}

static int shortest_first(const void *a, const void *b)
{
	return least_first(KEY_INT(a), KEY_INT(b));
}

static u32 count_used_cpus(GHashTable *ns_by_cpu, u64 wall_ns)
{
	g_autoptr(GList) times = g_list_sort(g_hash_table_get_values(ns_by_cpu), shortest_first);
	u64 ns_so_far = 0;
	u32 count = 0;

	for (const GList *at = times; at; at = at->next) {
		ns_so_far += KEY_INT(at->data);
		count += (double)ns_so_far >= MIN_SHARE_USED * (double)wall_ns;
	}
	return MAX(count, 1);
}

static void add_points(GArray *points, const struct script *script, const struct actor *actor,
		       GHashTable *ns_by_cpu)
{
	struct series *states = timeline_states(script->timeline, actor->thread);
	u64 first = series_count_until(states, actor->start);
	struct turning_point point = {};
	struct interval interval;
	s32 running = 0, waiting = 0;

	for (u64 i = first - !!first;
	     series_get(states, i, &interval) && interval.start < actor->end; i++) {
		point = (struct turning_point){ MAX(interval.start, actor->start),
						(interval.state == STATE_RUNNING) - running,
						(interval.state == STATE_RUNNABLE) - waiting };
		running += point.running;
		waiting += point.waiting;
		g_array_append_val(points, point);
		if ((running || waiting) && interval.cpu != CPU_UNKNOWN)
			add_cpu_time(ns_by_cpu, actor, &interval);
	}
	g_array_append_vals(points, &(struct turning_point){ actor->end, -running, -waiting }, 1);
}

static u32 cpus_of_machines(const struct timeline *timeline)
{
	u32 cpus = 0;

	for (u32 host = 0; host < timeline->catalog->nr_hosts; host++) {
		const char *stated = catalog_property(timeline->catalog, host, "cpus");

		cpus += stated ? MIN(strtoul(stated, NULL, 10), MAX_CPUS) :
				 timeline_nr_cpus(timeline, host);
	}
	return cpus;
}

static double share_kept(const struct crowding *crowding, const struct turning_point *point)
{
	return CLAMP(((double)crowding->cpus - point->running) / MAX(point->waiting, 1), 0, 1);
}

struct crowding *crowding_create(struct script *script)
{
	g_autoptr(GHashTable) ns_by_cpu = g_hash_table_new(NULL, NULL);
	struct crowding *crowding = g_new0(struct crowding, 1);
	struct turning_point *points;
	u64 confined_ns = 0;
	s32 nr_used;

	crowding->points = g_array_new(FALSE, FALSE, sizeof(*points));
	for (guint i = 0; i < script->actors->len; i++)
		add_points(crowding->points, script, actor_at(script, i), ns_by_cpu);
	nr_used = (s32)count_used_cpus(ns_by_cpu, script->to - script->from);
	/* With a CPU each they were never in each other's way. */
	if (script->actors->len <= (u32)nr_used)
		g_array_set_size(crowding->points, 0);
	g_array_sort(crowding->points, earliest_first);
	points = (void *)crowding->points->data;
	for (guint i = 1; i < crowding->points->len; i++) {
		points[i].running += points[i - 1].running;
		points[i].waiting += points[i - 1].waiting;
		if (points[i - 1].waiting && points[i - 1].running >= nr_used)
			confined_ns += points[i].time - points[i - 1].time;
	}
	crowding->cpus = MAX(cpus_of_machines(script->timeline), (u32)nr_used);
	if ((double)confined_ns > MIN_SHARE_CONFINED * (double)(script->to - script->from))
		crowding->cpus = nr_used;
	for (guint i = 1; i < crowding->points->len; i++)
		points[i].kept_ns = points[i - 1].kept_ns +
				    share_kept(crowding, &points[i - 1]) *
					    (double)(points[i].time - points[i - 1].time);
	script->cpus = crowding->cpus;
	return crowding;
}

void crowding_destroy(struct crowding *crowding)
{
	g_array_unref(crowding->points);
	g_free(crowding);
}

_Static_assert(!offsetof(struct turning_point, time), "gallop_to() needs the time first");

/* A thread's times only go forward, so the search gallops from where the last one ended. */
static double kept_until(struct crowding *crowding, u64 time)
{
	const struct turning_point *points = (const void *)crowding->points->data;
	guint at = points[crowding->last].time <= time ? crowding->last : 0;

	at = gallop_to(points, sizeof(*points), at, crowding->points->len, time);
	crowding->last = at;
	return points[at].kept_ns +
	       share_kept(crowding, &points[at]) * (double)(time - points[at].time);
}

u64 wait_for_outsiders(struct crowding *crowding, u64 from, u64 to)
{
	double kept;

	if (!crowding->points->len)
		return to - from;
	kept = -kept_until(crowding, from);
	kept += kept_until(crowding, to);
	return (u64)CLAMP(kept + 0.5, 0, (double)(to - from));
}
