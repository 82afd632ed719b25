/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints on memory whose arguments differ between kernels. */
#ifndef BPF_STALL_ARGUMENTS_H
#define BPF_STALL_ARGUMENTS_H

#include <wakeline/hooks/memory.h>

/* Linux 6.15 gathered five of its twelve arguments in a struct. The pause is the last but one. */
static __always_inline void on_dirty_pages(struct session *s, u64 *words)
{
	long pause = words[6];

	/* The verifier refuses a computed offset into the arguments. */
	barrier_var(pause);
	if (settings.layout.dirty_arguments == 12)
		pause = words[10];
	note_dirty_pause(s, (void *)words[0], pause);
}

static __always_inline void on_oom_victim(struct session *s, u64 *words)
{
	u64 victim = address_of((void *)words[0]);

	if (settings.layout.victim_arguments == 1)
		note_oom_victim_id(s, victim);
	else
		note_oom_victim(s, (void *)victim);
}

#endif
