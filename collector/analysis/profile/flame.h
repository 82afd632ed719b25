/* SPDX-License-Identifier: GPL-2.0-only */
/* A profile as a tree of names with one weight: a flame graph, not yet drawn. */
#ifndef ANALYSIS_PROFILE_FLAME_H
#define ANALYSIS_PROFILE_FLAME_H

#include "analysis/profile/profile.h"

enum flame_weight {
	FLAME_WALL,
	FLAME_CPU,
	FLAME_OFF_CPU,
	FLAME_BYTES
};

/* From the root outwards, but that the kernel's frames precede a wait. Any may be missing. */
enum flame_kind {
	FLAME_ROOT,
	FLAME_THREAD,
	FLAME_FUNCTION,
	FLAME_SYSCALL,
	FLAME_WAIT,
	FLAME_KERNEL,
	NR_FLAME_KINDS
};

struct flame_node {
	const char *name; /* any bytes; a wait's is such as "[disk]" */
	enum flame_kind kind;
	enum call_part part; /* of a wait */
	u32 depth; /* the root's is 0 */
	u64 total;
	u64 self;
	u64 samples; /* that divided the CPU time in its total */
	u64 compared[2]; /* in a comparison: its total before and after */
	u64 offset; /* of its left edge from the root's, with siblings in order of name */
	struct flame_node *parent;
	struct flame_node *first_child;
	struct flame_node *next;
};

struct flame {
	struct flame_node *root;
	enum flame_weight weight;
	bool is_comparison;

	/* private */
	GHashTable *nodes;
	GStringChunk *names;
};

/* Threads of one name are merged, unless per_thread. It needs the profile no longer. */
struct flame *flame_create(const struct profile *profile, enum flame_weight weight,
			   bool per_thread);
/* The wall or off-CPU time without the sleeps of these threads, from idle_threads_find(). */
struct flame *flame_create_without_idle(const struct profile *profile, enum flame_weight weight,
					GHashTable *idle_threads);
/* Just those sleeps. */
struct flame *flame_create_of_idle(const struct profile *profile, GHashTable *idle_threads);
/* Empty, and not laid out: for adding others to, each divided by some count. */
struct flame *flame_create_sum(void);
/* rename gives the name under which threads are merged. */
void flame_add_to_sum(struct flame *sum, const struct flame *flame, u64 divisor,
		      const char *(*rename)(const char *thread));
/* Of two sums, each of so many. Every stack is as wide as on its wider side, so that none is hidden. */
struct flame *flame_create_comparison(const struct flame *before, u64 nr_before,
				      const struct flame *after, u64 nr_after);
void flame_destroy(struct flame *flame);

/* Walks the tree with each node before its children, or past them; NULL at the end. */
struct flame_node *flame_next(const struct flame_node *node, bool descend);

#endif
