/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the scheduler's events say about each thread and CPU. The thread states
 * (analysis/sched/) and the checkpoints (trace/checkpoint/) both follow these
 * rules, so reading from the middle of a trace gives the same states as reading
 * from its start.
 *
 *   event   switch in    syscall    switch out    wake-up    switch in
 *   phase   |-------- on CPU -------|-- asleep ---|- queued -|-- on CPU
 *
 * Any kernel event also proves that its thread is on its CPU. Where that
 * contradicts the phase, a switch was missed: it is counted, and the time since
 * the last evidence is unknown.
 *
 *   event   switch out       (no switch in)      syscall
 *   phase   |---------------- unknown -----------|-- on CPU
 *
 * The rules run for nearly every event, so they are compiled into the file that
 * includes them, which defines the three sched_on_*() functions.
 */
#ifndef TRACE_SCHED_RULES_H
#define TRACE_SCHED_RULES_H

#include "trace/sched_state.h"
#include "trace/schema.h"

/* A migration this soon after a wake-up is part of it, and no wait on the first CPU. */
#define PLACEMENT_NS (100 * NSEC_PER_USEC)

/* Why a thread's time in a phase is being closed. */
enum ending {
	ENDED_PLAINLY,
	ENDED_BY_WAKEUP,
	ENDED_BY_EARLY_WAKEUP, /* by one that came while it was still on its CPU */
};

/* The thread was in this phase from sched->since to end. That may be no time at all. */
static inline void sched_on_time(struct sched_host *host, struct sched_thread *sched,
				 enum phase phase, u64 end, enum ending ending);
/* Its phase or its flags have changed. */
static inline void sched_on_phase(struct sched_host *host, struct sched_thread *sched);
/* The CPU is about to change hands. */
static inline void sched_on_handover(struct sched_host *host, struct sched_cpu *cpu, u64 now);

static inline void sched_host_release(struct sched_host *host)
{
	g_free(host->cpus);
	gaps_release(&host->gaps);
}

static __attribute__((noinline)) struct sched_cpu *sched_add_cpu(struct sched_host *host, u64 index)
{
	if (index >= MAX_CPUS)
		return NULL;
	host->cpus = g_renew(struct sched_cpu, host->cpus, index + 1);
	for (; host->nr_cpus <= index; host->nr_cpus++)
		host->cpus[host->nr_cpus] = (struct sched_cpu){ .gap_end = host->gap_end };
	return &host->cpus[index];
}

/* NULL for an unknown CPU. Valid until a CPU with a higher number is asked for. */
static inline struct sched_cpu *sched_cpu(struct sched_host *host, u64 index)
{
	return likely(index < host->nr_cpus) ? &host->cpus[index] : sched_add_cpu(host, index);
}

static inline void sched_close(struct sched_host *host, struct sched_thread *t, enum phase phase,
			       u64 end)
{
	sched_on_time(host, t, phase, end, ENDED_PLAINLY);
	t->since = MAX(t->since, end);
}

static inline void sched_enter(struct sched_host *host, struct sched_thread *t, enum phase phase,
			       u8 flags)
{
	t->phase = phase;
	t->flags = flags;
	sched_on_phase(host, t);
}

static inline void sched_occupy(struct sched_host *host, struct sched_cpu *cpu, const void *holder,
				struct sched_thread *traced, u64 now)
{
	sched_on_handover(host, cpu, now);
	cpu->holder = holder;
	cpu->traced = traced;
}

static __attribute__((noinline)) bool sched_close_gaps(struct sched_host *host,
						       struct sched_thread *t, u64 now)
{
	struct gap hull;

	if (!gaps_around(&host->gaps, t->since, now, &hull))
		return t->flags & THREAD_IN_DOUBT;
	if (!(t->flags & THREAD_IN_DOUBT))
		sched_close(host, t, t->phase, hull.start);
	sched_close(host, t, PHASE_UNKNOWN, MIN(hull.end, now));
	t->sleep = WL_STATE_SLEEPING;
	sched_enter(host, t, t->phase, (t->flags & THREAD_WOKEN_EARLY) | THREAD_IN_DOUBT);
	return true;
}

