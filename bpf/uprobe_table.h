/* SPDX-License-Identifier: GPL-2.0-only */
/* What the collector tells the uprobe programs about their sites. */
#ifndef BPF_UPROBE_TABLE_H
#define BPF_UPROBE_TABLE_H

#include <wakeline/uprobe.h>

#define UPROBE_RECIPES 4096
#define UPROBE_THREAD_SLOTS 4096

/* Each attachment of a site passes this to the program. */
#define UPROBE_COOKIE(site, generation) ((__u64)(generation) << 32 | (site))

/*
 * A link cannot be changed, only replaced by one of the next generation. While
 * both are there, the kernel runs the newer first, and the older stands back if
 * it did: so each hit is recorded once.
 */
union uprobe_state {
	struct {
		__u16 recipe; /* 0 if the site is off */
		__u16 overlapping;
		__u32 generation;
	};
	__u64 whole;
};

struct uprobe_table {
	union uprobe_state sites[WL_UPROBE_MAX_SITES];
	struct wl_uprobe_site recipes[UPROBE_RECIPES]; /* most sites record the same things */
	__u64 taken_by_newer[UPROBE_THREAD_SLOTS]; /* a cookie, by thread */
};

#endif
