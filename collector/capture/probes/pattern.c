// SPDX-License-Identifier: GPL-2.0-only
#include "capture/probes/pattern.h"

#include <fnmatch.h>

#include "base/text.h"

#define MAX_SUGGESTIONS 3

/* The first colon that is not half of C++'s "::". */
static const char *find_separator(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (at[0] == ':' && at[1] != ':')
			return at;
		at += at[0] == ':';
	}
	return NULL;
}

int pattern_create(const char *text, struct pattern **result)
{
	const char *colon = find_separator(text);
	g_autofree char *binary = colon ? g_strndup(text, colon - text) : NULL;
	struct pattern *pattern;

	if (colon && (colon == text || !colon[1]))
		return fail(-EUSAGE,
			    "-F '%s': expected GLOB or BINARY:GLOB, such as libssl:'SSL_*'", text);
	pattern = g_new0(struct pattern, 1);
	pattern->text = g_strdup(text);
	pattern->glob = pattern->text + (colon ? colon + 1 - text : 0);
	pattern->binary = binary && strchr(binary, '/') && *binary != '*' ?
				  g_canonicalize_filename(binary, NULL) :
				  g_steal_pointer(&binary);
	pattern->images = g_ptr_array_new();
	*result = pattern;
	return 0;
}

void pattern_destroy(struct pattern *pattern)
{
	g_ptr_array_unref(pattern->images);
	g_free(pattern->obstacle);
	g_free(pattern->binary);
	g_free(pattern->text);
	g_free(pattern);
}

/* Names such as operator[] are not what they would be as a glob. */
static bool glob_matches(const char *glob, const char *text)
{
	return !strcmp(glob, text) || !fnmatch(glob, text, 0);
}

bool pattern_names_file(const struct pattern *pattern, const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path, *rest;

	if (strchr(pattern->binary, '/'))
		return glob_matches(pattern->binary, path);
	if (!g_str_has_prefix(name, pattern->binary))
		return glob_matches(pattern->binary, name);
	rest = name + strlen(pattern->binary);
	return !*rest || (strstr(name, ".so") && strchr(".-", *rest) &&
			  (g_ascii_isdigit(rest[1]) || g_str_has_prefix(rest, ".so")));
}

/* "ns::Box<int>::get<0>" gives "ns::Box::get". */
static char *without_templates(const char *name)
{
	GString *plain = g_string_new("");
	int depth = 0;

	for (; *name; name++) {
		depth += *name == '<';
		if (depth <= 0)
			g_string_append_c(plain, *name);
		depth -= *name == '>';
	}
	return g_string_free(plain, FALSE);
}

bool pattern_matches(const struct pattern *pattern, struct names *names, struct name *name)
{
	const char *readable = names_readable(names, name);
	g_autofree char *other = NULL;

	if (glob_matches(pattern->glob, readable) || !strcmp(pattern->glob, name->raw))
		return true;
	if (readable == name->raw)
		return false;
	if (g_str_has_prefix(pattern->glob, "_Z"))
		return glob_matches(pattern->glob, name->raw);
	if (strchr(pattern->glob, '('))
		other = readable_signature(name->raw);
	else if (strchr(readable, '<'))
		other = without_templates(readable);
	return other && glob_matches(pattern->glob, other);
}

struct suggestion {
	const char *name;
	size_t distance;
};

static size_t distance_to(const char *wanted, const char *name, size_t limit)
{
	const char *last = name + strlen(name);
	size_t length = strlen(wanted), distance = SIZE_MAX;

	/* The name without its namespace or package. */
	while (last > name && !strchr(":.", last[-1]))
		last--;
	if (strlen(name) <= length + limit)
		distance = text_distance(wanted, name);
	if (last != name && strlen(last) <= length + limit)
		distance = MIN(distance, text_distance(wanted, last));
	return distance > limit && length > 2 && strcasestr(name, wanted) ? limit : distance;
}

static void offer(GArray *best, struct suggestion offered)
{
	guint at = best->len;

	for (guint i = best->len; i--;) {
		const struct suggestion *kept = &g_array_index(best, struct suggestion, i);

		if (!strcmp(kept->name, offered.name))
			return;
		if (kept->distance > offered.distance ||
		    (kept->distance == offered.distance &&
		     strlen(kept->name) > strlen(offered.name)))
			at = i;
	}
	g_array_insert_val(best, at, offered);
	g_array_set_size(best, MIN(best->len, MAX_SUGGESTIONS));
}

static GArray *suggest(const struct pattern *pattern)
{
	GArray *best = g_array_new(FALSE, FALSE, sizeof(struct suggestion));
	g_autoptr(GString) wanted = g_string_new(pattern->glob);
	size_t limit, count;

	g_string_replace(wanted, "*", "", 0);
	limit = wanted->len / 4 + 1;
	for (guint i = 0; i < pattern->images->len; i++) {
		struct names *names = image_functions(pattern->images->pdata[i]);
		struct name *all = names_all(names, &count);

		for (size_t n = 0; n < count; n++) {
			const char *name = names_readable(names, &all[n]);
			size_t distance = distance_to(wanted->str, name, limit);

			if (distance <= limit)
				offer(best, (struct suggestion){ name, distance });
		}
	}
	return best;
}

char *pattern_explain(const struct pattern *pattern, bool *has_near)
{
	struct image *image = pattern->images->pdata[0];
	g_autoptr(GArray) near = suggest(pattern);
	GString *text = g_string_new("");

	g_string_printf(text, "no function in %s", image_path(image));
	if (pattern->images->len > 1)
		g_string_append_printf(text, " or %u more", pattern->images->len - 1);
	g_string_append_printf(text, " matches '%s'", pattern->glob);
	*has_near = near->len && g_array_index(near, struct suggestion, 0).distance <= 2;
	if (image_import_slot(image, pattern->glob)) {
		g_string_append_printf(
			text, "; it calls one in a library, which -F LIBRARY:%s would time",
			pattern->glob);
		return g_string_free(text, FALSE);
	}
	if (image_refused_debug_path(image))
		g_string_append_printf(text,
				       "; the debug file %s is of another build and was not used",
				       image_refused_debug_path(image));
	else if (!image_section(image, ".symtab", NULL) && !image_debug_path(image) &&
		 !image_is_go(image))
		g_string_append(text, "; it is stripped, so most names need its debug package");
	else if (!near->len)
		g_string_append(
			text,
			"; it may have been inlined, and --dry-run -F '*' lists what there is");
	for (guint i = 0; i < near->len; i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "; did you mean ",
				       g_array_index(near, struct suggestion, i).name);
	if (near->len)
		g_string_append_c(text, '?');
	return g_string_free(text, FALSE);
}
