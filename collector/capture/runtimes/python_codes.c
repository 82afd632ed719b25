// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each run of a script has new ids for its code, so a recorder that is always on must forget some.
 * The kernel sends a code once, and again only after another has taken its slot. So one can go if
 * it has lost its slot, and no stack that was on its way has asked for it between two sweeps.
 */
#include "capture/runtimes/python_codes.h"

#include "symbols/python.h"

#define ADDED_BETWEEN_SWEEPS WL_PYTHON_CODE_SLOTS

struct python_codes {
	GHashTable *by_id;
	u32 added; /* since the last sweep */
	u64 kernel_slots[WL_PYTHON_CODE_SLOTS];
};

static void code_destroy(void *pointer)
{
	struct python_code *code = pointer;

	g_clear_pointer(&code->symbols, g_hash_table_unref);
	g_free(code->name);
	g_free(code->file);
	g_free(code);
}

struct python_codes *python_codes_create(void)
{
	struct python_codes *codes = g_new0(struct python_codes, 1);

	codes->by_id = g_hash_table_new_full(NULL, NULL, NULL, code_destroy);
	return codes;
}

void python_codes_destroy(struct python_codes *codes)
{
	g_hash_table_unref(codes->by_id);
	g_free(codes);
}

static u64 *slot_of(struct python_codes *codes, u64 id)
{
	return &codes->kernel_slots[WL_PYTHON_CODE_HASH(id) % WL_PYTHON_CODE_SLOTS];
}

static gboolean sweep_one(void *id, void *pointer, void *codes)
{
	struct python_code *code = pointer;
	bool stays = code->is_recent;

	/* One that loses its slot just before a sweep still gets until the next. */
	code->is_recent = *slot_of(codes, KEY_INT(id)) == KEY_INT(id);
	return !stays && !code->is_recent;
}

struct python_code *python_codes_find(struct python_codes *codes, u64 id)
{
	struct python_code *code = g_hash_table_lookup(codes->by_id, INT_KEY(id));

	if (code)
		code->is_recent = true;
	return code;
}

void python_codes_add(struct python_codes *codes, const struct wl_python_code *fields,
		      const u8 *data, size_t size, bool is_from_kernel)
{
	size_t texts = fields->name_size + fields->file_size;
	struct python_code *code;

	if (fields->id == WL_PYTHON_UNREADABLE || fields->name_size > size ||
	    fields->file_size > size - fields->name_size)
		return;
	if (is_from_kernel)
		*slot_of(codes, fields->id) = fields->id;
	code = python_codes_find(codes, fields->id);
	if (code && code->is_from_kernel)
		return;
	if (!code && ++codes->added == ADDED_BETWEEN_SWEEPS) {
		g_hash_table_foreach_remove(codes->by_id, sweep_one, codes);
		codes->added = 0;
	}
	code = g_malloc(sizeof(*code) + size - texts);
	*code = (struct python_code){
		.name = python_text(data, fields->name_size, fields->name_width),
		.file = python_text(data + fields->name_size, fields->file_size,
				    fields->file_width),
		.first_line = fields->first_line,
		.is_recent = true,
		.is_from_kernel = is_from_kernel,
		.table_size = size - texts,
	};
	memcpy(code->table, data + texts, code->table_size);
	g_hash_table_insert(codes->by_id, INT_KEY(fields->id), code);
}
