/* SPDX-License-Identifier: GPL-2.0-only */
/* What a thread waited for through io_uring, where its wake-up says something else. */
#ifndef ANALYSIS_IO_URING_WAKEUPS_H
#define ANALYSIS_IO_URING_WAKEUPS_H

#include "analysis/timeline.h"

struct uring_wakeups;

/* Before the timeline is loaded. */
struct uring_wakeups *uring_wakeups_create(struct timeline *timeline);
void uring_wakeups_destroy(struct uring_wakeups *wakeups);

/* STATE_TIMER, STATE_DISK or STATE_NETWORK; 0 if the wake-up stands as it is. */
enum state uring_cause_of_sleep(const struct uring_wakeups *wakeups, const struct thread *thread,
				const struct interval *sleep);
/* Whether an operation completed in this span that was neither on a socket nor a time-out. */
bool uring_had_result(const struct uring_wakeups *wakeups, const struct process *process, u64 from,
		      u64 to);

#endif
