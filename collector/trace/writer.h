/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns events in time order into a trace file. */
#ifndef TRACE_WRITER_H
#define TRACE_WRITER_H

#include "trace/loss_counts.h"

struct batch;
struct writer;

struct writer_config {
	int fd; /* stays the caller's; -1 to write nothing but snapshots */
	/* With fd -1: keep at least this much of the past in memory, within keep_bytes. */
	u64 keep_ns;
	u64 keep_bytes;
	u64 checkpoint_every; /* events; 0 to let the writer decide */
};

struct writer_totals {
	u64 events; /* those that count */
	u64 lost;
	u64 bytes; /* in the current file, or held in memory */
	u64 missed_switches; /* that no loss accounts for: see trace/sched_rules.h */
	struct loss_counts losses; /* not for a snapshot */
};

int writer_create(const struct writer_config *config, struct writer **out);
void writer_destroy(struct writer *writer);

/* Compression and writing happen in other threads: their error comes from a later call. */
int writer_add(struct writer *writer, const struct event *ev);
/* For a caller in a hurry: append events that count, while there is room, then say how many. */
struct batch *writer_batch(struct writer *writer);
int writer_appended(struct writer *writer, u32 count);
/* Sends what was added so far on its way to the file, without waiting. */
int writer_flush(struct writer *writer);
/* Writes the rest, the index and the end marker, and waits for that. */
int writer_finish(struct writer *writer);

/* Without a file: also keeps all from this time on, within keep_bytes. 0 lets go. */
void writer_hold(struct writer *writer, u64 since);

/* Finishes the current file, and goes on in this one from a checkpoint. */
int writer_rotate(struct writer *writer, int fd);
/* Writes what is in memory, or in the current file, to fd as a complete trace. */
int writer_snapshot(struct writer *writer, int fd, struct writer_totals *written);

struct writer_totals writer_totals(const struct writer *writer);

#endif
