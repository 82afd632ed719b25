// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading_calls.h"

#include "base/text.h"
#include "import/advice.h"

int fail_no_calls(const struct trace *trace)
{
	const char *advice =
		import_advice(catalog_property(trace->catalog, 0, "backend"), WL_GROUP_BIT(CALL));

	return fail(-ENODATA, "the trace has no function calls; %s",
		    advice ? advice : "record with -F GLOB, --instrumented or --probe");
}

int fail_no_such_call(const struct calls *calls, const char *name)
{
	const struct call_tree *tree = calls_tree(calls);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	size_t least = strlen(name) / 2 + 1;
	const char *nearest = NULL;

	for (u32 i = 0; i < tree->nodes->len; i++) {
		const char *other = call_tree_node(tree, i)->symbol->name;
		size_t distance;

		if (!g_hash_table_add(seen, (void *)other))
			continue;
		if (symbol_has_name(call_tree_node(tree, i)->symbol, name))
			return fail(-ENOENT, "%s was not called in the chosen threads and time",
				    name);
		distance = strstr(other, name) ? 2 : text_distance(name, other);
		if (distance < least) {
			least = distance;
			nearest = other;
		}
	}
	if (nearest)
		return fail(-ENOENT, "no call of '%s' was recorded; did you mean %s?", name,
			    nearest);
	return fail(-ENOENT, "no call of '%s' was recorded; 'wakeline funcs' lists those that were",
		    name);
}
