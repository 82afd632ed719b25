/* SPDX-License-Identifier: GPL-2.0-only */
/* Written-out calls and schedules, run through the calls analysis or saved as a trace. */
#ifndef TESTS_CALL_SCRIPT_H
#define TESTS_CALL_SCRIPT_H

#include <wakeline/calls.h>

#include "analysis/calls/call_stats.h"
#include "analysis/calls/call_store.h"
#include "written/events.h"

/* A thread's own stack starts here, and each level takes one frame. */
#define STACK_TOP UINT64_C(0x7ffc00000000)
#define SP(level) (STACK_TOP - UINT64_C(256) * (level))

struct script {
	GArray *events;
	GHashTable *symbols;
	u64 now;
	u32 tid; /* of the next events; its CPU is tid % 10 */
	u64 context;
	u64 probe_ns; /* of the symbols defined from now on */

	/* After script_analyse(). */
	struct timeline *timeline;
	struct calls *calls;
	struct call_stats *stats;
	struct call_store *store;
	GArray *reported; /* struct call, in the order of their reports */
};

/* Thread 100 is running, if there are to be sched events at all. */
struct script *script_create(bool scheduled);
/* Sets the event's time, and its thread and CPU unless it is a definition. */
void script_add(struct script *script, const struct event *ev);
#define SCRIPT_ADD(script, kind, ...) script_add(script, EV(kind, 0, 0, 0, __VA_ARGS__))

u64 script_symbol(struct script *script, const char *name); /* 0 for NULL */
/* Names a thread and puts it on its CPU. It makes the next events. */
void script_start_thread(struct script *script, u32 pid, u32 tid, const char *comm);

/* Each lets this much time pass, and then makes its event. */
void script_enter(struct script *script, u64 after, const char *name, u64 sp, u64 flags);
void script_leave(struct script *script, u64 after, const char *name, u64 sp, u64 flags);
void script_switch_stack(struct script *script, u64 after, u64 context);
void script_span(struct script *script, u64 after, bool begin, const char *name, u64 id);
/* The thread sleeps, is woken by the cause, and waits for its CPU. */
void script_sleep(struct script *script, u64 asleep, enum wl_cause cause, u64 runnable);

/*
 * Fails the case unless each call's parts sum to its wall time, and pushes and
 * pops nest in time order.
 */
void script_analyse_window(struct script *script, u64 from, u64 to);
#define script_analyse(script) script_analyse_window(script, 0, UINT64_MAX)
const struct function_stats *script_function(struct script *script, const char *name);
const struct thread *script_thread(struct script *script, u32 tid);
/* "main>work", or "". */
char *script_stack_at(struct script *script, u32 tid, u64 time);

void script_save(struct script *script, const char *path);

#endif
