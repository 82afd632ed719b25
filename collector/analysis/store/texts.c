// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/store/texts.h"

void texts_init(struct texts *texts)
{
	texts->by_id = g_ptr_array_new_with_free_func(g_free);
	texts->ids = g_hash_table_new(g_str_hash, g_str_equal);
	texts_add(texts, g_strdup(""));
}

void texts_release(struct texts *texts)
{
	g_hash_table_unref(texts->ids);
	g_ptr_array_unref(texts->by_id);
}

u32 texts_add(struct texts *texts, char *text)
{
	void *id;

	if (g_hash_table_lookup_extended(texts->ids, text, NULL, &id)) {
		g_free(text);
		return KEY_INT(id);
	}
	g_hash_table_insert(texts->ids, text, INT_KEY(texts->by_id->len));
	g_ptr_array_add(texts->by_id, text);
	return texts->by_id->len - 1;
}
