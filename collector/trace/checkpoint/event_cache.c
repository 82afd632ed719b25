// SPDX-License-Identifier: GPL-2.0-only
#include "trace/checkpoint/event_cache.h"

static guint key_hash(const void *pointer)
{
	const struct cache_key *key = pointer;

	return (key->id + key->type + ((u64)key->host << 8)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static gboolean key_equal(const void *left, const void *right)
{
	const struct cache_key *a = left, *b = right;

	return a->id == b->id && a->host == b->host && a->type == b->type;
}

struct cached_event *event_cache_find(const struct event_cache *cache, struct cache_key key)
{
	return cache->by_key ? g_hash_table_lookup(cache->by_key, &key) : NULL;
}

void event_cache_remove(struct event_cache *cache, struct cache_key key)
{
	struct cached_event *entry = event_cache_find(cache, key);

	if (!entry)
		return;
	cache->bytes -= sizeof(*entry) + entry->ev.size;
	g_queue_unlink(&cache->by_use, &entry->link);
	g_hash_table_remove(cache->by_key, entry);
}

void event_cache_remove_type(struct event_cache *cache, u8 type)
{
	for (GList *link = cache->by_use.head, *next; link; link = next) {
		const struct cached_event *entry = link->data;

		next = link->next;
		if (entry->key.type == type)
			event_cache_remove(cache, entry->key);
	}
}

/* A flood of one type, such as spans that never end, pushes out its own kind first. */
static void make_room(struct event_cache *cache, u8 type)
{
	for (guint spared = 0; cache->bytes > cache->max_bytes && cache->by_use.head;) {
		struct cached_event *oldest = cache->by_use.head->data;

		if (oldest->key.type != type && spared++ < cache->by_use.length)
			event_cache_use(cache, oldest);
		else
			event_cache_remove(cache, oldest->key);
	}
}

struct cached_event *event_cache_put(struct event_cache *cache, u64 id, const struct event *ev)
{
	struct cached_event *entry = g_malloc(sizeof(*entry) + ev->size);

	*entry = (struct cached_event){ .key = { id, ev->host, ev->type },
					.link.data = entry,
					.ev = *ev };
	entry->ev.data = entry + 1;
	if (ev->size)
		memcpy(entry + 1, ev->data, ev->size);

	if (!cache->by_key)
		cache->by_key = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	event_cache_remove(cache, entry->key);
	cache->bytes += sizeof(*entry) + entry->ev.size;
	make_room(cache, entry->key.type);
	g_hash_table_add(cache->by_key, entry);
	g_queue_push_tail_link(&cache->by_use, &entry->link);
	return entry;
}

void event_cache_use(struct event_cache *cache, struct cached_event *entry)
{
	g_queue_unlink(&cache->by_use, &entry->link);
	g_queue_push_tail_link(&cache->by_use, &entry->link);
}

void event_cache_clear(struct event_cache *cache)
{
	g_clear_pointer(&cache->by_key, g_hash_table_unref);
	g_queue_init(&cache->by_use);
	cache->bytes = 0;
}
