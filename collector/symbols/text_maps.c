// SPDX-License-Identifier: GPL-2.0-only
/* Names from the output of nm. */
#include <fcntl.h>

#include "base/line_reader.h"
#include "symbols/names.h"

#define BLANKS " \t"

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

int names_read_nm(struct names *names, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), got;
	struct line_reader *reader;
	bool understood = false;
	size_t before, after;
	char *line;

	if (fd < 0)
		return fail_errno("%s", path);
	names_all(names, &before);
	reader = line_reader_create(fd);
	while ((got = line_reader_next(reader, &line)) > 0)
		understood |= got == LINE_READ && read_nm_line(names, g_strstrip(line));
	line_reader_destroy(reader);
	if (got < 0)
		return fail(got, "%s: %s", path, failure(got));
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
