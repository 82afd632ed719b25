/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps uprobes on the allocators of the watched processes and their children. */
#ifndef CAPTURE_HEAP_PROBES_H
#define CAPTURE_HEAP_PROBES_H

#include "capture/heap/allocator.h"
#include "capture/heap/log.h"

struct heap_probes;

bool process_has_allocator(struct capture *capture, u32 pid);

/* Unless all chosen processes are to be watched, each gets probes of its own. */
struct heap_probes *heap_probes_create(struct capture *capture, struct heap_log *log,
				       bool watches_all);
void heap_probes_destroy(struct heap_probes *probes);

int heap_probes_watch(struct heap_probes *probes, u32 pid);
/* Before it executes this program. */
int heap_probes_watch_command(struct heap_probes *probes, struct image *program);
/* Only the allocator in the program's own file: the preloaded library sees to the rest. */
int heap_probes_watch_program(struct heap_probes *probes, u32 pid, struct image *program);
/* Places the probes for that beforehand, for whichever chosen process executes the file. */
int heap_probes_expect_program(struct heap_probes *probes, struct image *program);
bool heap_probes_are_in(const struct heap_probes *probes, const struct image *image, u32 pid);
bool heap_probes_watches(const struct heap_probes *probes, u32 pid);
void heap_probes_forget(struct heap_probes *probes, u32 pid);
void heap_probes_forget_all(struct heap_probes *probes);

/* See heap_hits_unfinished(). */
u64 heap_probes_unfinished(const struct heap_probes *probes);

/* Takes forks, exits and losses. */
int heap_probes_event(struct heap_probes *probes, const struct event *ev);

#endif
