// SPDX-License-Identifier: GPL-2.0-only
/*
 * The scheduler's events move each thread between four phases. Any other kernel
 * event is evidence that its thread is on its CPU: where that contradicts the
 * phase, something was missed, and the time since the last evidence is unknown.
 */
#include "analysis/states.h"

#include "analysis/gaps.h"
#include "analysis/slots.h"
#include "analysis/wakeups.h"
#include "trace/schema.h"

const char *const state_names[NR_STATES] = {
	"running", "runnable", "timer", "disk", "network", "interrupt", "blocked", "unknown",
};

#define PLACEMENT_NS (100 * NSEC_PER_USEC)

enum phase {
	PHASE_UNSEEN,
	PHASE_UNKNOWN,
	PHASE_ON_CPU,
	PHASE_QUEUED,
	PHASE_ASLEEP,
	PHASE_GONE
};

struct tracked {
	const struct thread *thread;
	enum phase phase;
	u16 cpu;
	u32 flags; /* of the open interval */
	u32 stack;
	u64 since;
	u64 last_seen;
	u64 version;
	struct wakeup early; /* one that found it still on its CPU */
	struct times times;
	struct life life;
};

struct cpu {
	const struct thread *thread; /* NULL if unknown */
	struct tracked *tracked; /* NULL unless that is traced */
	u64 since;
	u64 gap_end;
	u64 last_wanted; /* when a thread last joined its queue */
	const struct thread *receiver; /* of the last packet */
};

struct host {
	bool scheduled; /* its switches are being recorded */
	u32 nr_cpus;
	struct cpu *cpus;
	struct gaps gaps;
};

struct states {
	struct trace *trace;
	struct states_sink sink;
	struct slots threads; /* struct tracked */
	struct host hosts[MAX_HOSTS];
};

u64 times_asleep(const struct times *times)
{
	u64 total = 0;

	for (int state = STATE_TIMER; state <= STATE_BLOCKED; state++)
		total += times->ns[state];
	return total;
}

u64 times_total(const struct times *times)
{
	return times->ns[STATE_RUNNING] + times->ns[STATE_RUNNABLE] + times_asleep(times) +
	       times->ns[STATE_UNKNOWN];
}

struct states *states_create(struct trace *trace, const struct states_sink *sink)
{
	struct states *states = g_new0(struct states, 1);

	states->trace = trace;
	if (sink)
		states->sink = *sink;
	return states;
}

void states_destroy(struct states *states)
{
	if (!states)
		return;
	for (int host = 0; host < MAX_HOSTS; host++) {
		g_free(states->hosts[host].cpus);
		gaps_release(&states->hosts[host].gaps);
	}
	slots_release(&states->threads, g_free);
	g_free(states);
}

static inline struct tracked *find(const struct states *states, const struct thread *thread)
{
	return slots_get(&states->threads, thread->index);
}

static struct tracked *start_tracking(struct states *states, const struct thread *thread, u64 now)
{
	struct tracked *t = g_new0(struct tracked, 1);

	t->thread = thread;
	t->cpu = CPU_UNKNOWN;
	t->stack = NO_INDEX;
	t->since = now;
	t->life = (struct life){ .start = now, .end = now, .first_active = UINT64_MAX };
	return slots_set(&states->threads, thread->index, t);
}

/* NULL for a thread whose history is not recorded, or is over. */
static inline struct tracked *track(struct states *states, const struct thread *thread, u64 now)
{
	struct tracked *t = find(states, thread);

	if (likely(t))
		return t->phase == PHASE_GONE ? NULL : t;
	return thread_is_traced(thread) ? start_tracking(states, thread, now) : NULL;
}

static __attribute__((noinline)) struct cpu *add_cpu(struct states *states, struct host *host,
						     u16 cpu)
{
	if (cpu >= MAX_CPUS)
		return NULL;
	host->cpus = g_renew(struct cpu, host->cpus, cpu + 1);
	for (; host->nr_cpus <= cpu; host->nr_cpus++)
		host->cpus[host->nr_cpus] = (struct cpu){ .since = states->trace->from };
	return &host->cpus[cpu];
}

