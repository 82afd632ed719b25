/* SPDX-License-Identifier: GPL-2.0-only */
/* What a thread was doing at an instant. */
#ifndef ANALYSIS_REPLAY_MOMENT_H
#define ANALYSIS_REPLAY_MOMENT_H

#include "analysis/calls/call_store.h"
#include "analysis/samples/samples.h"

#define MOMENT_KEEP (KEEP_STATES | KEEP_CPUS | KEEP_SYSCALLS)

struct moment {
	const struct thread *thread;
	const char *comm; /* its name at that time */
	u64 time;
	struct interval interval; /* the whole of the state that it was in */
	bool in_syscall;
	struct syscall_span syscall;
	const struct call_node *call; /* the innermost; NULL if none */
	const struct stack *sleep_stack; /* NULL unless it sleeps and stacks were recorded */
	/* If it sleeps, the one taken for a long sleep; if it runs, the nearest sample's. Or NULL. */
	const struct full_stack *taken;
	u64 sampled_at;
	const struct thread *waker; /* who ended the sleep; may be NULL */
	const struct thread *cpu_holder; /* while runnable: who had its CPU; may be NULL */
};

struct moments;

/* Before the timeline, which keeps MOMENT_KEEP, is loaded. Both must outlive the result. */
struct moments *moments_create(struct timeline *timeline, struct call_store *calls);
void moments_destroy(struct moments *moments);

/* False if the thread was not alive then, or is not traced. */
bool moments_get(const struct moments *moments, const struct thread *thread, u64 time,
		 struct moment *moment);

/* Threads are renamed by exec, among others; the catalog has only the last name. */
const char *moments_comm(const struct moments *moments, const struct thread *thread, u64 time);

/* Whether moment_frames() are those of taken: that is so unless something more exact is known. */
static inline bool moment_shows_taken(const struct moment *moment)
{
	return moment->taken && !moment->call &&
	       (!moment->sleep_stack || stack_outdoes_native(moment->taken));
}

/* The symbols of its user stack, innermost first. Free the array. */
GPtrArray *moment_frames(const struct moment *moment);

#endif
