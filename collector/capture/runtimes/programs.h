/* SPDX-License-Identifier: GPL-2.0-only */
/* The back end's table of the programs whose runtime it reads: see <wakeline/runtimes.h>. */
#ifndef CAPTURE_RUNTIMES_PROGRAMS_H
#define CAPTURE_RUNTIMES_PROGRAMS_H

#include <wakeline/runtimes.h>

#include "capture/backends/backend.h"

/* It starts zeroed. */
struct program_table {
	struct program_slot {
		u64 key;
		u64 runtime;
		u64 last_use;
	} slots[WL_PROGRAM_SLOTS];
	u64 uses;
};

/* The key of what the process runs now; 0 if it is gone. */
u64 program_key(u32 pid);

/* In a full set, it replaces the program that was wanted least recently. */
void programs_put(struct program_table *table, struct backend *backend,
		  const struct wl_program *program);
/* Says that it is still wanted, and puts it back if it has been replaced. */
void programs_keep(struct program_table *table, struct backend *backend,
		   const struct wl_program *program);

#endif
