// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns the phases of trace/sched_rules.h into intervals: each sleep is named for
 * the wake-up that ends it, and everything is cut to the window.
 *
 *   events     A switches out    a timer wakes A    A switches in
 *   intervals  running |------- timer -------|-- runnable --| running
 *   window                  from |
 *   delivered                    |-- timer --|-- runnable --| running
 *
 * The rules get the true time of events before the window, so that a window's
 * states are those of the whole trace.
 */
#include "analysis/sched/states.h"

#include "analysis/sched/wakeups.h"
#include "analysis/store/slots.h"
#include "trace/sched_rules.h"
#include "trace/schema.h"

const char *const state_names[NR_STATES] = {
	"running", "runnable", "timer", "disk", "network", "interrupt", "blocked", "unknown",
};

struct tracked {
	struct sched_thread sched;
	const struct thread *thread;
	u32 stack;
	u64 start; /* of the open interval; never before the window */
	u64 version;
	struct wakeup early; /* valid while it is THREAD_WOKEN_EARLY */
	struct times times;
	struct life life;
};

struct host {
	struct sched_host sched;
	struct states *states;
	u64 missed_before_window;
};

struct states {
	struct trace *trace;
	struct states_sink sink;
	struct slots threads; /* struct tracked */
	struct wakeup wakeup; /* the one that is being handled */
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
	for (int host = 0; host < MAX_HOSTS; host++)
		states->hosts[host].states = states;
	return states;
}

void states_set_sink(struct states *states, const struct states_sink *sink)
{
	states->sink = *sink;
}

void states_destroy(struct states *states)
{
	if (!states)
		return;
	for (int host = 0; host < MAX_HOSTS; host++)
		sched_host_release(&states->hosts[host].sched);
	slots_release(&states->threads, g_free);
	g_free(states);
}

static inline struct sched_host *host_of(struct states *states, const struct event *ev)
{
	return &states->hosts[ev->host].sched;
}

static inline u64 time_of(const struct states *states, const struct event *ev)
{
	return likely(!(ev->flags & EVENT_CONTEXT)) ? ev->time : trace_true_time(states->trace, ev);
}

static inline struct tracked *tracked_of(struct sched_thread *t)
{
	return container_of(t, struct tracked, sched);
}

static inline struct tracked *find(const struct states *states, const struct thread *thread)
{
	return slots_get(&states->threads, thread->index);
}

static struct tracked *start_tracking(struct states *states, const struct thread *thread,
				      const struct event *ev)
{
	struct tracked *t = g_new0(struct tracked, 1);

	t->sched = (struct sched_thread){ .cpu = CPU_UNKNOWN, .since = time_of(states, ev) };
	t->thread = thread;
	t->stack = NO_INDEX;
	t->start = ev->time;
	t->early = (struct wakeup){ ev->time, .state = STATE_BLOCKED, .waker = NO_INDEX };
	t->life = (struct life){ .start = ev->time, .end = ev->time, .first_active = UINT64_MAX };
	return slots_set(&states->threads, thread->index, t);
}

/* NULL for a thread whose history is not recorded, or is over. */
static inline struct sched_thread *track(struct states *states, const struct thread *thread,
					 const struct event *ev)
{
	struct tracked *t = find(states, thread);

	if (likely(t))
		return t->sched.phase == PHASE_GONE ? NULL : &t->sched;
	return thread_is_traced(thread) ? &start_tracking(states, thread, ev)->sched : NULL;
}

static inline enum state state_of(const struct sched_thread *t, enum phase phase)
{
	switch (phase) {
	case PHASE_ON_CPU:
		return STATE_RUNNING;
	case PHASE_QUEUED:
		return STATE_RUNNABLE;
	case PHASE_ASLEEP:
		return t->phase == PHASE_ASLEEP && t->sleep == WL_STATE_IO_WAIT ? STATE_DISK :
										  STATE_BLOCKED;
	default:
		return STATE_UNKNOWN;
	}
}

static inline u32 flags_of(const struct sched_thread *t, enum phase phase)
{
	static const u8 of_sleep[WL_STATE_DEAD] = {
		[WL_STATE_IO_WAIT] = INTERVAL_IO_WAIT,
		[WL_STATE_UNINTERRUPTIBLE] = INTERVAL_UNINTERRUPTIBLE,
		[WL_STATE_STOPPED] = INTERVAL_STOPPED,
	};

	if (phase == PHASE_QUEUED)
		return t->flags & THREAD_PREEMPTED ? INTERVAL_PREEMPTED : 0;
	return phase == PHASE_ASLEEP && t->phase == PHASE_ASLEEP ? of_sleep[t->sleep] : 0;
}

