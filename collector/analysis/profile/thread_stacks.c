// SPDX-License-Identifier: GPL-2.0-only
/*
 * A profile of threads. A thread's clocks are read each time that it enters or leaves a syscall,
 * or gets a CPU, and the time since goes to that syscall:
 *
 *	thread   ====*=====|= read ..........=|===*==
 *	entries    sampled   read, and its sleep under    sampled
 *	                     the stack taken for that
 *
 * A long sleep's stack may come after the sleep, so its time is held back until the next one.
 */
#include "analysis/profile/profile_private.h"

/* Where a thread is, and its clocks when that last changed. */
struct position {
	struct times clocks;
	const char *syscall;
	const struct full_stack *sleep_stack; /* from --stacks, until it has a CPU again */
	struct profile_entry last_sleep;
	bool has_slept;
};

static struct position *position_of(struct profile *profile, const struct thread *thread)
{
	if (thread->index >= profile->threads->len)
		g_array_set_size(profile->threads, thread->index + 1);
	return &g_array_index(profile->threads, struct position, thread->index);
}

static struct profile_entry *entry_for(struct profile *profile, const struct profile_entry *key)
{
	return profile_entry_for(&profile->entries[FRAMES_THREADS], key);
}

static bool is_wanted(const struct profile *profile, const struct thread *thread)
{
	return thread_is_traced(thread) && thread_filter_wants(&profile->filter, thread);
}

static void charge_last_sleep(struct profile *profile, struct position *at)
{
	if (at->has_slept)
		call_times_add(&entry_for(profile, &at->last_sleep)->times, &at->last_sleep.times);
	at->last_sleep = (struct profile_entry){};
	at->has_slept = false;
}

static void charge_position(struct profile *profile, const struct thread *thread, u64 time)
{
	struct position *at = position_of(profile, thread);
	struct times now;

	if (!is_wanted(profile, thread))
		return;
	states_times(profile->timeline->states, thread, time, &now);
	for (int state = 0; state < NR_STATES; state++) {
		/* A kernel thread's sleeps are waits for work, and would dwarf all else. */
		bool idle = thread->flags & WL_TASK_KERNEL && state > STATE_RUNNABLE &&
			    state != STATE_DISK;
		struct profile_entry *entry = &at->last_sleep;

		if (now.ns[state] <= at->clocks.ns[state] || idle)
			continue;
		if (state_is_sleep(state)) {
			at->has_slept = true;
			entry->thread = thread;
			entry->syscall = at->syscall;
			entry->stack = entry->stack ?: at->sleep_stack;
		} else {
			entry = entry_for(profile, &(struct profile_entry){
							   thread, .syscall = at->syscall,
							   .stack = state == STATE_RUNNING ?
									    NULL :
									    at->sleep_stack });
		}
		entry->times.ns[call_part_of(state)] += now.ns[state] - at->clocks.ns[state];
	}
	at->clocks = now;
}

static bool wants_threads(const struct profile *profile)
{
	return profile->frames == FRAMES_THREADS || !profile->entries[FRAMES_CALLS].all->len;
}

static void on_sample(struct profile *profile, const struct event *ev)
{
	const struct full_stack *stack = samples_stack_of(profile->samples, ev);
	struct profile_entry *entry;

	if (!stack || ev->flags & EVENT_CONTEXT || !is_wanted(profile, ev->thread))
		return;
	entry = entry_for(profile, &(struct profile_entry){
					   ev->thread, .stack = stack,
					   .syscall = position_of(profile, ev->thread)->syscall });
	entry->samples++;
	entry->sampled_ns += sample_period_ns(ev);
}

static void on_switch(struct profile *profile, const struct event *ev)
{
	if (ev->sched_switch.prev_state != WL_STATE_RUNNABLE)
		charge_last_sleep(profile, position_of(profile, ev->thread));
	charge_position(profile, ev->peer, ev->time);
	position_of(profile, ev->peer)->sleep_stack = NULL;
}

static void on_event(void *context, const struct event *ev)
{
	struct profile *profile = context;
	struct catalog *catalog = profile->timeline->catalog;

	if (!wants_threads(profile))
		return;
	switch (ev->type) {
	case WL_EV_SYS_ENTER:
		charge_position(profile, ev->thread, ev->time);
		position_of(profile, ev->thread)->syscall =
			catalog_name(catalog, ev->host, WL_EV_SYSCALL_NAME, ev->sys_enter.id);
		break;
	case WL_EV_SYS_EXIT:
		charge_position(profile, ev->thread, ev->time);
		position_of(profile, ev->thread)->syscall = NULL;
		break;
	case WL_EV_SLEEP_STACK:
		position_of(profile, ev->thread)->sleep_stack =
			samples_join(profile->samples,
				     catalog_stack(catalog, ev->host, ev->sleep_stack.stack), NULL);
		break;
	case WL_EV_WAIT_STACK:
		position_of(profile, ev->thread)->last_sleep.stack =
			samples_stack_of(profile->samples, ev);
		break;
	case WL_EV_CPU_SAMPLE:
		on_sample(profile, ev);
		break;
	case WL_EV_SCHED_SWITCH:
		on_switch(profile, ev);
		break;
	default:
		break;
	}
}

static void on_finish(void *context, u64 end)
{
	struct profile *profile = context;
	const struct timeline *timeline = profile->timeline;

	for (u32 i = 0; i < timeline->catalog->threads->len && wants_threads(profile); i++) {
		charge_position(profile, timeline_thread(timeline, i), end);
		charge_last_sleep(profile, position_of(profile, timeline_thread(timeline, i)));
	}
	apportion_cpu_time(profile->entries[FRAMES_THREADS].all, profile->per_thread,
			   timeline->trace->events[WL_EV_SCHED_SWITCH]);
}

void profile_watch_threads(struct profile *profile)
{
	profile->threads = g_array_new(FALSE, TRUE, sizeof(struct position));
	profile->samples = samples_create(profile->timeline, false);
	timeline_listen(profile->timeline,
			&(struct timeline_listener){
				.groups = WL_GROUP_BIT(SCHED) | WL_GROUP_BIT(SYSCALL) |
					  WL_GROUP_BIT(STACK),
				.event = on_event,
				.finish = on_finish,
				.context = profile,
			});
}
