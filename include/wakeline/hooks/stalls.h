/* SPDX-License-Identifier: GPL-2.0-only */
/* Where switches and timers, which are hooked anyway, look for the reasons behind a stall. */
#ifndef WAKELINE_HOOKS_STALLS_H
#define WAKELINE_HOOKS_STALLS_H

#include <wakeline/hooks/faults.h>
#include <wakeline/hooks/memory.h>
#include <wakeline/hooks/throttle.h>

/* A virtual CPU loses a few microseconds at every exit to its host. */
#define MIN_STEAL_NS 100000

/* Before the switch-out of the current task, whose sleep cannot be interrupted. */
slow_way int explain_sleep(struct session *s, u32 is_io_wait)
{
	u64 ids = current_ids(s);

	if (is_chosen(s, ids) && !note_sleep_in_fault(s, ids_tid(ids), is_io_wait) &&
	    in_memory_stall(get_current()))
		write_memory_stall(s, is_io_wait ? WL_STALL_THRASHING : WL_STALL_PENALTY);
	return 0;
}

/* After any timer, such as the scheduler's tick, which brings the stolen time up to date. */
slow_way int sample_stalls(struct session *s, u32 tid)
{
	struct last_timer *last = &session(s, stalls).timers[smp_processor_id() & (CPU_SLOTS - 1)];
	u64 now = monotonic_ns(), stolen = stolen_time(s), span = now - last->time;
	u64 more = stolen - last->stolen;

	announce(s, get_current(), current_ids(s), true);
	/* Otherwise it may have been taken from whoever ran before. */
	if (last->tid == tid && more >= MIN_STEAL_NS)
		ring_write(s, CPU_STEAL, cpu_steal, tid, more, span > more ? span : more);
	last->time = now;
	last->stolen = stolen;
	last->tid = tid;
	return sample_fault(s, tid, now, span);
}

static __always_inline void note_timer(struct session *s)
{
	u64 ids = current_ids(s);

	if (ids && is_chosen(s, ids) && group_is_on(s, SCHED))
		sample_stalls(s, ids_tid(ids));
}

#endif