static inline void name_sleep(struct interval *sleep, const struct thread *thread,
			      const struct wakeup *wakeup)
{
	struct wakeup ended = sleep->flags & INTERVAL_IO_WAIT ? wakeup_from_io(wakeup) : *wakeup;

	sleep->state = ended.state;
	sleep->flags |= ended.flags;
	sleep->waker = ended.waker;
	sleep->woken_ago = MIN(sleep->end - ended.time, UINT32_MAX);
	sleep->request = ended.request;
	if (ended.state == STATE_DISK && thread->flags & WL_TASK_KERNEL &&
	    !(sleep->flags & (INTERVAL_IO_WAIT | INTERVAL_UNINTERRUPTIBLE))) {
		sleep->state = STATE_BLOCKED;
		sleep->flags |= INTERVAL_IDLE_UNTIL_DISK;
	}
}

static inline __attribute__((always_inline)) void sched_on_time(struct sched_host *host,
								struct sched_thread *sched,
								enum phase phase, u64 end,
								enum ending ending)
{
	struct states *states = container_of(host, struct host, sched)->states;
	struct tracked *t = tracked_of(sched);
	struct interval interval = {
		.start = t->start,
		.end = MAX(end, t->start),
		.state = state_of(sched, phase),
		.flags = flags_of(sched, phase),
		.cpu = sched->cpu,
		.waker = NO_INDEX,
		.stack = phase == PHASE_ASLEEP && sched_keeps_sleep_stack(sched) ? t->stack :
										   NO_INDEX,
	};

	if (ending != ENDED_PLAINLY)
		name_sleep(&interval, t->thread,
			   ending == ENDED_BY_WAKEUP ? &states->wakeup : &t->early);
	else if (interval.start == interval.end)
		return;
	t->version++;
	t->times.ns[interval.state] += interval.end - interval.start;
	t->start = interval.end;
	if (states->sink.interval)
		states->sink.interval(states->sink.context, t->thread, &interval);
}

static inline void sched_on_phase(struct sched_host *host, struct sched_thread *sched)
{
	struct tracked *t = tracked_of(sched);

	t->version++;
	if (!sched_keeps_sleep_stack(sched))
		t->stack = NO_INDEX;
	if (sched->phase != PHASE_ASLEEP)
		t->life.first_active = MIN(t->life.first_active, t->start);
	if (sched->phase == PHASE_UNKNOWN)
		t->life.last_active = t->start;
}

static inline void sched_on_handover(struct sched_host *host, struct sched_cpu *cpu, u64 now)
{
	const struct host *owner = container_of(host, struct host, sched);
	const struct states *states = owner->states;

	if (states->sink.occupancy) {
		const struct thread *holder = cpu->holder;
		struct occupancy occupancy = { MAX(cpu->since, states->trace->from), now,
					       holder ? holder->index : NO_INDEX };

		if (occupancy.start < now)
			states->sink.occupancy(states->sink.context, owner - states->hosts,
					       cpu - host->cpus, &occupancy);
	}
	cpu->since = MAX(cpu->since, now);
}

/* Switches between unrecorded tasks are not seen, but a CPU with a queue is not idle. */
static u64 arrival_of_untraced(const struct sched_cpu *cpu, const struct event *ev, u64 now)
{
	const struct thread *holder = cpu->holder;

	if (!ev->tid || !holder)
		return now;
	if (!holder->tid && cpu->last_wanted > cpu->since)
		return cpu->last_wanted;
	return holder->tid == WL_TID_OTHER ? MAX(cpu->since, cpu->last_wanted) : now;
}

/* Only the switches that were missed within the window are its own. */
static inline void discount_before_window(struct states *states, const struct event *ev)
{
	if (unlikely(ev->flags & EVENT_CONTEXT) && time_of(states, ev) < states->trace->from)
		states->hosts[ev->host].missed_before_window = host_of(states, ev)->missed_switches;
}

/* Takes the event as proof that its thread is on its CPU. NULL unless that thread is traced. */
static struct sched_thread *check_running(struct states *states, const struct event *ev)
{
	struct sched_host *host = host_of(states, ev);
	struct sched_cpu *cpu = sched_cpu(host, ev->cpu);
	struct sched_thread *t;
	u64 now = time_of(states, ev);

