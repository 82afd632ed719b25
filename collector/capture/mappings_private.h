/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the two halves of the mappings: address spaces, and the names defined from them. */
#ifndef CAPTURE_MAPPINGS_PRIVATE_H
#define CAPTURE_MAPPINGS_PRIVATE_H

#include "capture/feature.h"
#include "capture/mappings.h"
#include "capture/proc_maps.h"

#define FUTEX_CACHE 1024

/* A mapping, and when it held. */
struct tenure {
	struct mapping mapping;
	struct region region;
	u64 until;
	bool opened; /* mapping.image and bias are set, or cannot be */
	bool told; /* to the watchers */
	bool defined; /* in the trace */
};

struct address_space {
	u32 pid;
	u32 live_tid; /* through which /proc shows it */
	GArray *tenures;
	u64 read_at; /* from /proc; 0 if never */
	u64 gone_at;
	bool stale;
	struct jit *jit;
	GHashTable *variables; /* the addresses that were defined */
};

struct mappings {
	struct capture *capture;
	struct map_feed *feed;
	u64 fed_until;
	u64 swept_at;
	bool command_started;
	GHashTable *spaces; /* by pid */
	GHashTable *pids; /* by thread id */
	GPtrArray *untold; /* pids */
	GArray *watchers;
	GArray *changes; /* the times of those that generation does not count yet */
	u64 generation;

	GStringChunk *paths;
	GPtrArray *images;
	GHashTable *files; /* images by device and inode */
	GHashTable *binaries; /* by image */
	GHashTable *bare_addresses; /* symbol ids */
	u32 nr_binaries;
	u32 nr_symbols;
	u64 futexes_seen[FUTEX_CACHE];
};

/* Brought up to that time. NULL if the process is unknown. */
struct address_space *mappings_space(struct mappings *mappings, u32 pid, u64 time);
struct tenure *space_find(struct mappings *mappings, struct address_space *space, u64 address,
			  u64 time);

static inline bool tenure_holds_at(const struct tenure *tenure, u64 time)
{
	return tenure->mapping.since <= time && time < tenure->until;
}

/* mapped_files.c */
void mapped_files_init(struct mappings *mappings);
void mapped_files_release(struct mappings *mappings);
void tenure_open(struct mappings *mappings, const struct address_space *space,
		 struct tenure *tenure);
u32 mappings_binary_id(struct mappings *mappings, struct image *image);
void mappings_name_futex(struct mappings *mappings, const struct event *ev);
void space_forget_names(struct address_space *space);

#endif
