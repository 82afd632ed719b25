/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of goroutines/ share. */
#ifndef ANALYSIS_GOROUTINES_GOROUTINES_PRIVATE_H
#define ANALYSIS_GOROUTINES_GOROUTINES_PRIVATE_H

#include "analysis/goroutines/goroutines.h"

enum goroutine_phase {
	GOROUTINE_PARKED,
	GOROUTINE_READY,
	GOROUTINE_CARRIED,
	GOROUTINE_ENDED,
	GOROUTINE_LOST, /* events are missing */
};

struct goroutine {
	struct thread *thread;
	struct go_process *process;
	struct life *life;
	struct series *stints;
	struct carrier *carrier; /* while it is carried */
	u64 since; /* its intervals reach up to here */
	u8 phase; /* enum goroutine_phase */
	u8 why; /* while it is parked, or ready */
	const struct stack *stack; /* of its last park; may be NULL */

	/* Its syscall would have blocked, and is kept open in case it is made again. */
	bool is_retrying;
	s32 retry_error;
	u64 retry_at; /* when that ended, or else the park that followed it */
};

/* A real thread that has run goroutines. */
struct carrier {
	const struct thread *thread;
	struct goroutine *goroutine; /* may be NULL */
	u64 since;
	struct series *stints;
};

struct go_process {
	const struct thread *leader; /* NULL unless it has run a Go program */
	u64 executed_at; /* 0 if that was before the trace */
	u64 go_since;
	u64 go_until;
	u64 followed_since; /* UINT64_MAX while it is not */
	GHashTable *by_number;
	struct goroutine *main; /* NULL unless its start was seen */
	struct goroutine *exiting;
	u64 exiting_since;
	u64 end;
};

struct goroutines {
	struct timeline *timeline;
	struct goroutine_observer observer;
	struct slots processes;
	struct slots by_thread; /* struct goroutine, by its own index */
	struct slots carriers; /* by thread */
	GPtrArray *all_carriers;
	u64 gap_end[MAX_HOSTS]; /* of the latest loss */
	struct event recast;
};

static inline struct goroutine *carried_by(const struct goroutines *goroutines,
					   const struct thread *thread)
{
	const struct carrier *carrier = slots_get(&goroutines->carriers, thread->index);

	return carrier ? carrier->goroutine : NULL;
}

/* syscalls.c: the goroutine has gone on to something else than the syscall that would have blocked. */
void give_up_retry(struct goroutines *goroutines, struct goroutine *goroutine);

#endif
