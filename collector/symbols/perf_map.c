// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each line is an address, a size and a label:
 *
 *	7f00 80 JS:*render /srv/app.js:7:16		render, in /srv/app.js at line 7
 *	7f40 20 int Cart.total(java.util.List)		Cart.total
 *
 * Nothing says that code was freed, so a line removes all that it overlaps: here, render. V8 adds
 * to its file, and the JVM writes the whole of it each time that it is asked.
 */
#include "symbols/perf_map.h"

#define MAX_LINE (1 << 16)
#define MAX_FILE_SIZE (1U << 30) /* a sparse file costs its maker nothing */
#define MAX_LABEL 1024
#define TAIL_SIZE 256

struct perf_map {
	GTree *code; /* the keys are struct jit_code */
	GTree *earlier; /* what the file had before it was written anew, until a line overlaps it */
	GQueue doubtful; /* symbols */
	u64 position;
	char tail[TAIL_SIZE]; /* what the file had just before there */
};

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right, void *unused)
{
	const struct jit_code *a = left, *b = right;

	return (a->start >= b->end) - (b->start >= a->end);
}

struct perf_map *perf_map_create(void)
{
	struct perf_map *map = g_new0(struct perf_map, 1);

	map->code = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
	map->earlier = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
	return map;
}

void perf_map_destroy(struct perf_map *map)
{
	g_tree_unref(map->code);
	g_tree_unref(map->earlier);
	g_queue_clear(&map->doubtful);
	g_free(map);
}

static bool take_hex(char **at, u64 *value)
{
	char *end;

	*value = g_ascii_strtoull(*at, &end, 16);
	if (!g_ascii_isxdigit(**at) || (*end != ' ' && *end != '\t'))
		return false;
	*at = end + strspn(end, " \t");
	return true;
}

static void compare_with_earlier(struct perf_map *map, struct jit_code *code)
{
	const struct jit_code *old;

	while ((old = g_tree_lookup(map->earlier, code))) {
		if (!strcmp(old->label, code->label))
			code->symbol = old->symbol;
		else if (old->has_run)
			g_queue_push_tail(&map->doubtful, INT_KEY(old->symbol));
		g_tree_remove(map->earlier, old);
	}
}

static void add_line(struct perf_map *map, char *line)
{
	struct jit_code *code;
	u64 start, size;
	size_t length;

	if (!take_hex(&line, &start) || !take_hex(&line, &size) || start + size <= start)
		return;
	length = strnlen(g_strchomp(line), MAX_LABEL);
	if (!length)
		return;
	code = g_malloc0(sizeof(*code) + length + 1);
	code->start = start;
	code->end = start + size;
	memcpy(code->label, line, length);
	compare_with_earlier(map, code);
	while (g_tree_remove(map->code, code))
		continue;
	g_tree_insert(map->code, code, code);
}

static bool read_tail(const struct perf_map *map, int fd, char tail[TAIL_SIZE])
{
	ssize_t size = MIN(map->position, TAIL_SIZE);

	memset(tail, 0, TAIL_SIZE);
	return pread(fd, tail, size, map->position - size) == size;
}

bool perf_map_read(struct perf_map *map, int fd)
{
	g_autofree char *buffer = g_malloc(MAX_LINE);
	u64 before;
	ssize_t size;

	if (!read_tail(map, fd, buffer) || memcmp(buffer, map->tail, TAIL_SIZE)) {
		g_tree_unref(map->earlier);
		map->earlier = map->code;
		map->code = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
		map->position = 0;
	}
	before = map->position;
	while (map->position < MAX_FILE_SIZE &&
	       (size = pread(fd, buffer, MAX_LINE, map->position)) > 0) {
		char *line = buffer, *end;

		while ((end = memchr(line, '\n', buffer + size - line))) {
			*end = '\0';
			add_line(map, line);
			line = end + 1;
		}
		if (line == buffer && size < MAX_LINE)
			break; /* the last line is still being written */
		map->position += line == buffer ? size : line - buffer;
	}
	read_tail(map, fd, map->tail);
	return map->position != before;
}

u32 perf_map_take_doubtful(struct perf_map *map)
{
	return KEY_INT(g_queue_pop_head(&map->doubtful));
}

struct jit_code *perf_map_find(const struct perf_map *map, u64 address)
{
	struct jit_code place = { address, address + 1 };

	/* A range that wraps would be equal to any. */
	return place.end ? g_tree_lookup(map->code, &place) : NULL;
}

/* Takes ":DIGITS" off the end. */
static bool cut_number(char *text, u32 *number)
{
	char *colon = strrchr(text, ':');
	guint64 value;

	if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT32_MAX, &value, NULL))
		return false;
	*colon = '\0';
	*number = value;
	return true;
}

/* "NAME FILE:LINE:COLUMN". Both may hold spaces, and the name may be empty. */
static struct jit_name parse_script(const char *label)
{
	g_autofree char *text = g_strdup(label + (*label && strchr("~^+*", *label)));
	char *gap = strstr(text, " /") ?: strstr(text, " file:") ?: strrchr(text, ' ');
	struct jit_name name = {};

	if (gap && cut_number(gap, &name.line))
		cut_number(gap, &name.line);
	name.file = g_strdup(gap ? gap + 1 : "");
	if (gap)
		*gap = '\0';
	name.function = g_strdup(*text ? text : "(anonymous)");
	return name;
}

struct jit_name jit_name_parse(const char *label)
{
	static const char *const script_tags[] = {
		"JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"
	};
	const char *space = strchr(label, ' '), *open = strchr(label, '(');

	for (size_t i = 0; i < ARRAY_SIZE(script_tags); i++)
		if (g_str_has_prefix(label, script_tags[i]))
			return parse_script(label + strlen(script_tags[i]));
	/* The pattern may have been made from the program's data. */
	if (g_str_has_prefix(label, "RegExp:") || g_str_has_prefix(label, "RegExp."))
		return (struct jit_name){ g_strdup("(regular expression)"), g_strdup("") };
	/* "TYPE CLASS.METHOD(TYPES)" */
	if (space && open > space && g_str_has_suffix(open, ")") &&
	    !memchr(space + 1, ' ', open - space - 1) && memchr(space, '.', open - space))
		return (struct jit_name){ g_strndup(space + 1, open - space - 1), g_strdup("") };
	return (struct jit_name){ g_strdup(label), g_strdup("") };
}

void jit_name_release(struct jit_name *name)
{
	g_free(name->function);
	g_free(name->file);
}
