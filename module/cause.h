/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Why the CPU is doing what it does, so that a wake-up can carry its cause. Each context has its
 * own slot: no cause can leak into another context, and nothing can interrupt a slot's update.
 */
#ifndef MODULE_CAUSE_H
#define MODULE_CAUSE_H

#include "task.h"

static __always_inline enum context current_context(void)
{
	return interrupt_context_level();
}

static __always_inline struct cause *cause_in(struct session *s, enum context context)
{
	return &this_cpu_ptr(s->cpus)->causes[context];
}

static __always_inline void set_cause(struct session *s, enum context context, enum wl_cause kind,
				      u32 detail)
{
	*cause_in(s, context) = (struct cause){ kind, detail };
}

static __always_inline void clear_cause(struct session *s, enum context context)
{
	set_cause(s, context, WL_CAUSE_TASK, 0);
}

/* Whether the running code is a program's own doing, rather than work for a device. */
static __always_inline bool in_program(void)
{
	return in_task() && !(current->flags & PF_KTHREAD);
}

static __always_inline void note_device_cause(struct session *s, enum wl_cause kind, u32 detail,
					      u64 sent_at)
{
	if (!in_program())
		*cause_in(s, current_context()) = (struct cause){ kind, detail, sent_at };
}

#endif
