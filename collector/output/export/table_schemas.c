// SPDX-License-Identifier: GPL-2.0-only
/* The meanings go into the database as comments, where .schema shows them. */
#include "output/export/tables.h"

/* clang-format off */
#define NUMBER(name, meaning) { name, "INTEGER", meaning }
#define TEXT(name, meaning) { name, "TEXT", meaning }
#define KEY(meaning) { "id", "INTEGER PRIMARY KEY", meaning }

#define THREAD_COLUMNS \
	NUMBER("thread", "threads.id"), \
	NUMBER("tid", NULL), \
	TEXT("comm", NULL)
#define SPAN_COLUMNS \
	NUMBER("start_ns", "from the trace's start"), \
	NUMBER("end_ns", NULL), \
	NUMBER("duration_ns", NULL)
#define PART_COLUMNS \
	NUMBER("cpu_ns", "this and the next three sum to the wall time"), \
	NUMBER("runnable_ns", NULL), \
	NUMBER("blocked_ns", NULL), \
	NUMBER("unknown_ns", NULL), \
	NUMBER("self_ns", "wall time outside its recorded callees"), \
	NUMBER("self_cpu_ns", NULL)
#define STATE_COLUMN \
	TEXT("state", "running, runnable, timer, disk, network, interrupt, blocked or unknown")

const struct table_schema table_schemas[NR_TABLES] = {
	[TABLE_TRACE] = { "trace", "facts about the recording", {
		TEXT("key", NULL),
		{ "value", "", NULL },
	} },
	[TABLE_THREADS] = { "threads", "a reused tid is a new thread", {
		KEY(NULL),
		NUMBER("host", "0 unless traces were merged"),
		NUMBER("pid", NULL),
		NUMBER("tid", NULL),
		TEXT("comm", "its last name"),
		TEXT("command_line", NULL),
		NUMBER("parent", "threads.id of its creator"),
		NUMBER("kernel", "1 for a kernel thread"),
		NUMBER("start_ns", "this and the rest are NULL for a thread outside the scope"),
		NUMBER("end_ns", NULL),
		NUMBER("running_ns", NULL),
		NUMBER("runnable_ns", NULL),
		NUMBER("blocked_ns", NULL),
		NUMBER("unknown_ns", NULL),
	} },
	[TABLE_STATES] = { "states", "each thread's life, with no gaps", {
		THREAD_COLUMNS, SPAN_COLUMNS, STATE_COLUMN,
		NUMBER("cpu", "where it ran, or was about to"),
		NUMBER("waker", "threads.id of the thread that ended the sleep"),
	} },
	[TABLE_CALLS] = { "calls", "every function call and span", {
		THREAD_COLUMNS, SPAN_COLUMNS,
		TEXT("name", NULL),
		TEXT("kind", "function or span"),
		NUMBER("depth", "0 for an outermost call"),
		NUMBER("stack", "stacks.id"),
		PART_COLUMNS,
		TEXT("flags", "unwound, cut_start, cut_end, across_loss, moved, tail_exit"),
	} },
	[TABLE_STACKS] = { "stacks", "every distinct chain of calls", {
		KEY(NULL),
		NUMBER("parent", "stacks.id of the caller"),
		TEXT("name", NULL),
	} },
	[TABLE_FUNCTIONS] = { "functions", "calls added up; a recursion's time counts once", {
		TEXT("name", NULL),
		TEXT("binary", NULL),
		TEXT("file", NULL),
		NUMBER("line", NULL),
		NUMBER("calls", NULL),
		NUMBER("wall_ns", NULL),
		PART_COLUMNS,
		NUMBER("min_ns", NULL),
		NUMBER("p50_ns", NULL),
		NUMBER("p99_ns", NULL),
		NUMBER("max_ns", NULL),
		NUMBER("probe_ns", "an estimate of what the probes added"),
		NUMBER("truncated", "1 if its probes were dropped"),
	} },
	[TABLE_SAMPLES] = { "samples", "the stacks of running threads", {
		THREAD_COLUMNS,
		NUMBER("time_ns", NULL),
		NUMBER("period_ns", "the CPU time that it stands for"),
		TEXT("function", "of the program's own, whose time it is"),
		TEXT("stack", "innermost < outermost"),
		TEXT("kernel_stack", NULL),
	} },
	[TABLE_SYSCALLS] = { "syscalls", "every system call", {
		THREAD_COLUMNS, SPAN_COLUMNS,
		TEXT("name", NULL),
		NUMBER("ret", "NULL if it did not return"),
		TEXT("error", "such as ENOENT"),
		TEXT("object", "the file, pipe or socket of its descriptor"),
		TEXT("path", "its path argument"),
	} },
	[TABLE_IO] = { "io", "every disk request, under its first submitter", {
		THREAD_COLUMNS, SPAN_COLUMNS,
		TEXT("device", NULL),
		TEXT("operation", "read, write, flush, discard or other"),
		NUMBER("sector", NULL),
		NUMBER("bytes", NULL),
		NUMBER("queued_ns", "before the device got it; NULL if its start is unknown"),
		NUMBER("failed", NULL),
	} },
	[TABLE_PACKETS] = { "packets", "every packet sent or received", {
		NUMBER("host", NULL),
		NUMBER("time_ns", NULL),
		TEXT("interface", NULL),
		TEXT("direction", "sent or received"),
		NUMBER("protocol", "IP's number: 6 is TCP, 17 UDP; 0 if it is not IP"),
		TEXT("source", "address:port"),
		TEXT("destination", NULL),
		NUMBER("bytes", "of payload"),
	} },
	[TABLE_PATH] = { "path", "the critical path, with no gaps", {
		THREAD_COLUMNS, SPAN_COLUMNS, STATE_COLUMN,
		TEXT("function", NULL),
		TEXT("syscall", NULL),
		TEXT("object", "what it waited for"),
		NUMBER("inferred", "1 if no event states the link that leads here"),
		TEXT("link", "the kind of link behind the latest move to another thread"),
		TEXT("reason", "what its state alone does not say"),
	} },
	[TABLE_LINKS] = { "links", "the dependency graph: each wait, and what ended it", {
		THREAD_COLUMNS, SPAN_COLUMNS,
		TEXT("kind", "NULL if the trace does not say"),
		NUMBER("source", "threads.id of the one that it waited for"),
		NUMBER("sent_ns", "when that did its part"),
		NUMBER("inferred", "1 if no event states it"),
	} },
	[TABLE_LOSSES] = { "losses", "where events are missing", {
		NUMBER("host", NULL),
		NUMBER("cpu", NULL),
		SPAN_COLUMNS,
		NUMBER("events", NULL),
		TEXT("cause", NULL),
	} },
	[TABLE_TIMELINE] = { "timeline", "states, calls, syscalls, io and the path together", {
		THREAD_COLUMNS, SPAN_COLUMNS,
		TEXT("name", NULL),
		TEXT("source", "the table that has more about it"),
	} },
};
/* clang-format on */
