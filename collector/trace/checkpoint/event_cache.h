/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies of events that still hold, within a budget: the least recently used go first. */
#ifndef TRACE_CHECKPOINT_EVENT_CACHE_H
#define TRACE_CHECKPOINT_EVENT_CACHE_H

#include "trace/event.h"

struct cache_key {
	u64 id;
	u16 host;
	u8 type;
};

struct cached_event {
	struct cache_key key;
	GList link;
	u64 stated_in; /* for the owner: the checkpoint since which the file has it */
	struct event ev;
};

struct event_cache {
	u64 max_bytes;
	u64 bytes;
	GHashTable *by_key;
	GQueue by_use; /* oldest first */
};

#define for_each_cached(cache, entry)                                                         \
	for (struct cached_event *entry = (cache)->by_use.head ? (cache)->by_use.head->data : \
								 NULL;                        \
	     entry; entry = entry->link.next ? entry->link.next->data : NULL)

/* Replaces the one with the same key, of which ev may be a part. */
struct cached_event *event_cache_put(struct event_cache *cache, u64 id, const struct event *ev);
struct cached_event *event_cache_find(const struct event_cache *cache, struct cache_key key);
void event_cache_use(struct event_cache *cache, struct cached_event *entry);
void event_cache_remove(struct event_cache *cache, struct cache_key key);
void event_cache_remove_type(struct event_cache *cache, u8 type);
/* Frees everything; the table can be used again. */
void event_cache_clear(struct event_cache *cache);

#endif
