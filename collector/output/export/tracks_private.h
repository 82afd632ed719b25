/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the tracks that are written while reading and those written afterwards. */
#ifndef OUTPUT_EXPORT_TRACKS_PRIVATE_H
#define OUTPUT_EXPORT_TRACKS_PRIVATE_H

#include "output/export/tracks.h"

struct tracks {
	struct export_job *job;
	const struct track_sink *sink;
	struct catalog *catalog;
	GHashTable *all; /* struct known_track */
	struct disks *disks;
	struct samples *samples;
	u64 nr_flows;
	bool names_are_final;
};

/* A track, and what its writer remembers. */
struct known_track {
	struct track track;
	const struct thread *thread; /* whose name it bears, if any */
	u64 busy_until; /* of a row of slices that may not overlap */
	GQueue further_rows; /* of the first of those: the ones beyond a few, longest idle first */
	s64 value; /* of a counter */
	u64 row; /* tells apart siblings of one name */
};

/* Each finds the track, or describes it first. name is a literal or interned. */
struct known_track *group_track(struct tracks *tracks, const char *name);
struct known_track *process_track(struct tracks *tracks, const struct thread *thread);
struct known_track *thread_track(struct tracks *tracks, const struct thread *thread);
struct known_track *child_track(struct tracks *tracks, const struct known_track *parent,
				enum track_kind kind, const char *name, u64 row);
/* A row of this name that is free from start to end, which it then no longer is. */
const struct track *free_row(struct tracks *tracks, const struct known_track *parent,
			     const char *name, u64 start, u64 end);
/* An interned name, with the host's in front if there are several. */
const char *name_on_host(struct tracks *tracks, u16 host, const char *format, ...) __printf(3, 4);

void slice_add_text(struct slice *slice, const char *key, const char *text); /* unless empty */
void slice_add_number(struct slice *slice, const char *key, s64 number);

/* tracks_live.c: calls, spans, syscalls, probes and counters. */
void tracks_listen(struct tracks *tracks);
/* tracks_stored.c: thread states, wake-ups, CPUs, the critical path and losses. */
int tracks_write_stored(struct tracks *tracks);

#endif
