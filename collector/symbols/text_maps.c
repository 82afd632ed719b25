// SPDX-License-Identifier: GPL-2.0-only
/* Names from text: the output of nm, and the maps that JIT compilers write for perf. */
#include "symbols/names.h"

#define BLANKS " \t"
#define MAX_PERF_MAP_LINE (1 << 16)
#define MAX_PERF_MAP_SIZE (1U << 30) /* a sparse file costs its maker nothing */

/* Takes a hexadecimal word, and the blanks after it. */
static bool take_hex(char **at, u64 *value, size_t least_digits)
{
	char *digits = *at + (g_ascii_strncasecmp(*at, "0x", 2) ? 0 : 2);
	size_t length = strspn(digits, "0123456789abcdefABCDEF");

	if (length < least_digits || length > 16 || !g_ascii_isspace(digits[length]))
		return false;
	*value = g_ascii_strtoull(digits, NULL, 16);
	*at = digits + length + strspn(digits + length, BLANKS);
	return true;
}

static bool is_type_letter(const char *at)
{
	return (g_ascii_isalpha(at[0]) || at[0] == '?' || at[0] == '-') && g_ascii_isspace(at[1]);
}

/* "ADDRESS [SIZE] TYPE NAME[@VERSION][<tab>FILE:LINE]". False if the line is something else. */
static bool read_nm_line(struct names *names, char *line)
{
	struct name name = {};
	char *after_file = line + strcspn(line, ":" BLANKS);
	char type;

	if (*after_file == ':') /* nm -A */
		line = after_file + 1;
	if (!take_hex(&line, &name.address, 1))
		return false;
	/* A size of one digit could not be told from the types b, d and so on; nm pads it. */
	take_hex(&line, &name.size, 2);
	if (!is_type_letter(line))
		return false;
	type = *line++;
	line += strspn(line, BLANKS);
	line[strcspn(line, "@\t")] = '\0';
	name.raw = line;
	name.flags = (type == 't' ? NAME_LOCAL : 0) | (type == 'W' ? NAME_WEAK : 0) |
		     (type == 'i' ? NAME_IFUNC : 0);
	if (*line && strchr("TtWwi", type))
		names_add(names, &name);
	return true;
}

/* A shell on Windows saves a command's output as UTF-16. */
static char *as_utf8(const char *bytes, size_t size)
{
	char *converted = NULL;

	if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
		converted = g_convert(bytes, size, "UTF-8", "UTF-16", NULL, NULL, NULL);
	return converted ?: g_strdup(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0));
}

int names_read_nm(struct names *names, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *bytes = NULL;
	g_autofree char *text = NULL;
	size_t size, before, after;
	bool understood = false;
	char *rest;

	if (!g_file_get_contents(path, &bytes, &size, &error))
		return fail(-EIO, "%s", error->message);
	names_all(names, &before);
	text = as_utf8(bytes, size);
	for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
		understood |= read_nm_line(names, g_strstrip(line));
	if (!understood)
		return fail(-EINVAL,
			    "%s: neither an ELF file nor the output of nm, whose lines read "
			    "'0000000000401136 T main'",
			    path);
	names_all(names, &after);
	if (after == before)
		return fail(-ENODATA,
			    "%s: lists no functions; run nm on a build that is not stripped", path);
	return 0;
}

static void read_perf_map_line(struct names *names, char *line)
{
	struct name name = { .flags = NAME_VERBATIM | NAME_JIT };

	if (!take_hex(&line, &name.address, 1) || !take_hex(&line, &name.size, 1))
		return;
	name.raw = g_strchomp(line);
	if (*line)
		names_add(names, &name);
}

void names_read_perf_map(struct names *names, int fd, u64 *position)
{
	g_autofree char *buffer = g_malloc(MAX_PERF_MAP_LINE);
	ssize_t size;

	while (*position < MAX_PERF_MAP_SIZE &&
	       (size = pread(fd, buffer, MAX_PERF_MAP_LINE, *position)) > 0) {
		char *line = buffer, *end;

		while ((end = memchr(line, '\n', buffer + size - line))) {
			*end = '\0';
			read_perf_map_line(names, line);
			line = end + 1;
		}
		if (line == buffer && size < MAX_PERF_MAP_LINE)
			return; /* the last line is still being written */
		*position += line == buffer ? size : line - buffer;
	}
}