static inline struct cpu *cpu_of(struct states *states, u16 host_index, u16 cpu)
{
	struct host *host = &states->hosts[host_index];

	return likely(cpu < host->nr_cpus) ? &host->cpus[cpu] : add_cpu(states, host, cpu);
}

static inline void emit(struct states *states, struct tracked *t, enum state state, u64 end,
			const struct wakeup *wakeup)
{
	struct interval interval = {
		.start = t->since,
		.end = MAX(end, t->since),
		.state = state,
		.flags = state == STATE_UNKNOWN ? 0 : t->flags,
		.cpu = t->cpu,
		.waker = NO_INDEX,
		.stack = state_is_sleep(state) ? t->stack : NO_INDEX,
	};

	if (wakeup) {
		interval.flags |= wakeup->flags;
		interval.waker = wakeup->waker;
		interval.woken_ago = MIN(interval.end - wakeup->time, UINT32_MAX);
		interval.request = wakeup->request;
	} else if (interval.start == interval.end) {
		return;
	}
	t->version++;
	t->times.ns[state] += interval.end - interval.start;
	t->since = interval.end;
	if (states->sink.interval)
		states->sink.interval(states->sink.context, t->thread, &interval);
}

static enum state open_state(const struct tracked *t)
{
	switch (t->phase) {
	case PHASE_ON_CPU:
		return STATE_RUNNING;
	case PHASE_QUEUED:
		return STATE_RUNNABLE;
	case PHASE_ASLEEP:
		return t->flags & INTERVAL_IO_WAIT ? STATE_DISK : STATE_BLOCKED;
	default:
		return STATE_UNKNOWN;
	}
}

/*
 * A thread that is off the CPUs may have run on one whose events are missing, and
 * nothing says what that left it doing. Closes its interval up to the end of the
 * last such gap; true if there was one.
 */
static inline bool pass_gaps(struct states *states, struct tracked *t, u64 now)
{
	const struct gaps *gaps = &states->hosts[t->thread->host].gaps;
	struct gap hull;

	if (likely(gaps->end <= t->since) || !gaps_around(gaps, t->since, now, &hull))
		return false;
	emit(states, t, open_state(t), hull.start, NULL);
	emit(states, t, STATE_UNKNOWN, MIN(hull.end, now), NULL);
	t->stack = NO_INDEX;
	t->flags = 0;
	return true;
}

static void enter(struct tracked *t, enum phase phase, u32 flags)
{
	t->version++;
	t->phase = phase;
	t->flags = flags;
	if (phase != PHASE_ASLEEP) {
		t->stack = NO_INDEX;
		t->life.first_active = MIN(t->life.first_active, t->since);
	}
}

static void occupy(struct states *states, u16 host, u16 index, const struct thread *thread, u64 now)
{
	struct cpu *cpu = cpu_of(states, host, index);
	struct occupancy occupancy = { .thread = NO_INDEX };

	if (!cpu)
		return;
	if (now > cpu->since && states->sink.occupancy) {
		occupancy.start = cpu->since;
		occupancy.end = now;
		if (cpu->thread)
			occupancy.thread = cpu->thread->index;
		states->sink.occupancy(states->sink.context, host, index, &occupancy);
	}
	cpu->since = MAX(cpu->since, now);
	cpu->thread = thread;
	cpu->tracked = thread ? find(states, thread) : NULL;
}

/* Its switch-out was missed, at some time after this. */
static void lose_track(struct states *states, struct tracked *t, u64 last_known)
{
	emit(states, t, STATE_RUNNING, last_known, NULL);
	enter(t, PHASE_UNKNOWN, 0);
	t->life.last_active = t->since;
	occupy(states, t->thread->host, t->cpu, NULL, t->since);
}

/* The event shows its thread on its CPU, which is not where it was thought to be. */
static struct tracked *found_running(struct states *states, const struct event *ev, struct cpu *cpu)
{
	struct tracked *t = track(states, ev->thread, ev->time);
	u64 since = ev->time;

