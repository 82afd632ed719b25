// SPDX-License-Identifier: GPL-2.0-only
/*
 * Definitions are matched by their content, and uses by the trace that they come from:
 *
 *   trace A   symbol 1 is main     common id 1
 *   trace B   symbol 1 is parse    common id 2
 *   trace B   symbol 2 is main     common id 1, so B's "enter 2" becomes "enter 1"
 */
#include "trace/merge/ids.h"

#include <wakeline/frames.h>
#include <xxhash.h>

#include "trace/schema.h"

struct ids {
	GPtrArray *by_trace; /* tables from the hash of a type and an id to the common id */
	GHashTable *by_content;
	u64 last_id;
	GArray *frames;
	GPtrArray *syscalls; /* by trace: WL_NR_SYSCALLS differences from the common id */
	u64 syscall_names[WL_NR_SYSCALLS]; /* hashes; 0 while an id is free */
};

static void table_unref(void *table)
{
	if (table)
		g_hash_table_unref(table);
}

struct ids *ids_create(void)
{
	struct ids *ids = g_new0(struct ids, 1);

	ids->by_trace = g_ptr_array_new_with_free_func(table_unref);
	ids->by_content = g_hash_table_new(NULL, NULL);
	ids->frames = g_array_new(FALSE, FALSE, sizeof(u64));
	ids->syscalls = g_ptr_array_new_with_free_func(g_free);
	return ids;
}

void ids_destroy(struct ids *ids)
{
	g_ptr_array_unref(ids->by_trace);
	g_hash_table_unref(ids->by_content);
	g_array_unref(ids->frames);
	g_ptr_array_unref(ids->syscalls);
	g_free(ids);
}

/* content is a hash of the definition, or 0 for a mere use. */
static u64 common_id(struct ids *ids, u32 trace, u8 type, u64 id, u64 content)
{
	GHashTable *table = ids->by_trace->pdata[trace];
	void *key = INT_KEY(XXH3_64bits_withSeed(&id, sizeof(id), type));
	void *common = g_hash_table_lookup(table, key);

	if (common || !id)
		return KEY_INT(common);
	common = g_hash_table_lookup(ids->by_content, INT_KEY(content));
	if (!common)
		common = INT_KEY(++ids->last_id);
	if (content)
		g_hash_table_insert(ids->by_content, INT_KEY(content), common);
	g_hash_table_insert(table, key, common);
	return KEY_INT(common);
}

static void define(struct ids *ids, u32 trace, struct event *ev, u64 seed)
{
	ev->field[0] = common_id(ids, trace, ev->type, ev->field[0],
				 XXH3_64bits_withSeed(ev->data, ev->size, seed * 256 + ev->type));
}

static void define_stack(struct ids *ids, u32 trace, struct event *ev)
{
	g_array_set_size(ids->frames, ev->size / 8);
	for (guint i = 0; i < ids->frames->len; i++)
		g_array_index(ids->frames, u64, i) =
			common_id(ids, trace, WL_EV_SYMBOL, event_word(ev, i), 0);
	ev->data = ids->frames->data;
	ev->size = ids->frames->len * 8;
	define(ids, trace, ev, ev->stack.truncated);
}

/* A syscall keeps its number unless another trace has given that to another name. */
static void define_syscall(struct ids *ids, u32 trace, struct event *ev)
{
	u64 name = XXH3_64bits(ev->data, ev->size) | 1, own = ev->syscall_name.id, id = own;
	int16_t *differences = ids->syscalls->pdata[trace];

	if (own >= WL_NR_SYSCALLS)
		return;
	for (u32 other = WL_NR_SYSCALLS;
	     ids->syscall_names[id] && ids->syscall_names[id] != name && other--;)
		id = other;
	ids->syscall_names[id] = name;
	differences[own] = (int16_t)(id - own);
	ev->syscall_name.id = id;
}

static void translate_fields(struct ids *ids, u32 trace, struct event *ev)
{
	const struct event_schema *schema = &event_schemas[ev->type];
	const int16_t *differences = ids->syscalls->pdata[trace];

	for (int i = 0; i < schema->nr_fields; i++) {
		const struct field_schema *field = &schema->fields[i];
		__u64 *value = &ev->field[i];

		if (field->format == FIELD_SYSCALL && *value < WL_NR_SYSCALLS)
			*value += differences[*value];
		else if (field->format == FIELD_FUNCTION)
			*value = common_id(ids, trace, WL_EV_SYMBOL, *value, 0);
		else if (field->format == FIELD_STACK)
			*value = common_id(ids, trace, WL_EV_STACK, *value, 0);
		else if (field->format == FIELD_BINARY)
			*value = common_id(ids, trace, WL_EV_BINARY, *value, 0);
	}
}

void ids_translate(struct ids *ids, u32 trace, struct event *ev)
{
	if (unlikely(trace >= ids->by_trace->len)) {
		g_ptr_array_set_size(ids->by_trace, (gint)trace + 1);
		g_ptr_array_set_size(ids->syscalls, (gint)trace + 1);
	}
	if (unlikely(!ids->by_trace->pdata[trace])) {
		ids->by_trace->pdata[trace] = g_hash_table_new(NULL, NULL);
		ids->syscalls->pdata[trace] = g_new0(int16_t, WL_NR_SYSCALLS);
	}
	translate_fields(ids, trace, ev);
	switch (ev->type) {
	case WL_EV_BINARY:
		define(ids, trace, ev, 0);
		break;
	case WL_EV_SYMBOL:
		define(ids, trace, ev,
		       (ev->symbol.address * 1000003 + ev->symbol.binary) * 1000003 +
			       ev->symbol.line * WL_NR_FRAME_KINDS + ev->symbol.kind);
		break;
	case WL_EV_STACK:
		define_stack(ids, trace, ev);
		break;
	case WL_EV_SYSCALL_NAME:
		define_syscall(ids, trace, ev);
		break;
	default:
		break;
	}
}
