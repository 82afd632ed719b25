/* SPDX-License-Identifier: GPL-2.0-only */
/* The state that mappings.c, address_spaces.c and mapped_files.c share. */
#ifndef CAPTURE_MAPPINGS_MAPPINGS_PRIVATE_H
#define CAPTURE_MAPPINGS_MAPPINGS_PRIVATE_H

#include "capture/feature.h"
#include "capture/mappings/mappings.h"
#include "capture/mappings/proc_maps.h"

#define FUTEX_CACHE 1024

/* A mapping, and when it held. */
struct area {
	struct mapping mapping;
	struct region region;
	u64 until;
	bool opened; /* mapping.image and bias are set, or cannot be */
	bool announced; /* to the watchers */
	bool defined; /* in the trace */
};

struct address_space {
	u32 pid;
	u32 live_tid; /* through which /proc shows it */
	GArray *areas;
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
	GPtrArray *to_announce; /* pids */
	GArray *watchers;
	GArray *changes; /* the times of those that generation does not count yet */
	u64 generation;

	GStringChunk *paths;
	GPtrArray *images;
	GHashTable *files; /* images by device and inode */
	GHashTable *binaries; /* by image */
	GHashTable *bare_addresses; /* symbol ids */
	bool ran_out_of_descriptors;
	u32 nr_binaries;
	u32 nr_symbols;
	u64 futexes_seen[FUTEX_CACHE];
};

/* address_spaces.c */
struct address_space *space_of(struct mappings *mappings, u32 pid, bool create);
void space_destroy(void *pointer);
/* For g_hash_table_foreach(): it is read from /proc again before its next use. */
void space_mark_stale(void *pid, void *space, void *unused);
bool mappings_is_chosen(const struct mappings *mappings, u32 pid);
/* Applies the kernel's records, unless all up to that time are known. */
void mappings_catch_up(struct mappings *mappings, u64 time);
/* Brought up to that time. NULL if the process is unknown. */
struct address_space *mappings_space(struct mappings *mappings, u32 pid, u64 time);
struct area *space_find(struct mappings *mappings, struct address_space *space, u64 address,
			u64 time);

static inline bool area_holds_at(const struct area *area, u64 time)
{
	return area->mapping.since <= time && time < area->until;
}

/* mapped_files.c */
void mapped_files_init(struct mappings *mappings);
void mapped_files_release(struct mappings *mappings);
void area_open(struct mappings *mappings, const struct address_space *space, struct area *area);
u32 mappings_binary_id(struct mappings *mappings, struct image *image);
void mappings_name_futex(struct mappings *mappings, const struct event *ev);
void space_forget_names(struct address_space *space);
/* A symbol whose id is 0 gets a new one. */
u32 mappings_emit_symbol(struct mappings *mappings, struct wl_symbol symbol, const char *name,
			 const char *file);

/* jit.c */
/* 0 unless the process's perf map names the address. */
u32 jit_symbol(struct mappings *mappings, struct address_space *space, u64 address, u64 time);
void jit_destroy(struct jit *jit);

#endif
