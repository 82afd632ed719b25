/* SPDX-License-Identifier: GPL-2.0-only */
/* The state and steps that the parts of the importer share. Formats use source.h instead. */
#ifndef IMPORT_IMPORTER_H
#define IMPORT_IMPORTER_H

#include "import/source.h"

struct import_process {
	u32 pid;
	u32 nr_threads;
	u32 nr_exiting;
	u32 exit_status;
	GHashTable *descriptors; /* see descriptors.c; NULL while there is none */
};

struct flow {
	struct wl_addresses addresses;
	u32 ports;
};

struct named_syscall;

struct open_syscall {
	const struct named_syscall *kind; /* NULL if there is none */
	bool returned;
	bool numbered; /* from raw_syscalls, not from the syscall's own tracepoint */
	u64 args[NR_SYSCALL_ARGS];
	u64 flags; /* the field of that name, where arguments are not by position */
	char *path;
	struct flow peer; /* of connect(); its ports are 0 if unknown */
};

struct task {
	u32 tid;
	u32 vtid; /* in its own pid namespace; 0 if unknown */
	u32 parent_pid;
	u32 flags; /* WL_TASK_* */
	char *comm; /* NULL if unknown */
	struct import_process *process;
	bool pid_known;
	bool pid_guessed; /* a user-space trace named no process */
	bool scheduled; /* was seen in a switch or a wake-up */
	bool waking; /* sched_waking was seen, and its sched_wakeup is to come */
	bool exiting;
	u64 clone_flags;
	struct open_syscall syscall;
	int compat_votes; /* see syscall_names.c */
	GArray *calls; /* see calls.c */
};

/* Why a wake-up would happen now, at one level of nesting on a CPU. */
struct reason {
	bool active;
	enum wl_cause cause;
	u64 detail;
	u64 sent; /* when the packet was sent, if detail is its sender */
};

struct import_cpu {
	u32 current;
	u64 last_time; /* of its last kernel tracepoint */
	struct reason reasons[CONTEXT_UNKNOWN];
	enum context timer_level; /* where the running timer's callback was entered */
	struct reason before_timer;
	u32 last_user_tid;
};

struct importer {
	struct stream stream;
	struct source *source;
	struct import_input input; /* owns its path */
	bool ended;

	GQueue pending; /* events, in time order */
	struct event *delivered;
	GHashTable *handlers; /* by tracepoint name */
	u64 now;
	u64 nr_tracepoints;
	u64 nr_late;
	u64 nr_malformed;
	u64 nr_bare_forks;

	/* The tracepoint being translated. */
	const struct tracepoint *tp;
	struct import_cpu *cpu;
	struct task *task; /* NULL for the idle task, or if unknown */
	u32 tid;

	u32 kernel_version; /* major * 1000 + minor; 0 if unknown */
	char *arch;
	bool has_wakeups;
	bool has_switches;
	bool has_contexts; /* interrupts can be told from the threads that they interrupt */
	bool has_timers;
	bool raw_states; /* see sched.c */
	u32 user_pid; /* for threads of a user-space trace that names no process */

	GPtrArray *cpus;
	GHashTable *tasks;
	GHashTable *processes;
	GHashTable *irq_causes;
	struct block_state *block;
	struct net_state *net;
	struct syscall_state *syscalls;
	struct descriptor_state *descriptors;
	struct symbol_state *symbols;
	GHashTable *stacks; /* ids, by their symbols; NULL while there is none */
};

/* Returns false if a field that it needs is missing. */
typedef bool translate_fn(struct importer *im);

struct translation {
	const char *names; /* separated by spaces; each is a glob. NULL ends a table. */
	translate_fn *translate;
};

/* importer.c */

/* Queues an event of the current time, CPU and thread, for the caller to fill in. */
struct event *import_emit(struct importer *im, enum wl_event_type type, const void *data,
			  size_t size);
