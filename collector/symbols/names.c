// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/names.h"

#include <stdlib.h>

struct names {
	GArray *entries;
	GStringChunk *text;
	size_t bytes;
	u64 *reach; /* for each entry, the highest end so far; NULL until sorted */
	GHashTable *by_raw;
};

struct names *names_create(void)
{
	struct names *names = g_new0(struct names, 1);

	names->entries = g_array_new(FALSE, FALSE, sizeof(struct name));
	names->text = g_string_chunk_new(1 << 14);
	return names;
}

static void drop_indexes(struct names *names)
{
	g_clear_pointer(&names->reach, g_free);
	g_clear_pointer(&names->by_raw, g_hash_table_unref);
}

void names_destroy(struct names *names)
{
	if (!names)
		return;
	drop_indexes(names);
	g_array_unref(names->entries);
	g_string_chunk_free(names->text);
	g_free(names);
}

bool names_add(struct names *names, const struct name *name)
{
	size_t length = strnlen(name->raw, MAX_NAME_LENGTH);
	struct name copy = *name;

	if (names->bytes + sizeof(copy) + length > MAX_NAMES_BYTES)
		return false;
	names->bytes += sizeof(copy) + length;
	copy.raw = g_string_chunk_insert_len(names->text, name->raw, length);
	copy.readable = NULL;
	g_array_append_val(names->entries, copy);
	drop_indexes(names);
	return true;
}

/* Of aliases, people know malloc better than __libc_malloc. Lower is better. */
static size_t obscurity(const struct name *name)
{
	return (size_t)!name->size << 40 | (size_t)(name->flags & NAME_LOCAL) << 32 |
	       strspn(name->raw, "_") << 24 | (size_t)(name->flags & NAME_WEAK) << 20 |
	       strlen(name->raw);
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (obscurity(a) != obscurity(b))
		return obscurity(a) < obscurity(b) ? -1 : 1;
	return strcmp(a->raw, b->raw);
}

static u64 end_of(const struct name *name)
{
	return name->address + MIN(MAX(name->size, 1), UINT64_MAX - name->address);
}

struct name *names_all(struct names *names, size_t *count)
{
	struct name *all = (void *)names->entries->data;
	size_t kept = 0;

	if (!names->reach) {
		g_array_sort(names->entries, compare_names);
		names->reach = g_new(u64, names->entries->len + 1);
		for (size_t i = 0; i < names->entries->len; i++) {
			/* Exported names are in two tables. */
			if (kept && !compare_names(&all[kept - 1], &all[i]))
				kept--;
			all[kept] = all[i];
			names->reach[kept] =
				MAX(end_of(&all[i]), kept ? names->reach[kept - 1] : 0);
			kept++;
		}
		g_array_set_size(names->entries, kept);
	}
	*count = names->entries->len;
	return all;
}

struct name *names_at(struct names *names, u64 address)
{
	size_t low = 0, high;
	struct name *all = names_all(names, &high), *found = NULL;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && names->reach[low] > address) {
		if (found && all[low].address != found->address)
			break;
		if (end_of(&all[low]) > address)
			found = &all[low];
	}
	return found;
}

struct name *names_find(struct names *names, const char *raw)
{
	size_t count;
	struct name *all = names_all(names, &count);

	if (!names->by_raw) {
		names->by_raw = g_hash_table_new(g_str_hash, g_str_equal);
		for (size_t i = 0; i < count; i++)
			if (!(all[i].flags & NAME_LOCAL) ||
			    !g_hash_table_contains(names->by_raw, all[i].raw))
				g_hash_table_insert(names->by_raw, (void *)all[i].raw, &all[i]);
	}
	return g_hash_table_lookup(names->by_raw, raw);
}

const char *names_readable(struct names *names, struct name *name)
{
	g_autofree char *readable = NULL;

	/* Go's linker marks functions in assembly, which its own table and its users do not. */
	if (name->flags & NAME_VERBATIM && !name->readable && g_str_has_suffix(name->raw, ".abi0"))
		name->readable = g_string_chunk_insert_len(names->text, name->raw,
							   strlen(name->raw) - strlen(".abi0"));
	if (name->flags & NAME_VERBATIM)
		return name->readable ?: name->raw;
	if (!name->readable) {
		readable = readable_name(name->raw);
		name->readable = strcmp(readable, name->raw) ?
					 g_string_chunk_insert(names->text, readable) :
					 name->raw;
	}
	return name->readable;
}
