/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From allocator calls, in time order, to heap events: the same for the preloaded
 * library and for uprobes. ev has the thread that made the call. A function that
 * returns true has made it the event to write.
 */
#ifndef CAPTURE_HEAP_LOG_H
#define CAPTURE_HEAP_LOG_H

#include <wakeline/heap.h>

#include "capture/capture.h"

struct heap_log;

/* With sample_bytes, a block is given with the probability of its size over that. */
struct heap_log *heap_log_create(struct capture *capture, u64 sample_bytes);
void heap_log_destroy(struct heap_log *log);
u64 heap_log_sample_bytes(const struct heap_log *log);
u64 heap_log_allocations(const struct heap_log *log);
/* After an exec or an exit. */
void heap_log_forget(struct heap_log *log, u32 pid);

bool heap_log_alloc(struct heap_log *log, u32 pid, struct event *ev, u64 address, u64 bytes,
		    u32 stack);
bool heap_log_free(struct heap_log *log, u32 pid, struct event *ev, u64 address);

/* Whether a realloc frees its block is known only after another thread may have got it. */
void heap_log_begin_realloc(struct heap_log *log, u32 pid, const struct event *ev, u64 address);
bool heap_log_end_realloc(struct heap_log *log, struct event *ev, bool freed);

/* These make ev the event, with the size in whole pages where the kernel rounds it. */
void heap_log_map(struct heap_log *log, struct event *ev, struct wl_heap_map map);
void heap_log_unmap(struct event *ev, struct wl_heap_unmap unmap);
/* Returns where the process's break was before; 0 if that is not known. */
u64 heap_log_move_break(struct heap_log *log, u32 pid, u64 address);

#endif
