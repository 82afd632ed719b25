// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/rounds.h"

#include <stdio.h>

#define MOST_SPOILED_ROUNDS 6

static int compare_values(const void *left, const void *right)
{
	s64 a = *(const s64 *)left, b = *(const s64 *)right;

	return (a > b) - (a < b);
}

s64 median_of(GArray *values)
{
	if (!values->len)
		test_fail("there is no round to take the median of");
	g_array_sort(values, compare_values);
	return g_array_index(values, s64, values->len / 2);
}

void require_counted_loss(const char *trace)
{
	json_t *info = WAKELINE_JSON("info", "-i", trace);

	if (!j_int(info, "lost") && (test_in_vm() || !j_int(info, "missed_switches")))
		test_fail("time is unknown, with no events lost and %" PRId64 " switches missed",
			  j_int(info, "missed_switches"));
}

bool round_is_spoiled(const char *trace, s64 unknown_ns)
{
	static int spoiled;

	if (!unknown_ns)
		return false;
	require_counted_loss(trace);
	if (++spoiled > MOST_SPOILED_ROUNDS)
		test_fail("losses spoiled %d rounds", spoiled);
	fprintf(stderr, "# recording again: a loss left %" PRId64 " ns unknown\n", unknown_ns);
	return true;
}
