// SPDX-License-Identifier: GPL-2.0-only
/*
 * A page is megabytes of viewer, and then a block for each agent that recorded something:
 *
 *   <script class="trace-data" type="application/text">
 *   # tracer: nop
 *     app-100 [000] d..3 5.000100: sched_switch: ...
 *   </script>
 *
 * Blocks of JSON and lists of processes are skipped. Pages from before 2015 hold the
 * text in a JavaScript string instead, with \n\ at the end of each line.
 */
#include "import/systrace.h"

static bool starts_with(const char *text, const char *prefix)
{
	return !g_ascii_strncasecmp(text, prefix, strlen(prefix));
}

static char *in_block(enum page_place *place, char *line)
{
	const char *start = line + strspn(line, " \t");
	char *end = strstr(line, "</script>");

	if (*place == PAGE_BLOCK_START && *start) {
		bool is_other = *start == '{' || *start == '[' ||
				starts_with(start, "PROCESS DUMP") ||
				starts_with(start, "# CGROUP DUMP") || starts_with(start, "USER ");

		*place = is_other ? PAGE_VIEWER : PAGE_BLOCK;
		if (is_other)
			return NULL;
	}
	if (end) {
		*end = '\0';
		*place = PAGE_VIEWER;
	}
	return line;
}

static char *in_string(enum page_place *place, char *line)
{
	char *end = g_strrstr(line, "\\n");

	if (!g_str_has_suffix(g_strchomp(line), "\\")) {
		*place = PAGE_VIEWER;
		end = end ?: strrchr(line, '"');
	}
	if (end)
		*end = '\0';
	return line;
}

char *systrace_filter(enum page_place *place, char *line)
{
	char *start = line + strspn(line, " \t");

	switch (*place) {
	case PAGE_UNDECIDED:
		if (starts_with(start, "<!DOCTYPE html") || starts_with(start, "<html")) {
			*place = PAGE_VIEWER;
			return NULL;
		}
		*place = *start ? PAGE_IS_NONE : PAGE_UNDECIDED;
		return line;
	case PAGE_VIEWER:
		if (starts_with(start, "var linuxPerfData = \"\\"))
			*place = PAGE_STRING;
		if (!starts_with(start, "<script") || !strchr(start, '>') ||
		    !g_strstr_len(start, strchr(start, '>') - start, "class=\"trace-data\""))
			return NULL;
		*place = PAGE_BLOCK_START;
		return in_block(place, strchr(start, '>') + 1);
	case PAGE_BLOCK_START:
	case PAGE_BLOCK:
		return in_block(place, line);
	case PAGE_STRING:
		return in_string(place, line);
	default:
		return line;
	}
}

/* ftrace's text starts with short lines. An agent's JSON is one line, with the block's end in it. */
bool systrace_skips_long_line(enum page_place *place)
{
	if (*place == PAGE_BLOCK_START)
		*place = PAGE_VIEWER;
	return *place == PAGE_VIEWER;
}
