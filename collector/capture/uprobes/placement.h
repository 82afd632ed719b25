/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps breakpoints in the chosen processes, and out of all others. A placement
 * is the breakpoints of some sites of one file.
 */
#ifndef CAPTURE_UPROBES_PLACEMENT_H
#define CAPTURE_UPROBES_PLACEMENT_H

#include "capture/feature.h"
#include "capture/uprobes/chosen.h"
#include "capture/uprobes/gate.h"
#include "capture/uprobes/ptracer.h"
#include "capture/uprobes/uprobes.h"

#define LOCKED(mutex) g_autoptr(GMutexLocker) locker = g_mutex_locker_new(mutex)

struct placement;
struct placements;

struct placements_config {
	struct capture *capture;
	struct chosen *chosen;
	bool may_ptrace;
	/* For the gate and the ptracer, which start when needed. Both get the client's context. */
	gate_fn file_opened;
	struct ptracer_client client;
};

/* A chosen process that may lack probes. */
struct arrival {
	u32 pid;
	bool is_fork;
	u64 since; /* from when on it has been running; 0 if it is held */
};

/* For the thread that drains. None of these changes a breakpoint. */

struct placements *placements_create(const struct placements_config *config);
void placements_destroy(struct placements *all);
struct placement *placements_add(struct placements *all, const struct uprobe_set_config *config,
				 u32 first_id, u32 launching, bool may_be_copied);
/* These three take effect at placement_update(). The last returns those that it detached. */
void placement_remove(struct placement *placement, const u32 *sites, u32 count);
void placement_detach(struct placement *placement);
GPtrArray *placements_detach_written(struct placements *all);
void placements_note_gaps(struct placements *all, u64 ended_at);

/* For any thread. */

/* 0 until the breakpoints are in. */
u64 placement_live_since(const struct placement *placement);
/* Whether a process that opens the file must wait for placements_admit() or _narrow(). */
bool placements_must_hold(struct placements *all, const struct stat *file, bool by_chosen);
bool placements_await_processes(const struct placements *all);
/* NULL until they have started. */
struct gate *placements_gate(const struct placements *all);
struct ptracer *placements_ptracer(const struct placements *all);

/* These change breakpoints, which is slow. One thread at a time. */

int placement_attach(struct placement *placement);
void placement_update(struct placement *placement);
/* file is the one that the process is opening, or NULL. */
void placements_admit(struct placements *all, const struct arrival *arrival,
		      const struct stat *file);
/* Once the recording has ended: only counts it, if it would have needed probes. */
void placements_count_missed(struct placements *all, const struct arrival *arrival);
/* This file is about to get a user that is not chosen; for NULL, any may have got one. */
void placements_narrow(struct placements *all, const struct stat *file);
void placements_take_out(struct placements *all);

#endif