	if (cpu->tracked && cpu->tracked->phase == PHASE_ON_CPU && cpu->tracked->cpu == ev->cpu)
		lose_track(states, cpu->tracked, cpu->tracked->last_seen);
	if (t) {
		if (t->phase == PHASE_ON_CPU)
			lose_track(states, t, t->last_seen);
		else if (t->phase != PHASE_UNKNOWN)
			pass_gaps(states, t, ev->time);
		emit(states, t, STATE_UNKNOWN, ev->time, NULL);
		t->cpu = ev->cpu;
		t->early.flags = 0;
		enter(t, PHASE_ON_CPU, 0);
	}
	/* Switches between unrecorded tasks are not seen, but a CPU with a queue is not idle. */
	if (!t && ev->tid && cpu->thread && !cpu->thread->tid && cpu->last_wanted > cpu->since)
		since = cpu->last_wanted;
	else if (!t && ev->tid && cpu->thread && cpu->thread->tid == WL_TID_OTHER)
		since = MAX(cpu->since, cpu->last_wanted);
	occupy(states, ev->host, ev->cpu, ev->thread, since);
	return t;
}

static struct tracked *check_running(struct states *states, const struct event *ev)
{
	struct cpu *cpu = cpu_of(states, ev->host, ev->cpu);
	struct tracked *t;

	if (!cpu)
		return NULL;
	t = cpu->tracked;
	if (cpu->thread != ev->thread || (!t && thread_is_traced(ev->thread)))
		t = found_running(states, ev, cpu);
	if (!t)
		return NULL;
	/* A CPU that is losing events may still get a few through. */
	if (t->last_seen < cpu->gap_end)
		emit(states, t, STATE_UNKNOWN, MIN(ev->time, cpu->gap_end), NULL);
	t->last_seen = ev->time;
	return t;
}

/* The usual case of that, in which the event is no surprise; else NULL. */
static inline struct tracked *still_running(struct states *states, const struct event *ev)
{
	const struct host *host = &states->hosts[ev->host];
	const struct cpu *cpu;

	if (unlikely(ev->cpu >= host->nr_cpus || !host->scheduled))
		return NULL;
	cpu = &host->cpus[ev->cpu];
	if (cpu->thread != ev->thread || !cpu->tracked || cpu->tracked->last_seen < cpu->gap_end)
		return NULL;
	cpu->tracked->last_seen = ev->time;
	return cpu->tracked;
}

static u32 sleep_flags(enum wl_task_state state)
{
	switch (state) {
	case WL_STATE_IO_WAIT:
		return INTERVAL_IO_WAIT;
	case WL_STATE_UNINTERRUPTIBLE:
		return INTERVAL_UNINTERRUPTIBLE;
	case WL_STATE_STOPPED:
		return INTERVAL_STOPPED;
	default:
		return 0;
	}
}

static void switch_out(struct states *states, struct tracked *t, const struct event *ev)
{
	emit(states, t, STATE_RUNNING, ev->time, NULL);
	t->life.last_active = ev->time;
	if (ev->sched_switch.prev_state == WL_STATE_RUNNABLE) {
		t->life.preemptions += !(ev->flags & EVENT_CONTEXT);
		t->early.flags = 0;
		enter(t, PHASE_QUEUED, INTERVAL_PREEMPTED);
	} else if (ev->sched_switch.prev_state == WL_STATE_DEAD) {
		t->life.end = ev->time;
		enter(t, PHASE_GONE, 0);
	} else {
		t->life.sleeps += !(ev->flags & EVENT_CONTEXT);
		enter(t, PHASE_ASLEEP, sleep_flags(ev->sched_switch.prev_state));
	}
}

static void end_sleep(struct states *states, struct tracked *t, u64 now,
		      const struct wakeup *wakeup)
{
	struct wakeup ended = t->flags & INTERVAL_IO_WAIT ? wakeup_from_io(wakeup) : *wakeup;

	emit(states, t, ended.state, now, &ended);
	t->early.flags = 0;
	enter(t, PHASE_QUEUED, 0);
}