	if (!cpu)
		return NULL;
	t = cpu->traced;
	if (cpu->holder != ev->thread || (!t && thread_is_traced(ev->thread))) {
		t = track(states, ev->thread, ev);
		sched_found_running(host, cpu, t, now);
		sched_occupy(host, cpu, ev->thread, t, t ? now : arrival_of_untraced(cpu, ev, now));
		discount_before_window(states, ev);
	}
	if (t)
		sched_confirm_running(host, cpu, t, now);
	return t;
}

/* The usual case of that, in which the event is no surprise; else NULL. */
static inline struct sched_thread *still_running(struct states *states, const struct event *ev)
{
	const struct sched_host *host = host_of(states, ev);

	if (unlikely(ev->cpu >= host->nr_cpus || !host->scheduled))
		return NULL;
	return sched_still_running(&host->cpus[ev->cpu], ev->thread, ev->time);
}

static inline void count_switch_out(struct life *life, const struct event *ev)
{
	life->last_active = ev->time;
	if (ev->sched_switch.prev_state == WL_STATE_DEAD)
		life->end = ev->time;
	else if (ev->sched_switch.prev_state == WL_STATE_RUNNABLE)
		life->preemptions += !(ev->flags & EVENT_CONTEXT);
	else
		life->sleeps += !(ev->flags & EVENT_CONTEXT);
}

static void on_switch(void *context, const struct event *ev)
{
	struct states *states = context;
	struct sched_host *host = host_of(states, ev);
	struct sched_cpu *cpu = sched_cpu(host, ev->cpu);
	u64 now = time_of(states, ev);
	struct sched_thread *t;

	host->scheduled = true;
	if (!cpu)
		return;
	t = sched_still_running(cpu, ev->thread, now);
	if (!t && (cpu->holder != ev->thread || cpu->traced || thread_is_traced(ev->thread)))
		t = check_running(states, ev);
	if (t) {
		sched_switch_out(host, t, ev->sched_switch.prev_state, now);
		count_switch_out(&tracked_of(t)->life, ev);
	}
	t = track(states, ev->peer, ev);
	if (t)
		sched_switch_in(host, t, ev->cpu, now);
	sched_occupy(host, cpu, ev->peer, t, now);
	discount_before_window(states, ev);
}

/* By states->wakeup. Returns the event's peer, if that is traced. */
static inline struct sched_thread *wake(struct states *states, const struct event *ev)
{
	struct sched_thread *t = track(states, ev->peer, ev);

	if (t && sched_wake(host_of(states, ev), t, time_of(states, ev)))
		tracked_of(t)->early = states->wakeup;
	return t;
}

static void on_definition(void *context, const struct event *ev)
{
	struct states *states = context;
	struct sched_host *host = host_of(states, ev);
	u64 now = trace_true_time(states->trace, ev);

	if (ev->type == WL_EV_LOST && sched_loss_is_gap(ev->lost.cause))
		sched_add_gap(host, ev->cpu,
			      (struct gap){ now, trace_true_end_of_loss(states->trace, ev) });
	if (ev->type == WL_EV_PROPERTY)
		sched_take_property(host, ev);
	if (ev->type == WL_EV_THREAD_STATE && sched_believes(host, &ev->thread_state))
		sched_take_state(host, ev->thread, track(states, ev->thread, ev), &ev->thread_state,
				 now);
}

static __attribute__((noinline)) void seen_alive(struct states *states, const struct event *ev)
{
	struct sched_thread *t = track(states, ev->thread, ev);

	if (!t || t->phase > PHASE_UNKNOWN)
		return;
	sched_seen_alive(host_of(states, ev), t);
	tracked_of(t)->life.last_active = ev->time;
	if (host_of(states, ev)->scheduled)
		check_running(states, ev);
}

static void on_user_event(void *states, const struct event *ev)
{
	struct tracked *t = find(states, ev->thread);

	if (unlikely(!t || t->sched.phase <= PHASE_UNKNOWN))
		seen_alive(states, ev);
	else
		sched_user_event(&t->sched, ev->cpu, ev->time);
}

static void on_sleep_stack(void *context, const struct event *ev)
{
	struct states *states = context;
	const struct stack *stack =
		catalog_stack(states->trace->catalog, ev->host, ev->sleep_stack.stack);
	struct sched_thread *t;

	on_user_event(states, ev);
	t = track(states, ev->thread, ev);
	if (t)
		tracked_of(t)->stack = stack ? stack->index : NO_INDEX;
}

static __attribute__((noinline)) void on_surprise(struct states *states, const struct event *ev)
{
	struct sched_thread *t = NULL;

	if (!host_of(states, ev)->scheduled)
		on_user_event(states, ev);
	else if (ev->tid != WL_TID_OTHER)
		t = check_running(states, ev);
	if (t && event_schemas[ev->type].group == WL_GROUP_SYSCALL)
		sched_syscall(t);
}

