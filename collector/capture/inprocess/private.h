/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CAPTURE_INPROCESS_PRIVATE_H
#define CAPTURE_INPROCESS_PRIVATE_H

#include "capture/heap/log.h"
#include "capture/inprocess/inprocess.h"
#include "capture/inprocess/shared.h"
#include "capture/inprocess/thread_ring.h"
#include "capture/mappings/mappings.h"
#include "capture/mappings/stacks.h"

/* A place in a program that calls one of the hooks. */
struct call_site {
	u64 address;
	u64 function;
	u64 generation;
	u32 pid;
	u32 symbol;
	u32 cfa_offset;
	u8 base; /* UNWIND_SP, UNWIND_BP or 0 if unknown */
	bool inlined;
};

/* A thread, which may have several rings. */
struct writer_thread {
	u32 nr_rings; /* its own, and the pooled ones that it was the last to write to */
	bool defined; /* in the trace, by us, as the kernel is not telling */
	u64 context;
	u64 signal_stack;
	u64 signal_stack_size;
};

struct reader {
	struct thread_ring ring;
	struct inprocess *inprocess;
	struct writer_thread *thread;
	u32 thread_id; /* the key of that */
	bool admitted; /* its process is one that is being recorded */
	u64 active_at;
	u64 check_at;
	u32 *stacks; /* ids, by slot */
};

struct inprocess {
	bool instrumented;
	u64 largest_ring;
	const char *max_stall;

	struct capture *capture;
	struct mappings *mappings;
	struct stacks *stacks;
	struct heap_log *heap;
	struct region_settings settings;
	struct shared *shared;
	const struct stamp_clock *clock;

	struct reader *readers[NR_RINGS];
	bool has_released; /* a ring, since the writers were last told */
	GHashTable *threads; /* by tid */
	u64 seen_claims;
	u64 lost_without_ring;
	u64 waited_ns;

	GHashTable *family; /* pids; the value is an exec that has yet to load the library */
	GHashTable *unloaded_programs; /* the names of those that never did */
	GHashTable *probed; /* pids whose heap uprobes watch instead */
	u64 nr_execs;

	struct image *hooked_command; /* if uprobes on its own hooks take its calls */
	struct call_site *sites;
	GHashTable *outer_sites; /* by function symbol, the hook call that is its own */
	bool saw_calls;
};

/* calls.c */
void translate_call(struct reader *reader, struct event *ev);
/* For struct source_ops. */
u64 forward_calls(struct source *source, u64 since, u64 until);
void translation_init(struct inprocess *inprocess);
void translation_release(struct inprocess *inprocess);

/* records.c: makes ev the event that the ring's record stands for; false if there is none. */
bool translate_record(struct reader *reader, struct event *ev);

/* own_hooks.c */
bool has_own_hooks(struct image *program);
int probe_own_hooks(struct inprocess *inprocess, struct image *program);

/* processes.c */
/* Makes the reader that of the thread which its ring names. */
void reader_follow_writer(struct reader *reader);
void reader_leave_writer(struct reader *reader);
bool admit_thread(struct reader *reader);
void translate_process_record(struct reader *reader, const struct event *ev);
void follow_family(struct inprocess *inprocess, const struct event *ev);
void family_member_ended(struct inprocess *inprocess, u32 pid);
void note_unloaded_programs(struct inprocess *inprocess);

#endif
