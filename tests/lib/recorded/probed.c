// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/probed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *probed_copy(const char *name)
{
	return private_copy(workload_path(strf("funcs/%s", name)));
}

static json_t *rows_of(json_t *funcs, const char *binary, const char *name)
{
	json_t *named = j_where(funcs, "functions", "name", name), *rows = json_array(), *row;
	size_t i;

	json_array_foreach(named, i, row)
		if (!strcmp(strrchr(j_str(row, "binary"), '/') + 1, binary))
			json_array_append(rows, row);
	return rows;
}

json_t *probed_row(json_t *funcs, const char *binary, const char *name)
{
	json_t *rows = rows_of(funcs, binary, name);

	if (json_array_size(rows) != 1)
		test_fail("%s has %zu rows for %s", binary, json_array_size(rows), name);
	return json_array_get(rows, 0);
}

int64_t probed_calls(json_t *funcs, const char *binary, const char *name)
{
	return j_sum(rows_of(funcs, binary, name), "", "calls");
}

int probed_check_calls(json_t *funcs, const char *binary, const char *output)
{
	json_t *truth = json_object(), *count;
	const char *name;
	char *rest;

	for (char *line = strtok_r(strf("%s", output), "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		long calls = strncmp(line, "calls ", 6) ? 0 : strtol(line + 6, &line, 10);

		if (calls)
			json_object_set_new(truth, line + 1,
					    json_integer(calls + json_integer_value(json_object_get(
									 truth, line + 1))));
	}
	json_object_foreach(truth, name, count)
		if (probed_calls(funcs, binary, name) != json_integer_value(count))
			test_fail("%s: %s was called %lld times, not %lld", binary, name,
				  json_integer_value(count),
				  (long long)probed_calls(funcs, binary, name));
	return json_object_size(truth);
}

void probed_await_recording(void)
{
	/* The file gets its name only then. */
	WAIT_UNTIL(!access("wakeline.data", F_OK));
}

int probed_order(struct child *host, int number, const char *text)
{
	child_send(host, strf("%s\n", text));
	return child_truth_int(host, strf("probed%d", number));
}

void probed_tell(struct child *target, const char *text, int *done)
{
	child_send(target, strf("%s\n", text));
	child_wait_for(target, strf("done %d\n", ++*done));
}
