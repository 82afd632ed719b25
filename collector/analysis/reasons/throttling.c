// SPDX-License-Identifier: GPL-2.0-only
/*
 * A runnable thread is throttled from when its cgroup's queue stops until the quota is refilled.
 * Before and after, it waits for a CPU like any other:
 *
 *	                    stop                     refill
 *	A  ==== running ====|------- throttled -------|== running ==
 *	B  ==|-- runnable --|------- throttled -------|-- runnable --|== running
 *	C  ........ asleep ......|---- throttled -----|-------- runnable --------|==
 *
 * Only A's stop is an event. B and C learn of the refill when they next run, and are throttled
 * from the later of their own wait's start and their CPU's last stop.
 */
#include "analysis/reasons/kernel_stalls_private.h"

/* The times at which any of a process's threads was throttled. */
struct throttled_process {
	struct series *spans;
	struct stall latest; /* not yet among them, since other threads may widen it */
};

/* With CPU_UNKNOWN it is of any CPU, and forgotten at the refill. Only a key's low half is hashed. */
static void *stop_key(u32 quota, u16 host, u16 cpu)
{
	return INT_KEY((u64)quota << 32 | (((u32)host << 16 | cpu) + quota * 8191));
}

static u64 last_stop(const struct kernel_stalls *stalls, u32 quota, u16 host, u16 cpu)
{
	return KEY_INT(g_hash_table_lookup(stalls->throttles, stop_key(quota, host, cpu)));
}

static void keep_latest(struct kernel_stalls *stalls, struct throttled_process *process)
{
	if (process->latest.start < process->latest.end)
		series_add(&process->spans, stalls->timeline->spool, &process->latest,
			   sizeof(process->latest));
}

static void widen_process(struct kernel_stalls *stalls, u32 index, struct stall stall)
{
	struct throttled_process *process =
		slots_get(&stalls->processes, index) ?:
			slots_set(&stalls->processes, index, g_new0(struct throttled_process, 1));
	struct stall kept = {}, *latest = &process->latest;

	if (stall.start >= latest->end) {
		keep_latest(stalls, process);
		*latest = stall;
		return;
	}
	series_get(process->spans, series_count(process->spans) - 1, &kept);
	latest->start = MAX(MIN(latest->start, stall.start), kept.end);
	latest->end = MAX(latest->end, stall.end);
}

static void add_throttle(struct kernel_stalls *stalls, const struct thread *thread, u64 start,
			 u64 end)
{
	struct stall stall = { start, end, stalled_thread(stalls, thread)->quota, 1 };

	if (start >= end)
		return;
	add_inner_stall(stalls, thread, stall);
	widen_process(stalls, thread->process->index, stall);
}

/* The two events begin with the same fields. */
static u32 quota_of(struct kernel_stalls *stalls, const struct event *ev)
{
	const struct wl_cpu_throttle *fields = &ev->cpu_throttle;

	return evidence_id(stalls->reasons,
			   &(struct evidence){ REASON_THROTTLED,
					       .name = object_name(stalls, ev, fields->cgroup),
					       .values = { fields->quota_ns, fields->period_ns } });
}

static void on_throttle(void *context, const struct event *ev)
{
	struct kernel_stalls *stalls = context;
	struct stalled_thread *own = stalled_thread(stalls, ev->thread);

	own->quota = quota_of(stalls, ev);
	own->held_since = ev->time;
	own->is_held = ev->cpu_throttle.is_held && thread_is_traced(ev->thread);
	g_hash_table_insert(stalls->throttles, stop_key(own->quota, ev->host, ev->cpu),
			    INT_KEY(ev->time));
	g_hash_table_insert(stalls->throttles, stop_key(own->quota, ev->host, CPU_UNKNOWN),
			    INT_KEY(ev->time));
}

static void on_refill(void *context, const struct event *ev)
{
	struct kernel_stalls *stalls = context;
	const struct states *states = stalls->timeline->states;
	struct stalled_thread *own = stalled_thread(stalls, ev->peer);
	u64 refill = ev->time - MIN(ev->time, ev->cpu_refill.refilled_ago_ns);
	u64 period_start = refill - MIN(refill, ev->cpu_refill.period_ns);
	u64 since = states_since(states, ev->peer), stop;
	u32 quota = quota_of(stalls, ev);

	if (refill > last_stop(stalls, quota, ev->host, CPU_UNKNOWN))
		g_hash_table_remove(stalls->throttles, stop_key(quota, ev->host, CPU_UNKNOWN));
	/* A thread that is held knows by which of its cgroups. */
	if (own->is_held && own->quota != quota)
		return;
	own->quota = quota;
	if (states_current(states, ev->peer) != STATE_RUNNABLE || refill <= since)
		return;
	stop = last_stop(stalls, quota, ev->host, ev->cpu);
	/* The group ran on this CPU until it stopped. An earlier period held the thread too. */
	if (stop > MAX(since, period_start) && stop < refill &&
	    (!own->is_held || since < period_start)) {
		add_throttle(stalls, ev->peer, since, period_start);
		since = stop;
	}
	add_throttle(stalls, ev->peer, since, refill);
	own->is_held = false;
}

/* Its quota was raised, or other CPUs gave back what they had not used. */
void throttling_end_hold(struct kernel_stalls *stalls, const struct thread *thread, u64 time)
{
	struct stalled_thread *own = stalled_thread(stalls, thread);

	own->is_held = false;
	add_throttle(stalls, thread, own->held_since, time);
}

/* Those that still wait are throttled if their quota has stopped a queue and had no refill. */
void throttling_finish(struct kernel_stalls *stalls, u64 end)
{
	const struct states *states = stalls->timeline->states;

	for (u32 i = 0; i < stalls->threads.count; i++) {
		const struct stalled_thread *own = stalls->threads.items[i];
		const struct thread *thread = timeline_thread(stalls->timeline, i);
		u64 stop = own ? last_stop(stalls, own->quota, thread->host, CPU_UNKNOWN) : 0;

		if (!own || !own->quota || states_current(states, thread) != STATE_RUNNABLE)
			continue;
		if (own->is_held)
			add_throttle(stalls, thread, own->held_since, end);
		else if (stop)
			add_throttle(stalls, thread, MAX(stop, states_since(states, thread)), end);
	}
	for (u32 i = 0; i < stalls->processes.count; i++)
		if (stalls->processes.items[i])
			keep_latest(stalls, stalls->processes.items[i]);
}

bool kernel_stalls_last_throttle(const struct kernel_stalls *stalls, const struct process *process,
				 u64 from, u64 to, struct stall *stall)
{
	const struct throttled_process *own = slots_get(&stalls->processes, process->index);

	return own && from < to && series_at(own->spans, to - 1, stall) && stall->end > from;
}

void throttling_watch(struct kernel_stalls *stalls)
{
	stalls->throttles = g_hash_table_new(NULL, NULL);
	timeline_listen_to(stalls->timeline, WL_EV_CPU_THROTTLE, on_throttle, stalls);
	timeline_listen_to(stalls->timeline, WL_EV_CPU_REFILL, on_refill, stalls);
}

void throttling_release(struct kernel_stalls *stalls)
{
	g_hash_table_unref(stalls->throttles);
	slots_release(&stalls->processes, g_free);
}
