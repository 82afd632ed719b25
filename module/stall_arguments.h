/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints on cgroups and memory, and the hooks whose arguments differ between kernels. */
#ifndef MODULE_STALL_ARGUMENTS_H
#define MODULE_STALL_ARGUMENTS_H

#include <wakeline/hooks/memory.h>

#include <trace/events/compaction.h>
#include <trace/events/oom.h>
#include <trace/events/vmscan.h>
#include <trace/events/writeback.h>
#ifndef WL_WITHOUT_CGROUPS
#include <trace/events/cgroup.h>
#endif
#ifndef WL_WITHOUT_PAGE_FAULTS
#include <asm/trace/exceptions.h>
#endif

static void on_dirty_pages(void *s, struct bdi_writeback *writeback, unsigned long threshold,
			   unsigned long background_threshold, unsigned long dirty,
			   unsigned long device_threshold, unsigned long device_dirty,
			   unsigned long rate_limit, unsigned long task_rate_limit,
			   unsigned long dirtied, unsigned long period, long pause,
			   unsigned long start_time)
{
	note_dirty_pause(s, writeback, pause);
}

/* Linux 6.9 passes the task, and stable releases took that over. */
#ifdef WL_VICTIM_IS_TASK
static void on_oom_victim(void *s, struct task_struct *victim, uid_t uid)
{
	note_oom_victim(s, victim);
}
#else
static void on_oom_victim(void *s, int id)
{
	note_oom_victim_id(s, id);
}
#endif

#endif
