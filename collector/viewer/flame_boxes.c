// SPDX-License-Identifier: GPL-2.0-only
/*
 * A search must also find what is too narrow to see, and a zoom must show it. So a box brings its
 * narrow descendants along, as bare numbers that take a fifth of the room:
 *
 *	[ main                     ]     { "name": "main", "narrow": [ a, its callee b, c ] }
 *	[ parse            ][a][c]       { "name": "parse" }
 *	                    [b]
 *
 * Where even those are too many, the narrowest are left out. The page can tell, since a box is
 * then wider than its own time and its children's.
 */
#include "viewer/flame_boxes.h"

#include "analysis/samples/samples.h"
#include "base/text.h"

/* A box that is narrower than this part of the graph is narrow, whatever the limit. */
#define RESOLUTION 4000
/* These two are for each box of the limit. */
#define NARROW_BOXES 16
#define NARROW_NAME_BYTES 128
#define MAX_NAME 300
#define MAX_PLAIN_LABEL 48

struct writer {
	struct json *json;
	u64 min_wide;
	u64 min_narrow;
	GPtrArray *named; /* a narrow node of each name */
	GHashTable *name_indexes; /* into those. A flame keeps one copy of each name */
	u64 name_bytes;
};

/* "std::map<int, int>::find(int) const" gives "std::map<…>::find(…) const". */
static char *without_arguments(const char *name)
{
	GString *label = g_string_new(NULL);
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (strchr(">)", *at) && !--depth && !strchr("<(", at[-1]))
			g_string_append(label, "…");
		if (depth < 0)
			break;
		if (!depth)
			g_string_append_c(label, *at);
		depth += strchr("<(", *at) != NULL;
	}
	/* As for operator<: these are no brackets. */
	if (depth)
		g_string_assign(label, name);
	return g_string_free(label, FALSE);
}

static void put_name(struct json *json, const char *whole)
{
	g_autofree char *name = text_fit(whole, MAX_NAME);

	json_put_string(json, "name", name);
	if (strlen(whole) > MAX_PLAIN_LABEL) {
		g_autofree char *shortened = without_arguments(whole);
		g_autofree char *label = text_fit(shortened, MAX_NAME / 2);

		if (strlen(shortened) < strlen(whole))
			json_put_string(json, "label", label);
	}
}

static const struct flame_node *next_of_width(const struct flame_node *node, u64 least)
{
	for (node = flame_next(node, true); node && node->total < least;)
		node = flame_next(node, false);
	return node;
}

static u64 count_boxes(const struct flame *flame, u64 least)
{
	u64 count = 0;

	for (const struct flame_node *node = flame->root; node; node = next_of_width(node, least))
		count++;
	return count;
}

static void name_narrow_boxes(struct writer *writer, const struct flame *flame)
{
	g_ptr_array_set_size(writer->named, 0);
	g_hash_table_remove_all(writer->name_indexes);
	writer->name_bytes = 0;
	for (const struct flame_node *node = flame->root; node;
	     node = next_of_width(node, writer->min_narrow)) {
		if (node->total >= writer->min_wide ||
		    g_hash_table_contains(writer->name_indexes, node->name))
			continue;
		g_hash_table_insert(writer->name_indexes, (void *)node->name,
				    INT_KEY(writer->named->len));
		g_ptr_array_add(writer->named, (void *)node);
		writer->name_bytes += strlen("{\"name\":\"\"},") + strnlen(node->name, MAX_NAME);
	}
}

static void choose_widths(struct writer *writer, const struct flame *flame, u64 limit)
{
	writer->min_wide = flame->root->total / RESOLUTION + 1;
	while (writer->min_wide <= flame->root->total / 2 &&
	       count_boxes(flame, writer->min_wide) > limit)
		writer->min_wide *= 2;

	for (writer->min_narrow = 1;; writer->min_narrow *= 2) {
		bool has_none = writer->min_narrow >= writer->min_wide;

		writer->min_narrow = MIN(writer->min_narrow, writer->min_wide);
		if (!has_none && count_boxes(flame, writer->min_narrow) > limit * NARROW_BOXES)
			continue;
		name_narrow_boxes(writer, flame);
		if (has_none || writer->name_bytes <= limit * NARROW_NAME_BYTES)
			return;
	}
}

static void put_narrow_tree(const struct writer *writer, const struct flame_node *top)
{
	const struct flame_node *node = top;

	do {
		const u64 numbers[] = {
			KEY_INT(g_hash_table_lookup(writer->name_indexes, node->name)),
			node->kind,
			node->depth,
			node->total,
			node->self,
			node->samples,
		};

		for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
			json_put_uint(writer->json, NULL, numbers[i]);
		node = next_of_width(node, writer->min_narrow);
	} while (node && node->depth > top->depth);
}

static void put_narrow_children(const struct writer *writer, const struct flame_node *node)
{
	bool has_any = false;

	for (const struct flame_node *child = node->first_child; child; child = child->next) {
		if (child->total >= writer->min_wide || child->total < writer->min_narrow)
			continue;
		if (!has_any)
			json_begin_array(writer->json, "narrow");
		has_any = true;
		put_narrow_tree(writer, child);
	}
	if (has_any)
		json_end_array(writer->json);
}

static void put_root_members(const struct writer *writer)
{
	json_put_uint(writer->json, "telling_samples", MIN_TELLING_SAMPLES);
	json_begin_array(writer->json, "names");
	for (guint i = 0; i < writer->named->len; i++) {
		json_begin_object(writer->json, NULL);
		put_name(writer->json, ((const struct flame_node *)writer->named->pdata[i])->name);
		json_end_object(writer->json);
	}
	json_end_array(writer->json);
}

static void put_box(const struct writer *writer, const struct flame_node *node)
{
	struct json *json = writer->json;

	json_begin_object(json, NULL);
	put_name(json, node->name);
	json_put_uint(json, "kind", node->kind);
	json_put_uint(json, "depth", node->depth);
	json_put_uint(json, "offset", node->offset);
	json_put_uint(json, "total", node->total);
	json_put_uint(json, "self", node->self);
	if (node->samples)
		json_put_uint(json, "samples", node->samples);
	put_narrow_children(writer, node);
	if (!node->parent)
		put_root_members(writer);
	json_end_object(json);
}

void flame_boxes_json(struct json *json, const char *key, const struct flame *flame, u64 limit)
{
	g_autoptr(GPtrArray) named = g_ptr_array_new();
	g_autoptr(GHashTable) name_indexes = g_hash_table_new(NULL, NULL);
	struct writer writer = { json, .named = named, .name_indexes = name_indexes };

	choose_widths(&writer, flame, limit);
	json_begin_array(json, key);
	for (const struct flame_node *node = flame->root; node && node->total;
	     node = next_of_width(node, writer.min_wide))
		put_box(&writer, node);
	json_end_array(json);
}
