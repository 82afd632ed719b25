/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps the placements up to date as processes and files come and go. Changing
 * breakpoints is slow, so a thread of its own does that. For the thread that drains.
 */
#ifndef CAPTURE_UPROBES_PLACER_H
#define CAPTURE_UPROBES_PLACER_H

#include "capture/feature.h"
#include "capture/uprobes/placement.h"

struct placer;

/* A process ran a copy of a site's code, where nothing is recorded. */
struct escaped_site {
	u32 pid;
	u32 id;
};

struct placer *placer_create(struct capture *capture, bool may_ptrace);
void placer_destroy(struct placer *placer);

/*
 * config must stay. launching is a chosen process that is held at its exec of the
 * file, or 0. *result is set on failure too, and belongs to the placer.
 */
int placer_add(struct placer *placer, const struct uprobe_set_config *config, u32 first_id,
	       u32 launching, struct placement **result);
/* These two work in the background. */
void placer_remove(struct placer *placer, struct placement *placement, const u32 *sites, u32 count);
void placer_detach(struct placer *placer, struct placement *placement);

void placer_process(struct placer *placer, u32 pid, enum process_change change);
/* A process that is held at an exec, after which it is chosen. */
void placer_admit(struct placer *placer, u32 pid);
void placer_tick(struct placer *placer, u64 now);
/* Those since the last call, as struct escaped_site; NULL if there are none. */
GArray *placer_take_escaped(struct placer *placer);
/* Notes what was missed. */
void placer_finish(struct placer *placer);
/* Starts to take all breakpoints out. */
void placer_take_out(struct placer *placer);

#endif
