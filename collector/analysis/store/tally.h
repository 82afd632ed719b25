/* SPDX-License-Identifier: GPL-2.0-only */
/* Amounts summed by pointer. All zeros is empty, and one with a single key allocates nothing. */
#ifndef ANALYSIS_STORE_TALLY_H
#define ANALYSIS_STORE_TALLY_H

#include "base/base.h"

struct tally_entry {
	const void *key;
	u64 amount;
};

struct tally {
	struct tally_entry first;
	GHashTable *rest;
	struct tally_entry *recent; /* of the rest */
};

/* A key of NULL, or an amount of 0, adds nothing. */
void tally_add(struct tally *tally, const void *key, u64 amount);
void tally_merge(struct tally *into, const struct tally *from);
u64 tally_amount(const struct tally *tally, const void *key);
u64 tally_count(const struct tally *tally); /* of its keys */
void tally_release(struct tally *tally);

/* struct tally_entry, the largest first; equal ones in the order of their first adding. */
GArray *tally_ranked(const struct tally *tally);
#define entry_at(ranked, i) (&g_array_index(ranked, struct tally_entry, i))

#endif
