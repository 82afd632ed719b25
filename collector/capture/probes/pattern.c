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

/* How the character changes the depth of angle brackets. Rust has "fn() -> T" inside them. */
static int bracket_step(const char *name, const char *at)
{
	return (*at == '<') - (*at == '>' && (at == name || at[-1] != '-'));
}

/* "ns::Box<int>::get<0>" and "ns::Box<i32>::get::<0>" give "ns::Box::get". */
static char *without_templates(const char *name)
{
	GString *plain = g_string_new("");
	int depth = 0;

	for (const char *at = name; *at; at++) {
		int step = bracket_step(name, at);

		if (g_str_has_prefix(at, "::<"))
			at++;
		else if (depth + MAX(step, 0) <= 0)
			g_string_append_c(plain, *at);
		depth += step;
	}
	return g_string_free(plain, FALSE);
}

static bool matches_with_or_without_templates(const char *glob, const char *name)
{
	g_autofree char *plain = strchr(name, '<') ? without_templates(name) : NULL;

	return glob_matches(glob, name) || (plain && glob_matches(glob, plain));
}

static bool method_matches(const char *glob, const char *type, const char *end, const char *method)
{
	static const char *const qualifiers[] = { "&", "mut ", "dyn " };
	g_autofree char *path = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
		if (g_str_has_prefix(type, qualifiers[i]))
			type += strlen(qualifiers[i]);
	path = g_strdup_printf("%.*s%s", (int)MAX(end - type, 0), type, method);
	return matches_with_or_without_templates(glob, path);
}

/*
 * Rust writes a method as <shop::Cart<u32>>::add, <shop::Cart as shop::Priced>::price or
 * app::<impl shop::Priced for u32>::price. It can be asked for by its type or by its trait.
 */
static bool rust_method_matches(const char *glob, const char *name)
{
	const char *impl = strstr(name, "::<impl ");
	const char *start = *name == '<' ? name + 1 : impl ? impl + strlen("::<impl ") : NULL;
	const char *separator = *name == '<' ? " as " : " for ", *split = NULL, *end = start;

	for (int depth = 1; end && *end && (depth += bracket_step(name, end)); end++)
		if (depth == 1 && !split && g_str_has_prefix(end, separator))
			split = end;
	return end && *end &&
	       (method_matches(glob, start, split ?: end, end + 1) ||
		(split && method_matches(glob, split + strlen(separator), end, end + 1)));
}

bool pattern_matches(const struct pattern *pattern, struct names *names, struct name *name)
{
	const char *readable = names_readable(names, name);
	g_autofree char *other = NULL;

	if (glob_matches(pattern->glob, readable) || !strcmp(pattern->glob, name->raw))
		return true;
	if (readable == name->raw)
		return false;
	if (g_str_has_prefix(pattern->glob, "_Z") || g_str_has_prefix(pattern->glob, "_R"))
		return glob_matches(pattern->glob, name->raw);
	if (!strchr(pattern->glob, '('))
		return matches_with_or_without_templates(pattern->glob, readable) ||
		       rust_method_matches(pattern->glob, readable);
	other = readable_signature(name->raw);
	return glob_matches(pattern->glob, other);
}

bool pattern_matches_in(const struct pattern *pattern, struct image *image)
{
	struct names *names = image_functions(image);
	size_t count;

	for (struct name *name = names_all(names, &count); count--; name++)
		if (pattern_matches(pattern, names, name))
			return true;
	return false;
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