struct event *import_emit_text(struct importer *im, enum wl_event_type type, const char *text);
/* The same for a definition that is about no thread. Data: one or two strings. */
struct event *import_define(struct importer *im, enum wl_event_type type, const char *first,
			    const char *second);
/* An importer with its source open, and nothing read. */
int importer_create(const struct import_input *input, struct importer **importer);

/* tasks.c */

bool is_thread_id(s64 id);
/* NULL for the idle task and for what is no thread id. */
struct task *task_get(struct importer *im, s64 tid);
struct task *task_find(struct importer *im, s64 tid);
/* Takes in what is known, and defines the thread anew if that is news. comm may be NULL. */
void task_describe(struct importer *im, struct task *task, u32 pid, const char *comm);
void task_forget(struct importer *im, u32 tid);
void tasks_init(struct importer *im);
/* Sets im->tid and im->task for the tracepoint. */
void tasks_find_current(struct importer *im);
extern const struct translation task_translations[];

/* sched.c */
extern const struct translation sched_translations[];

/* interrupts.c */

/* Drops the reasons that the tracepoint's context shows to be over. */
void reasons_follow_context(struct importer *im);
/* The CPU is certainly not in an interrupt. */
void reasons_leave_interrupts(struct importer *im);
/* What an interrupt handler that is running now has turned out to be doing. */
void reason_set(struct importer *im, enum wl_cause cause, u64 detail, u64 sent);
struct reason reason_now(const struct importer *im);
extern const struct translation interrupt_translations[];

/* block.c */
void block_destroy(struct block_state *block);
void block_forget_requests(struct importer *im);
extern const struct translation block_translations[];

/* net.c */
void net_destroy(struct net_state *net);
/* The other end, as LTTng's connect() and accept() give it. */
bool field_peer(const struct tracepoint *tp, const char *port_field, struct flow *flow);
/* The last connection request sent by this thread, or received from this port. */
bool net_flow_connected(struct importer *im, u32 tid, struct flow *flow);
bool net_flow_accepted(struct importer *im, u16 port, struct flow *flow);
extern const struct translation net_translations[];

/* syscalls.c */
bool task_sleeps_on_clock(const struct task *task);
/* Whether it is doing something that sends signals. task may be NULL. */
bool task_signals(const struct task *task);
extern const struct translation syscall_translations[];

/* descriptors.c */
void descriptors_destroy(struct descriptor_state *descriptors);
void descriptors_inherit(struct importer *im, struct import_process *child,
			 const struct import_process *parent);
void descriptors_exec(struct import_process *process);
void descriptors_thread_found(struct importer *im, u32 tid);
/* The current thread has entered connect(); a connection request left in an interrupt. */
void descriptors_connecting(struct importer *im);
void descriptors_connected_late(struct importer *im, const struct flow *flow);
/* 0 if unknown. */
u64 descriptor_object(const struct task *task, s64 fd);
/* Follows the current thread's syscall as it returns. Gives sys_exit's object. */
u64 descriptors_follow(struct importer *im, s64 ret);
extern const struct translation descriptor_translations[];

/* symbols.c */
void symbols_destroy(struct symbol_state *symbols);
/* Symbol ids, defined on first use: for an address of the current process, and for a name. */
u64 symbol_at(struct importer *im, u64 address);
u64 symbol_named(struct importer *im, const char *name);
u64 symbol_of_frame(struct importer *im, const struct import_frame *frame);
extern const struct translation symbol_translations[];

/* stacks.c */
/* Its id, defined on first use; 0 if it is empty. The symbols are innermost first. */
u64 stack_of_symbols(struct importer *im, const u64 *symbols, size_t depth, bool truncated);
extern const struct translation stack_translations[];

/* calls.c */
extern const struct translation call_translations[];

/* marks.c */
extern const struct translation mark_translations[];
/* For a tracepoint that has no event of its own. */
bool translate_other(struct importer *im);

#endif
