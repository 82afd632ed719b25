// SPDX-License-Identifier: GPL-2.0-only
#include "capture/runtimes/programs.h"

#include "capture/procfs.h"

u64 program_key(u32 pid)
{
	u64 stack = procfs_stat_number(pid, STAT_STACK_START);

	return stack ? WL_PROGRAM_KEY(stack, procfs_stat_number(pid, STAT_CODE_START)) : 0;
}

static bool holds(const struct program_slot *slot, const struct wl_program *program)
{
	return slot->key == program->key && slot->runtime == program->runtime;
}

static struct program_slot *slot_for(struct program_table *table, const struct wl_program *program)
{
	struct program_slot *oldest = NULL;

	for (u32 way = 0; way < WL_PROGRAM_WAYS; way++) {
		struct program_slot *slot = &table->slots[WL_PROGRAM_SLOT(program->key, way)];

		if (holds(slot, program))
			return slot;
		if (!oldest || slot->last_use < oldest->last_use)
			oldest = slot;
	}
	return oldest;
}

void programs_put(struct program_table *table, struct backend *backend,
		  const struct wl_program *program)
{
	struct program_slot *slot = slot_for(table, program);

	*slot = (struct program_slot){ program->key, program->runtime, ++table->uses };
	backend->ops->set_program(backend,
				  &(struct wl_program_request){ slot - table->slots, *program });
}

void programs_keep(struct program_table *table, struct backend *backend,
		   const struct wl_program *program)
{
	struct program_slot *slot = slot_for(table, program);

	if (holds(slot, program))
		slot->last_use = ++table->uses;
	else
		programs_put(table, backend, program);
}