static void on_kernel_event(void *states, const struct event *ev)
{
	if (!still_running(states, ev))
		on_surprise(states, ev);
}

static void on_syscall(void *states, const struct event *ev)
{
	struct sched_thread *t = still_running(states, ev);

	if (likely(t))
		sched_syscall(t);
	else
		on_surprise(states, ev);
}

static void on_waking(void *context, const struct event *ev)
{
	struct states *states = context;
	struct sched_host *host = host_of(states, ev);
	const struct sched_cpu *cpu;
	struct sched_thread *t;

	host->scheduled = true;
	on_kernel_event(states, ev);
	cpu = sched_cpu(host, ev->cpu);
	states->wakeup = wakeup_of(states->trace->catalog, ev, cpu && cpu->receiver == ev->thread);
	t = wake(states, ev);
	if (t)
		sched_join_queue(host, t, ev->sched_waking.target_cpu, time_of(states, ev));
}

static void on_fork(void *context, const struct event *ev)
{
	struct states *states = context;

	on_kernel_event(states, ev);
	states->wakeup = (struct wakeup){
		.time = ev->time,
		.state = STATE_BLOCKED,
		.flags = INTERVAL_WOKEN | INTERVAL_FORKED,
		.waker = ev->thread->index,
	};
	if (host_of(states, ev)->scheduled)
		wake(states, ev);
}

static void on_migration(void *states, const struct event *ev)
{
	struct tracked *t;

	on_kernel_event(states, ev);
	t = find(states, ev->peer);
	if (t)
		sched_join_queue(host_of(states, ev), &t->sched, ev->sched_migrate_task.dest_cpu,
				 time_of(states, ev));
}

static void on_packet(void *states, const struct event *ev)
{
	struct sched_cpu *cpu;

	on_kernel_event(states, ev);
	cpu = sched_cpu(host_of(states, ev), ev->cpu);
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

	/* A wait's stack does not show that its thread runs. */
	if (group == WL_GROUP_META || type == WL_EV_WAIT_STACK)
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

		if (!t || t->sched.phase == PHASE_GONE)
			continue;
		if (t->sched.phase == PHASE_ON_CPU || t->sched.phase == PHASE_QUEUED)
			t->life.last_active = MAX(end, t->start);
		sched_finish(&states->hosts[t->thread->host].sched, &t->sched, end);
		t->life.end = t->start;
	}
	for (int index = 0; index < MAX_HOSTS; index++) {
		struct sched_host *host = &states->hosts[index].sched;

		for (u32 cpu = 0; cpu < host->nr_cpus; cpu++)
			sched_occupy(host, &host->cpus[cpu], NULL, NULL, end);
	}
}

u64 states_missed_switches(const struct states *states)
{
	u64 missed = 0;

	for (const struct host *host = states->hosts; host < states->hosts + MAX_HOSTS; host++)
		missed += host->sched.missed_switches - host->missed_before_window;
	return missed;
}

enum state states_current(const struct states *states, const struct thread *thread)
{
	const struct tracked *t = find(states, thread);

	if (!t || sched_known_until(&states->hosts[thread->host].sched, &t->sched, UINT64_MAX) !=
			  UINT64_MAX)
		return STATE_UNKNOWN;
	return state_of(&t->sched, t->sched.phase);
}

u64 states_since(const struct states *states, const struct thread *thread)
{
	const struct tracked *t = find(states, thread);

	return t ? t->start : UINT64_MAX;
}

void states_times(const struct states *states, const struct thread *thread, u64 now,
		  struct times *times)
{
	const struct tracked *t = find(states, thread);
	u64 known;

	if (!t) {
		*times = (struct times){};
		return;
	}
	*times = t->times;
	if (t->sched.phase == PHASE_GONE || now <= t->start)
		return;
	known = MAX(t->start,
		    sched_known_until(&states->hosts[thread->host].sched, &t->sched, now));
	times->ns[state_of(&t->sched, t->sched.phase)] += known - t->start;
	times->ns[STATE_UNKNOWN] += now - known;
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

struct life *states_add_life(struct states *states, const struct thread *actor, u64 start)
{
	struct tracked *t = g_new0(struct tracked, 1);

	t->sched.phase = PHASE_GONE;
	t->thread = actor;
	t->life = (struct life){ start, start, start, start };
	slots_set(&states->threads, actor->index, t);
	return &t->life;
}
