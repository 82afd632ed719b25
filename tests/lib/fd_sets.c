// SPDX-License-Identifier: GPL-2.0-only
#include "fd_sets.h"

#include <stdlib.h>
#include <string.h>

#include "recorded/recording.h"

#define PREFIX "waits on "

static uint64_t expected_set(const char *line)
{
	uint64_t set = 1ULL << 63;

	if (!strncmp(line, "anything", strlen("anything")))
		return UINT64_MAX;
	for (char *end; *line == ' ' || (*line >= '0' && *line <= '9'); line = end)
		set |= 1ULL << strtol(line, &end, 10) % 63;
	return set;
}

void check_fd_sets(const char *output)
{
	json_t *entries = events_named("wakeline.data", "sys_enter"), *entry;
	size_t i;

	json_array_foreach(entries, i, entry) {
		const char *name = j_str(entry, "syscall");

		if (!strstr(name, "poll") && !strstr(name, "select"))
			continue;
		output = strstr(output, PREFIX);
		if (!output)
			test_fail("a %s() that the program did not make", name);
		output += strlen(PREFIX);
		if (expected_set(output) != (uint64_t)j_int(entry, "arg"))
			test_fail("%s() on %.*s has the set %#lx", name, (int)strcspn(output, "\n"),
				  output, j_int(entry, "arg"));
	}
	if (strstr(output, PREFIX))
		test_fail("not recorded: %s", strstr(output, PREFIX));
}