static void switch_in(struct states *states, struct tracked *t, const struct event *ev)
{
	bool woke_in_gap;

	if (t->phase == PHASE_ON_CPU)
		lose_track(states, t, t->last_seen);
	/* No later wake-up came, so the early one was meant for this sleep. */
	if (t->phase == PHASE_ASLEEP && t->early.flags)
		end_sleep(states, t, t->since, &t->early);
	t->cpu = ev->cpu;
	woke_in_gap = t->phase != PHASE_UNKNOWN && pass_gaps(states, t, ev->time);
	emit(states, t, woke_in_gap ? STATE_RUNNABLE : open_state(t), ev->time, NULL);
	t->last_seen = ev->time;
	t->early.flags = 0;
	enter(t, PHASE_ON_CPU, 0);
}

static void on_switch(void *context, const struct event *ev)
{
	struct states *states = context;
	struct tracked *t;

	states->hosts[ev->host].scheduled = true;
	if (!cpu_of(states, ev->host, ev->cpu))
		return;
	t = still_running(states, ev) ?: check_running(states, ev);
	if (t)
		switch_out(states, t, ev);
	t = track(states, ev->peer, ev->time);
	if (t)
		switch_in(states, t, ev);
	occupy(states, ev->host, ev->cpu, ev->peer, ev->time);
	if (!t)
		cpu_of(states, ev->host, ev->cpu)->tracked = NULL;
}

static void wake(struct states *states, const struct event *ev, const struct wakeup *wakeup)
{
	struct tracked *t = track(states, ev->peer, ev->time);

	if (!t)
		return;
	switch (t->phase) {
	case PHASE_ON_CPU:
		t->early = *wakeup;
		return;
	case PHASE_QUEUED:
		/* Preempted on its way to a sleep, unless it got there during a gap. */
		if (!pass_gaps(states, t, ev->time))
			return;
		break;
	case PHASE_ASLEEP:
		pass_gaps(states, t, ev->time);
		break;
	default:
		emit(states, t, STATE_UNKNOWN, ev->time, NULL);
	}
	end_sleep(states, t, ev->time, wakeup);
}

static void join_queue(struct states *states, const struct event *ev, u64 index)
{
	struct tracked *t = find(states, ev->peer);
	struct cpu *cpu = cpu_of(states, ev->host, MIN(index, CPU_UNKNOWN));

	if (!t || !cpu || t->phase != PHASE_QUEUED)
		return;
	/* A move that is part of the wake-up is no wait on the first CPU. */
	if (t->cpu != index && ev->time > t->since + PLACEMENT_NS &&
	    states->hosts[ev->host].gaps.end <= t->since)
		emit(states, t, STATE_RUNNABLE, ev->time, NULL);
	t->cpu = index;
	cpu->last_wanted = ev->time;
}

/* A rundown is not atomic: the events that came before it know better. */
static void on_thread_state(struct states *states, const struct event *ev)
{
	struct tracked *t = track(states, ev->thread, ev->time);
	struct cpu *cpu = cpu_of(states, ev->host, MIN(ev->thread_state.on_cpu, CPU_UNKNOWN));

	if (!ev->tid && ev->thread_state.state == WL_STATE_RUNNING && cpu && !cpu->thread)
		occupy(states, ev->host, ev->thread_state.on_cpu, ev->thread, ev->time);
	if (!t || t->phase > PHASE_UNKNOWN || ev->thread_state.state == WL_STATE_DEAD)
		return;
	emit(states, t, STATE_UNKNOWN, ev->time, NULL);
	if (ev->thread_state.state == WL_STATE_RUNNING && cpu && !cpu->tracked) {
		t->cpu = ev->thread_state.on_cpu;
		t->last_seen = ev->time;
		enter(t, PHASE_ON_CPU, 0);
		occupy(states, ev->host, t->cpu, t->thread, ev->time);
	} else if (ev->thread_state.state == WL_STATE_RUNNING ||
		   ev->thread_state.state == WL_STATE_RUNNABLE) {
		enter(t, PHASE_QUEUED, 0);
	} else {
		enter(t, PHASE_ASLEEP, sleep_flags(ev->thread_state.state));
	}
}

