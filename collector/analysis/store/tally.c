// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/store/tally.h"

#include "base/ranking.h"

struct counted {
	struct tally_entry entry;
	guint order;
};

static __attribute__((noinline)) void add_to_rest(struct tally *tally, const void *key, u64 amount)
{
	struct counted *counted;

	if (!tally->rest)
		tally->rest = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	counted = g_hash_table_lookup(tally->rest, key);
	if (!counted) {
		counted = g_new0(struct counted, 1);
		counted->entry.key = key;
		counted->order = g_hash_table_size(tally->rest) + 1;
		g_hash_table_insert(tally->rest, (void *)key, counted);
	}
	counted->entry.amount += amount;
	tally->recent = &counted->entry;
}

void tally_add(struct tally *tally, const void *key, u64 amount)
{
	if (!key || !amount)
		return;
	if (likely(tally->first.key == key || !tally->first.key)) {
		tally->first.key = key;
		tally->first.amount += amount;
	} else if (tally->recent && tally->recent->key == key) {
		tally->recent->amount += amount;
	} else {
		add_to_rest(tally, key, amount);
	}
}

void tally_merge(struct tally *into, const struct tally *from)
{
	g_autoptr(GArray) entries = NULL;

	if (!from->rest) {
		tally_add(into, from->first.key, from->first.amount);
		return;
	}
	entries = tally_ranked(from);
	for (guint i = 0; i < entries->len; i++) {
		const struct tally_entry *entry = &g_array_index(entries, struct tally_entry, i);

		tally_add(into, entry->key, entry->amount);
	}
}

u64 tally_amount(const struct tally *tally, const void *key)
{
	const struct counted *counted = tally->rest ? g_hash_table_lookup(tally->rest, key) : NULL;

	if (counted)
		return counted->entry.amount;
	return tally->first.key == key ? tally->first.amount : 0;
}

u64 tally_count(const struct tally *tally)
{
	return !!tally->first.key + (tally->rest ? g_hash_table_size(tally->rest) : 0);
}

void tally_release(struct tally *tally)
{
	g_clear_pointer(&tally->rest, g_hash_table_unref);
	*tally = (struct tally){};
}

static int by_amount(const void *a, const void *b)
{
	const struct tally_entry *first = a, *second = b;

	return most_first(first->amount, second->amount);
}

GArray *tally_ranked(const struct tally *tally)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct tally_entry));
	GHashTableIter iter;
	void *value;

	if (tally->first.key)
		g_array_append_val(entries, tally->first);
	if (!tally->rest)
		return entries;
	g_array_set_size(entries, 1 + g_hash_table_size(tally->rest));
	g_hash_table_iter_init(&iter, tally->rest);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		const struct counted *counted = value;

		g_array_index(entries, struct tally_entry, counted->order) = counted->entry;
	}
	g_array_sort(entries, by_amount);
	return entries;
}
