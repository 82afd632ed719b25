// SPDX-License-Identifier: GPL-2.0-only
#include "trace/gaps.h"

static struct gap *gap_at(const struct gaps *gaps, guint index)
{
	return &g_array_index(gaps->all, struct gap, index);
}

void gaps_add(struct gaps *gaps, struct gap gap)
{
	if (!gaps->all)
		gaps->all = g_array_new(FALSE, FALSE, sizeof(gap));
	if (gaps->all->len && gap.start <= gaps->end)
		gap_at(gaps, gaps->all->len - 1)->end = MAX(gaps->end, gap.end);
	else
		g_array_append_val(gaps->all, gap);
	gaps->end = MAX(gaps->end, gap.end);
}

void gaps_release(struct gaps *gaps)
{
	g_clear_pointer(&gaps->all, g_array_unref);
}

void gaps_forget_before(struct gaps *gaps, u64 time)
{
	guint over = 0;

	while (gaps->all && over < gaps->all->len && gap_at(gaps, over)->end <= time)
		over++;
	if (over)
		g_array_remove_range(gaps->all, 0, over);
}

bool gaps_around(const struct gaps *gaps, u64 from, u64 to, struct gap *hull)
{
	guint first = 0, end = gaps->all ? gaps->all->len : 0;

	while (end && gap_at(gaps, end - 1)->start >= to)
		end--;
	for (guint high = end; first < high;) {
		guint middle = first + (high - first) / 2;

		if (gap_at(gaps, middle)->end <= from)
			first = middle + 1;
		else
			high = middle;
	}
	if (first == end)
		return false;
	*hull = (struct gap){ gap_at(gaps, first)->start, gap_at(gaps, end - 1)->end };
	return true;
}