/*
 * A thread that is off the CPUs may have run on one whose events were lost, and
 * nothing says what that left it doing. Closes its time up to the end of the last
 * such gap, and returns whether its phase is in doubt.
 */
static inline bool sched_pass_gaps(struct sched_host *host, struct sched_thread *t, u64 now)
{
	return unlikely(host->gaps.end > t->since) ? sched_close_gaps(host, t, now) :
						     t->flags & THREAD_IN_DOUBT;
}

/* From when on nothing vouches for its phase, as things stand; now if something still does. */
static inline u64 sched_known_until(const struct sched_host *host, const struct sched_thread *t,
				    u64 now)
{
	struct gap hull;

	if (likely(!sched_is_waiting(t)))
		return now;
	if (t->flags & THREAD_IN_DOUBT)
		return t->since;
	return gaps_around(&host->gaps, t->since, now, &hull) ? MAX(hull.start, t->since) : now;
}

/* It left its CPU at some time after last_known. */
static inline void sched_lose_track(struct sched_host *host, struct sched_thread *t, u64 last_known,
				    u8 flags)
{
	sched_close(host, t, PHASE_ON_CPU, last_known);
	sched_enter(host, t, PHASE_UNKNOWN, flags);
	sched_occupy(host, &host->cpus[t->cpu], NULL, NULL, t->since);
}

static inline void sched_miss_switch_out(struct sched_host *host, struct sched_thread *t, u64 now)
{
	bool was_lost = t->last_seen < host->cpus[t->cpu].gap_end;

	host->missed_switches += !was_lost;
	sched_lose_track(host, t, MIN(t->last_seen, now), was_lost ? THREAD_IN_DOUBT : 0);
}

/* The usual case: the event's thread is known to hold the CPU, and is traced. Else NULL. */
static inline struct sched_thread *sched_still_running(struct sched_cpu *cpu, const void *thread,
						       u64 now)
{
	struct sched_thread *t = cpu->traced;

	if (cpu->holder != thread || !t || t->last_seen < cpu->gap_end)
		return NULL;
	t->last_seen = now;
	return t;
}

/*
 * An event shows a thread on a CPU that it was not known to hold; t is NULL unless it is
 * traced. One missed switch explains both the old holder's leaving and its arrival.
 */
static inline void sched_found_running(struct sched_host *host, struct sched_cpu *cpu,
				       struct sched_thread *t, u64 now)
{
	bool displaces = cpu->traced;

	if (displaces)
		sched_miss_switch_out(host, cpu->traced, now);
	if (!t)
		return;
	if (t->phase == PHASE_ON_CPU)
		sched_miss_switch_out(host, t, now);
	else if (t->phase != PHASE_UNKNOWN)
		sched_pass_gaps(host, t, now);
	if (!displaces && t->phase != PHASE_UNSEEN && !(t->flags & THREAD_IN_DOUBT))
		host->missed_switches++;
	sched_close(host, t, PHASE_UNKNOWN, now);
	t->cpu = cpu - host->cpus;
	sched_enter(host, t, PHASE_ON_CPU, 0);
}

/* A CPU that is losing events may still get a few through: the time between them is unknown. */
static inline void sched_confirm_running(struct sched_host *host, const struct sched_cpu *cpu,
					 struct sched_thread *t, u64 now)
{
	if (t->last_seen < cpu->gap_end)
		sched_close(host, t, PHASE_UNKNOWN, MIN(now, cpu->gap_end));
	t->last_seen = now;
}

/* It has gone on with its work, so an early wake-up was not meant for its next sleep. */
static inline void sched_syscall(struct sched_thread *t)
{
	t->flags &= ~THREAD_WOKEN_EARLY;
}

/* An event from user space may name no CPU, so it proves only that the thread exists. */
static inline void sched_seen_alive(struct sched_host *host, struct sched_thread *t)
{
	if (t->phase == PHASE_UNSEEN)
		sched_enter(host, t, PHASE_UNKNOWN, THREAD_IN_DOUBT);
}

