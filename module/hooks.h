/* SPDX-License-Identifier: GPL-2.0-only */
/* Which function runs at which tracepoint, and for which event groups. */
#ifndef MODULE_HOOKS_H
#define MODULE_HOOKS_H

#include "session.h"

struct hook {
	const char *name;
	void *probe; /* runs with preemption off, and gets the session as its data */
	u32 groups; /* attached while any of these is recorded; 0 for always */
};

/*
 * Most tracepoints are not exported, so they are found by name, and that loses their type. The
 * sizeof has the compiler check the probe against the kernel's header without referring to one.
 */
#define HOOK(tracepoint, function, when)                                                   \
	{                                                                                  \
		.name = #tracepoint, .probe = function,                                    \
		.groups = (when) + 0 * sizeof(register_trace_##tracepoint(function, NULL)) \
	}

/* A group's hook that also tells the sched group why wake-ups happen. */
#define WITH_SCHED(group) (WL_GROUP_BIT(group) | WL_GROUP_BIT(SCHED))

/* Each ends with an empty entry. */
extern const struct hook task_hooks[], sched_hooks[], irq_hooks[], block_hooks[], net_hooks[],
	syscall_hooks[];

int hooks_find(void);
/* On failure the groups stay as they were. */
int hooks_set_groups(struct session *s, u32 groups);
void hooks_detach_all(struct session *s);

#endif