static void lose_cpu(struct states *states, u16 host, u16 index, struct gap gap)
{
	struct cpu *cpu = cpu_of(states, host, index);

	if (!cpu)
		return;
	cpu->gap_end = MAX(cpu->gap_end, gap.end);
	if (cpu->tracked && cpu->tracked->phase == PHASE_ON_CPU)
		lose_track(states, cpu->tracked, gap.start);
	occupy(states, host, index, NULL, gap.start);
}

static void on_lost(struct states *states, const struct event *ev)
{
	struct host *host = &states->hosts[ev->host];
	struct gap gap = { ev->time, ev->time + ev->lost.duration_ns };

	/* Single events, at unknown times: the contradiction shows where one mattered. */
	if (ev->lost.cause == WL_LOSS_RECURSION || ev->lost.cause == WL_LOSS_CONTENDED)
		return;
	gaps_add(&host->gaps, gap);
	lose_cpu(states, ev->host, ev->cpu, gap);
	for (u32 index = 0; ev->cpu == CPU_UNKNOWN && index < host->nr_cpus; index++)
		lose_cpu(states, ev->host, index, gap);
}

static void on_definition(void *context, const struct event *ev)
{
	struct states *states = context;
	struct host *host = &states->hosts[ev->host];
	const char *groups;

	if (ev->type == WL_EV_LOST)
		on_lost(states, ev);
	if (ev->type != WL_EV_PROPERTY && ev->type != WL_EV_THREAD_STATE)
		return;
	groups = catalog_property(states->trace->catalog, ev->host, "groups");
	if (ev->type == WL_EV_PROPERTY)
		host->scheduled |= groups && strstr(groups, group_names[WL_GROUP_SCHED]);
	else if (host->scheduled || !groups)
		on_thread_state(states, ev);
}

/*
 * Events made in user space are stamped by another clock and may name no CPU,
 * so they prove only that the thread exists.
 */
static __attribute__((noinline)) void seen_alive(struct states *states, const struct event *ev)
{
	struct tracked *t = track(states, ev->thread, ev->time);

	if (!t || t->phase > PHASE_UNKNOWN)
		return;
	if (t->phase == PHASE_UNSEEN)
		enter(t, PHASE_UNKNOWN, 0);
	t->life.last_active = ev->time;
	if (states->hosts[ev->host].scheduled)
		check_running(states, ev);
}

static void on_user_event(void *states, const struct event *ev)
{
	struct tracked *t = find(states, ev->thread);

	if (unlikely(!t || t->phase <= PHASE_UNKNOWN))
		seen_alive(states, ev);
	else if (t->cpu == ev->cpu && t->phase == PHASE_ON_CPU)
		t->last_seen = ev->time;
}

static void on_sleep_stack(void *context, const struct event *ev)
{
	struct states *states = context;
	const struct stack *stack =
		catalog_stack(states->trace->catalog, ev->host, ev->sleep_stack.stack);
	struct tracked *t;

	on_user_event(states, ev);
	t = track(states, ev->thread, ev->time);
	if (t)
		t->stack = stack ? stack->index : NO_INDEX;
}

static __attribute__((noinline)) void on_surprise(struct states *states, const struct event *ev)
{
	struct tracked *t = NULL;

	if (!states->hosts[ev->host].scheduled)
		on_user_event(states, ev);
	else if (ev->tid != WL_TID_OTHER)
		t = check_running(states, ev);
	if (t && event_schemas[ev->type].group == WL_GROUP_SYSCALL)
		t->early.flags = 0;
}

static void on_kernel_event(void *states, const struct event *ev)
{
	if (!still_running(states, ev))
		on_surprise(states, ev);
}

/* It has gone on with its work, so an early wake-up was not for its next sleep. */
static void on_syscall(void *states, const struct event *ev)
{
	struct tracked *t = still_running(states, ev);

	if (likely(t))
		t->early.flags = 0;
	else
		on_surprise(states, ev);
}

static void on_waking(void *context, const struct event *ev)
{
	struct states *states = context;
	const struct cpu *cpu;
	struct wakeup wakeup;

	states->hosts[ev->host].scheduled = true;
	on_kernel_event(states, ev);
	cpu = cpu_of(states, ev->host, ev->cpu);
	wakeup = wakeup_of(states->trace->catalog, ev, cpu && cpu->receiver == ev->thread);
	wake(states, ev, &wakeup);
	join_queue(states, ev, ev->sched_waking.target_cpu);
}

