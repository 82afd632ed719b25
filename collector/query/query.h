/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A question about a trace, and the analyses that answer it. The verbs, the exports
 * and the viewer all come through here, which is why they agree:
 *
 *	query = query_create(trace, &scope, &(struct query_needs){ NEED_PATHS });
 *	err = query_load(query);
 *	found = subject_of_thread(query, &subject);
 *	err = explanation_create(query, &subject, EXPLAIN_SUMMARY, lines, &explanation);
 */
#ifndef QUERY_QUERY_H
#define QUERY_QUERY_H

#include "analysis/calls/call_stats.h"
#include "analysis/profile/profile.h"
#include "analysis/heap/heap.h"
#include "analysis/io/disk_stats.h"
#include "analysis/io/transfer_stats.h"
#include "analysis/path/path.h"
#include "analysis/prediction/prediction.h"
#include "analysis/replay/moment.h"
#include "analysis/replay/steps.h"
#include "analysis/requests/request_list.h"
#include "analysis/sched/cpu_stats.h"
#include "analysis/syscalls/syscall_stats.h"

/* Which threads the question is about. The trace's own window says which time. */
struct query_scope {
	struct thread_filter filter;
	bool names_processes; /* and no threads, so each process's main thread stands for it */
	/* Opens the same input again, for a path to look beyond the window. */
	int (*reopen)(const void *context, struct trace **trace);
	const void *context;
};

/* Each brings what it depends on. */
enum {
	NEED_STATES = 1 << 0, /* each thread's, one by one */
	NEED_CPU_HISTORY = 1 << 1,
	NEED_CALLS = 1 << 2,
	NEED_CALL_STORE = 1 << 3,
	NEED_CALL_STATS = 1 << 4,
	NEED_PROFILE = 1 << 5,
	NEED_SYSCALL_STATS = 1 << 6,
	NEED_IO_STATS = 1 << 7,
	NEED_MOMENTS = 1 << 8,
	NEED_STEPS = 1 << 9,
	NEED_PATHS = 1 << 10,
	NEED_OUTLIER = 1 << 11, /* for subject_of_report() */
	NEED_HEAP = 1 << 12, /* what is allocated within the window */
	NEED_TIMELINE =
		1 << 13, /* for threads' totals and for listeners; every part above brings it too */
	NEED_WHOLE_HEAP = 1 << 14, /* all that is live at the window's end, however old */
	NEED_CPU_STATS = 1 << 15, /* goes with no other */
	NEED_REQUESTS = 1 << 16, /* it reads the whole trace, so that a window changes no id */
	NEED_PATH_PROFILES = 1 << 17, /* with NEED_PATHS: one in each summary */
	NEED_REASONS = 1 << 18, /* for thread_rows_add_reasons(); NEED_PATHS will do as well */
	NEED_FATAL_STACKS = 1 << 19,
	NEED_PREDICTIONS = 1 << 20, /* it reads the whole trace too */
};

struct query_needs {
	u32 parts; /* NEED_* */
	bool per_thread; /* of call statistics and profiles */
	const char *request_label; /* as in struct request_choice, like the next */
	bool outermost_requests;
	enum profile_frames frames;
	struct heap_options heap; /* only its observer */
};

struct fatal_stacks;
struct surroundings;

/* A member is NULL unless it was needed. Listeners may join the timeline before it is loaded. */
struct query {
	struct trace *trace; /* the caller's, and must outlive this */
	struct catalog *catalog;
	struct query_scope scope;
	struct timeline *timeline;
	struct calls *calls;
	struct call_store *call_store;
	struct call_stats *call_stats;
	struct profile *profile;
	struct syscall_stats *syscall_stats;
	struct fatal_stacks *fatal_stacks;
	struct disk_stats *disk_stats;
	struct transfer_stats *transfer_stats;
	struct cpu_stats *cpu_stats;
	struct moments *moments;
	struct steps *steps;
	struct heap *heap;
	struct exchanges *exchanges;
	const struct place_observer
		*place_observer; /* optional: of the explanations made from now on */
	u64 heap_since; /* the window's start, for NEED_WHOLE_HEAP */
	struct request_list *requests; /* for NEED_OUTLIER too: the outermost ones */

	/* private */
	u32 parts;
	bool per_thread;
	struct request_choice request_choice;
	struct request_list *every_request; /* once one has been asked for by its id */
	struct graph *graph;
	struct reasons *reasons; /* the graph's, if there is one */
	struct paths *paths; /* NULL with a window: then they are the surroundings' */
	struct surroundings *surroundings;
};

/* The trace is not yet read from. */
struct query *query_create(struct trace *trace, const struct query_scope *scope,
			   const struct query_needs *needs);
void query_destroy(struct query *query);

static inline void query_cleanup(struct query **query)
{
	query_destroy(*query);
}
#define __autoquery __attribute__((cleanup(query_cleanup)))

/* Reads the trace. */
int query_load(struct query *query);
/* 0, or the first failure to read back what the analyses had put on disk. */
int query_error(const struct query *query);

static inline bool query_has_window(const struct query *query)
{
	return query->trace->from || query->trace->to != UINT64_MAX;
}

/* Whether the thread is in the scope, and lived in the window with its history recorded. */
bool query_covers(const struct query *query, const struct thread *thread);
/* Whether the trace says anything of when threads ran. */
bool query_has_scheduling(const struct query *query);

#endif
