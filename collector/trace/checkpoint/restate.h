/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a checkpoint that says what the threads, processes and CPUs are in the middle of. */
#ifndef TRACE_CHECKPOINT_RESTATE_H
#define TRACE_CHECKPOINT_RESTATE_H

#include "trace/checkpoint/tasks.h"

/* hosts has MAX_HOSTS members. */
void restate_activity(struct live_tasks *tasks, const struct sched_host *hosts);

#endif
