/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies of events that still hold, within a budget: the least recently used go first. */
#ifndef TRACE_FILE_FACTS_H
#define TRACE_FILE_FACTS_H

#include "trace/event.h"

struct fact_key {
	u64 id;
	u16 host;
	u8 type;
};

struct fact {
	struct fact_key key;
	GList link;
	u64 stated_in; /* for the owner: the checkpoint since which the file has it */
	struct event ev;
};

struct facts {
	u64 max_bytes;
	u64 bytes;
	GHashTable *by_key;
	GQueue by_use; /* oldest first */
};

#define for_each_fact(facts, fact)                                                               \
	for (struct fact *fact = (facts)->by_use.head ? (facts)->by_use.head->data : NULL; fact; \
	     fact = fact->link.next ? fact->link.next->data : NULL)

/* Replaces the one with the same key, of which ev may be a part. */
struct fact *facts_put(struct facts *facts, u64 id, const struct event *ev);
struct fact *facts_find(const struct facts *facts, struct fact_key key);
void facts_use(struct facts *facts, struct fact *fact);
void facts_remove(struct facts *facts, struct fact_key key);
/* Frees everything; the table can be used again. */
void facts_clear(struct facts *facts);

#endif
