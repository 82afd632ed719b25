// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every RECORDS_PER_MARK records, a mark keeps the totals so far:
 *
 *	records  ||||||||||||||||||||||||||||||||||||||||
 *	marks    0           t1          t2     ^    t3
 *
 * The totals at ^ are those of t2, plus the few records after it. What falls in a
 * column of the screen is the difference between the totals at its two edges.
 */
#include "viewer/totals.h"

#define RECORDS_PER_MARK 32

struct totals {
	struct series *series;
	u32 nr_parts;
	share_fn share;
	const void *context;
	u64 nr_summed;
	u64 sums[TOTALS_MAX_PARTS];
	/* For every RECORDS_PER_MARK-th record: its start, and the parts' totals before it. */
	GArray *starts;
	GArray *marked;
};

struct totals *totals_create(struct series *series, u32 nr_parts, share_fn share,
			     const void *context)
{
	struct totals *totals = g_new0(struct totals, 1);

	totals->series = series;
	totals->nr_parts = nr_parts;
	totals->share = share;
	totals->context = context;
	totals->starts = g_array_new(FALSE, FALSE, sizeof(u64));
	totals->marked = g_array_new(FALSE, FALSE, sizeof(u64));
	return totals;
}

void totals_destroy(struct totals *totals)
{
	g_array_unref(totals->starts);
	g_array_unref(totals->marked);
	g_free(totals);
}

static bool share_at(const struct totals *totals, u64 index, struct share *share)
{
	u64 record[SERIES_MAX_RECORD / sizeof(u64)];

	if (!series_get(totals->series, index, record))
		return false;
	*share = totals->share(totals->context, record);
	return true;
}

static void catch_up(struct totals *totals)
{
	struct share share;

	for (; share_at(totals, totals->nr_summed, &share); totals->nr_summed++) {
		if (totals->nr_summed % RECORDS_PER_MARK == 0) {
			g_array_append_val(totals->starts, share.start);
			g_array_append_vals(totals->marked, totals->sums, totals->nr_parts);
		}
		totals->sums[share.part] += share.amount;
	}
}

static guint marks_before(const struct totals *totals, u64 time)
{
	guint low = 0, high = totals->starts->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(totals->starts, u64, middle) < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static double fraction(u64 time, u64 start, u64 end)
{
	return time >= end ? 1 : (double)(time - start) / (double)(end - start);
}

void totals_until(struct totals *totals, u64 time, u64 slack, double *before)
{
	const u64 *start, *sums;
	struct share share;
	guint marks;

	catch_up(totals);
	marks = marks_before(totals, time);
	memset(before, 0, sizeof(*before) * TOTALS_MAX_PARTS);
	if (!marks)
		return;
	start = &g_array_index(totals->starts, u64, marks - 1);
	sums = &g_array_index(totals->marked, u64, (size_t)(marks - 1) * totals->nr_parts);
	for (u32 part = 0; part < totals->nr_parts; part++)
		before[part] = (double)sums[part];

	if (marks < totals->starts->len && start[1] - start[0] <= slack) {
		for (u32 part = 0; part < totals->nr_parts; part++)
			before[part] += (double)(sums[totals->nr_parts + part] - sums[part]) *
					fraction(time, start[0], start[1]);
		return;
	}
	for (u64 i = (u64)(marks - 1) * RECORDS_PER_MARK;
	     share_at(totals, i, &share) && share.start < time; i++)
		before[share.part] += (double)share.amount * fraction(time, share.start, share.end);
}