/* It is stamped by another clock, so it contradicts nothing that the kernel said. */
static inline void sched_user_event(struct sched_thread *t, u16 cpu, u64 now)
{
	if (t->cpu == cpu && t->phase == PHASE_ON_CPU)
		t->last_seen = now;
}

/* A stack is taken just before a switch-out, and holds for as long as that sleep surely lasts. */
static inline bool sched_keeps_sleep_stack(const struct sched_thread *t)
{
	return t->phase == PHASE_ASLEEP && !(t->flags & THREAD_IN_DOUBT);
}

static inline void sched_switch_out(struct sched_host *host, struct sched_thread *t, u64 state,
				    u64 now)
{
	sched_close(host, t, PHASE_ON_CPU, now);
	if (state == WL_STATE_RUNNABLE) {
		sched_enter(host, t, PHASE_QUEUED, THREAD_PREEMPTED);
	} else if (state == WL_STATE_DEAD) {
		sched_enter(host, t, PHASE_GONE, 0);
	} else {
		t->sleep = state < WL_STATE_DEAD ? state : WL_STATE_SLEEPING;
		sched_enter(host, t, PHASE_ASLEEP, t->flags & THREAD_WOKEN_EARLY);
	}
}

/* The caller then gives it the CPU, with sched_occupy(). */
static inline void sched_switch_in(struct sched_host *host, struct sched_thread *t, u16 cpu,
				   u64 now)
{
	enum phase phase;

	if (unlikely(t->phase == PHASE_ON_CPU))
		sched_miss_switch_out(host, t, now);
	/* No later wake-up came, so the early one was meant for this sleep. */
	if (t->phase == PHASE_ASLEEP && t->flags & THREAD_WOKEN_EARLY) {
		sched_on_time(host, t, PHASE_ASLEEP, t->since, ENDED_BY_EARLY_WAKEUP);
		sched_enter(host, t, PHASE_QUEUED, t->flags & THREAD_IN_DOUBT);
	}
	t->cpu = cpu;
	phase = t->phase;
	/* Its wake-up, if it needed one, was among the lost events. */
	if (phase != PHASE_UNKNOWN && sched_pass_gaps(host, t, now))
		phase = PHASE_QUEUED;
	sched_close(host, t, phase, now);
	t->last_seen = now;
	sched_enter(host, t, PHASE_ON_CPU, 0);
}

/* Returns true if it comes early: the thread has yet to leave its CPU. */
static inline bool sched_wake(struct sched_host *host, struct sched_thread *t, u64 now)
{
	switch (t->phase) {
	case PHASE_ON_CPU:
		t->flags |= THREAD_WOKEN_EARLY;
		return true;
	case PHASE_QUEUED:
		/* It was preempted on its way to a sleep, unless it got there during a gap. */
		if (!sched_pass_gaps(host, t, now))
			return false;
		break;
	case PHASE_ASLEEP:
		sched_pass_gaps(host, t, now);
		break;
	default:
		sched_close(host, t, PHASE_UNKNOWN, now);
	}
	sched_on_time(host, t, PHASE_ASLEEP, now, ENDED_BY_WAKEUP);
	t->since = MAX(t->since, now);
	sched_enter(host, t, PHASE_QUEUED, 0);
	return false;
}

/* A wake-up or a migration names the CPU that a thread waits for. */
static inline void sched_join_queue(struct sched_host *host, struct sched_thread *t, u64 index,
				    u64 now)
{
	struct sched_cpu *cpu = sched_cpu(host, index);

	if (!cpu || t->phase != PHASE_QUEUED)
		return;
	if (t->cpu != index && now > t->since + PLACEMENT_NS && host->gaps.end <= t->since &&
	    !(t->flags & THREAD_IN_DOUBT))
		sched_close(host, t, PHASE_QUEUED, now);
	t->cpu = index;
	cpu->last_wanted = now;
}