static void on_fork(void *context, const struct event *ev)
{
	struct states *states = context;
	struct wakeup birth = {
		.time = ev->time,
		.state = STATE_BLOCKED,
		.flags = INTERVAL_WOKEN | INTERVAL_FORKED,
		.waker = ev->thread->index,
	};

	on_kernel_event(states, ev);
	if (states->hosts[ev->host].scheduled)
		wake(states, ev, &birth);
}

static void on_migration(void *states, const struct event *ev)
{
	on_kernel_event(states, ev);
	join_queue(states, ev, ev->sched_migrate_task.dest_cpu);
}

static void on_packet(void *states, const struct event *ev)
{
	struct cpu *cpu;

	on_kernel_event(states, ev);
	cpu = cpu_of(states, ev->host, ev->cpu);
	if (cpu)
		cpu->receiver = ev->thread;
}

event_fn states_handler(enum wl_event_type type)
{
	static const event_fn special[WL_MAX_TYPES] = {
		[WL_EV_SCHED_SWITCH] = on_switch,      [WL_EV_SCHED_WAKING] = on_waking,
		[WL_EV_SCHED_PROCESS_FORK] = on_fork,  [WL_EV_SCHED_MIGRATE_TASK] = on_migration,
		[WL_EV_NETIF_RECEIVE_SKB] = on_packet, [WL_EV_SYS_ENTER] = on_syscall,
		[WL_EV_SYS_EXIT] = on_syscall,	       [WL_EV_SLEEP_STACK] = on_sleep_stack,
	};
	u8 group = event_schemas[type].group;

	if (group == WL_GROUP_META)
		return on_definition;
	return special[type] ?: group > WL_GROUP_SYSCALL ? on_user_event : on_kernel_event;
}

bool states_read_fields(enum wl_event_type type)
{
	u8 group = event_schemas[type].group;

	return group == WL_GROUP_SCHED || group == WL_GROUP_META || group == WL_GROUP_STACK;
}

void states_feed(struct states *states, const struct event *ev)
{
	states_handler(ev->type)(states, ev);
}

void states_finish(struct states *states, u64 end)
{
	for (u32 i = 0; i < states->threads.count; i++) {
		struct tracked *t = states->threads.items[i];
		bool in_doubt;

		if (!t || t->phase == PHASE_GONE)
			continue;
		if (t->phase == PHASE_ON_CPU || t->phase == PHASE_QUEUED)
			t->life.last_active = MAX(end, t->since);
		in_doubt = (t->phase == PHASE_ASLEEP || t->phase == PHASE_QUEUED) &&
			   pass_gaps(states, t, end);
		emit(states, t, in_doubt ? STATE_UNKNOWN : open_state(t), end, NULL);
		t->life.end = t->since;
		t->phase = PHASE_GONE;
	}
	for (int host = 0; host < MAX_HOSTS; host++)
		for (u32 cpu = 0; cpu < states->hosts[host].nr_cpus; cpu++)
			occupy(states, host, cpu, NULL, end);
}

enum state states_current(const struct states *states, const struct thread *thread)
{
	const struct tracked *t = find(states, thread);

	return t ? open_state(t) : STATE_UNKNOWN;
}

void states_times(const struct states *states, const struct thread *thread, u64 now,
		  struct times *times)
{
	const struct tracked *t = find(states, thread);

	if (!t) {
		*times = (struct times){};
		return;
	}
	*times = t->times;
	if (t->phase != PHASE_GONE && now > t->since)
		times->ns[open_state(t)] += now - t->since;
}

const u64 *states_version(const struct states *states, const struct thread *thread)
{
	const struct tracked *t = find(states, thread);

	return t ? &t->version : NULL;
}

const struct life *states_life(const struct states *states, const struct thread *thread)
{
	const struct tracked *t = find(states, thread);

	return t ? &t->life : NULL;
}
