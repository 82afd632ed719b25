// SPDX-License-Identifier: GPL-2.0-only
#include "capture/samples/sleepers.h"

#include <stdlib.h>

#include "capture/procfs.h"

void sleeper_read_stack(struct taken_stacks *taken, u8 *room)
{
	u64 sp = taken->registers[WL_REG_SP];
	size_t size = taken->stack_end ? MIN(taken->stack_end - sp, WL_MAX_OWN_STACK) :
					 WL_MAX_OTHER_STACK;

	taken->copies[0] =
		(struct stack_copy){ room, sp, process_read_memory(taken->tid, sp, room, size) };
}

bool sleeper_has_not_woken(u32 tid, u64 sleeps)
{
	g_autofree char *status = procfs_read(NULL, "/proc/%u/status", tid);
	const char *count = procfs_status_field(status, "voluntary_ctxt_switches");

	return count && *(procfs_status_field(status, "State") ?: "") != 'R' &&
	       strtoull(count, NULL, 10) == sleeps;
}