static inline void sched_take_property(struct sched_host *host, const struct event *ev)
{
	g_autofree char *key = event_string(ev, 0), *value = event_string(ev, 1);

	if (strcmp(key, "groups") != 0)
		return;
	host->names_groups = true;
	host->scheduled |= !!strstr(value, group_names[WL_GROUP_SCHED]);
}

/* Where switches are not recorded, a thread would seem to stay in its first state for good. */
static inline bool sched_believes(struct sched_host *host, const struct wl_thread_state *found)
{
	host->scheduled |= !!(found->flags & THREAD_SCHEDULED);
	return host->scheduled || !host->names_groups || found->flags & THREAD_UNKNOWN;
}

/*
 * A thread_state event, from a rundown or a checkpoint; t is NULL unless the thread is
 * traced. A rundown is not atomic, so the events that came before it know better.
 */
static inline void sched_take_state(struct sched_host *host, const void *thread,
				    struct sched_thread *t, const struct wl_thread_state *found,
				    u64 now)
{
	struct sched_cpu *cpu = sched_cpu(host, found->on_cpu);
	u8 flags = found->flags & ~THREAD_SCHEDULED;

	if (!t && found->state == WL_STATE_RUNNING && cpu && !cpu->holder)
		sched_occupy(host, cpu, thread, NULL, now);
	if (!t || t->phase > PHASE_UNKNOWN ||
	    (found->state == WL_STATE_DEAD && !(flags & THREAD_UNKNOWN)))
		return;
	sched_close(host, t, PHASE_UNKNOWN, now);
	t->cpu = cpu ? found->on_cpu : CPU_UNKNOWN;
	if (flags & THREAD_UNKNOWN) {
		sched_enter(host, t, PHASE_UNKNOWN, flags & THREAD_IN_DOUBT);
	} else if (found->state == WL_STATE_RUNNING && cpu && !cpu->traced) {
		t->last_seen = now;
		/* It has not been seen since its CPU lost events. */
		if (flags & THREAD_IN_DOUBT && now) {
			t->last_seen--;
			cpu->gap_end = MAX(cpu->gap_end, now);
		}
		sched_enter(host, t, PHASE_ON_CPU, flags & THREAD_WOKEN_EARLY);
		sched_occupy(host, cpu, thread, t, now);
	} else if (found->state == WL_STATE_RUNNING || found->state == WL_STATE_RUNNABLE) {
		t->since -= MIN(t->since, found->queued_ns);
		sched_enter(host, t, PHASE_QUEUED, flags);
	} else {
		t->sleep = found->state < WL_STATE_DEAD ? found->state : WL_STATE_SLEEPING;
		sched_enter(host, t, PHASE_ASLEEP, flags);
	}
}

static inline void sched_lose_cpu(struct sched_host *host, struct sched_cpu *cpu, struct gap gap)
{
	cpu->gap_end = MAX(cpu->gap_end, gap.end);
	if (cpu->traced)
		sched_lose_track(host, cpu->traced, gap.start, THREAD_IN_DOUBT);
	sched_occupy(host, cpu, NULL, NULL, gap.start);
}

/* index is CPU_UNKNOWN for all CPUs. */
static inline void sched_add_gap(struct sched_host *host, u16 index, struct gap gap)
{
	struct sched_cpu *cpu = sched_cpu(host, index);

	gaps_add(&host->gaps, gap);
	if (cpu)
		sched_lose_cpu(host, cpu, gap);
	if (index == CPU_UNKNOWN)
		host->gap_end = MAX(host->gap_end, gap.end);
	for (u32 i = 0; index == CPU_UNKNOWN && i < host->nr_cpus; i++)
		sched_lose_cpu(host, &host->cpus[i], gap);
}

/* The trace is over. */
static inline void sched_finish(struct sched_host *host, struct sched_thread *t, u64 end)
{
	bool in_doubt = sched_is_waiting(t) && sched_pass_gaps(host, t, end);

	sched_close(host, t, in_doubt ? PHASE_UNKNOWN : t->phase, end);
	t->phase = PHASE_GONE;
}

#endif
