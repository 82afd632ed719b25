/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The threads that io_uring adds to a process. Only their names tell them: iou-sqp-N polls
 * thread N's ring for submissions (SQPOLL), and iou-wrk-N does operations that block.
 */
#ifndef ANALYSIS_IO_URING_KERNEL_THREADS_H
#define ANALYSIS_IO_URING_KERNEL_THREADS_H

#include "trace/catalog.h"

#define URING_THREAD_PREFIX_LENGTH (sizeof("iou-sqp-") - 1)

static inline bool is_uring_poller(const struct thread *thread)
{
	return *thread->comm == 'i' && g_str_has_prefix(thread->comm, "iou-sqp-");
}

static inline bool is_uring_worker(const struct thread *thread)
{
	return *thread->comm == 'i' && g_str_has_prefix(thread->comm, "iou-wrk-");
}

static inline bool is_uring_thread(const struct thread *thread)
{
	return is_uring_poller(thread) || is_uring_worker(thread);
}

#endif
