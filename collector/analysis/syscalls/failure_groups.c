// SPDX-License-Identifier: GPL-2.0-only
/*
 * A build fails in the same few ways in each of its processes, and the commonest way would fill
 * any list. Sorted, the failures of a group are neighbours, and so are those of an object:
 *
 *	openat    ENOENT  a.h   cc1/10    2	openat ENOENT      6, in 2 processes
 *	openat    ENOENT  a.h   cc1/11    3	    a.h            5, in 2
 *	openat    ENOENT  b.h   cc1/11    1	    b.h            1, in 1
 *	readlink  EINVAL  /usr  cc1/10  900	readlink EINVAL  900, in 1
 */
#include "analysis/syscalls/failure_groups.h"

#include "base/ranking.h"

typedef int (*failure_order)(const struct syscall_failure *a, const struct syscall_failure *b);

static int by_kind(const struct syscall_failure *a, const struct syscall_failure *b)
{
	return strcmp(a->name, b->name) ?: least_first(a->ret, b->ret);
}

static int by_object(const struct syscall_failure *a, const struct syscall_failure *b)
{
	return by_kind(a, b) ?: strcmp(a->subject, b->subject);
}

static int compare_failures(const void *left, const void *right)
{
	return by_object(*(void *const *)left, *(void *const *)right);
}

static int compare_sums(const void *left, const void *right)
{
	const struct failure_sum *a = left, *b = right;

	return least_first(a->routine, b->routine) ?: most_first(a->count, b->count);
}

static int compare_groups(const void *left, const void *right)
{
	const struct failure_group *a = left, *b = right;

	return compare_sums(&a->sum, &b->sum);
}

/* Sums the failures from *next on that equal it in this order, and steps past them. */
static struct failure_sum sum_run(const GPtrArray *sorted, guint *next, failure_order order)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	struct failure_sum sum = { .last = sorted->pdata[*next], .routine = true };

	for (; *next < sorted->len && !order(sum.last, sorted->pdata[*next]); ++*next) {
		const struct syscall_failure *failure = sorted->pdata[*next];

		sum.count += failure->count;
		sum.nr_processes += g_hash_table_add(processes, failure->thread->process);
		sum.routine &= syscall_failure_is_routine(failure);
		if (failure->time > sum.last->time)
			sum.last = failure;
	}
	return sum;
}

/* A syscall's row also counts the failures for which the list had no more room. */
static u64 full_count(const struct syscall_stats *stats, const struct failure_sum *sum)
{
	for (guint i = 0; i < stats->rows->len; i++) {
		const struct syscall_row *row = stats->rows->pdata[i];

		if (row->name != sum->last->name)
			continue;
		for (guint j = 0; j < row->by_errno->len; j++)
			if (g_array_index(row->by_errno, struct errno_count, j).ret ==
			    sum->last->ret)
				return g_array_index(row->by_errno, struct errno_count, j).count;
	}
	return sum->count;
}

static void group_release(void *pointer)
{
	struct failure_group *group = pointer;

	g_array_unref(group->objects);
}

GArray *failure_groups(const struct syscall_stats *stats)
{
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct failure_group));
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();

	g_array_set_clear_func(groups, group_release);
	g_ptr_array_extend(sorted, stats->failures, NULL, NULL);
	g_ptr_array_sort(sorted, compare_failures);
	for (guint next = 0, end = 0; next < sorted->len;) {
		struct failure_group group = {
			.sum = sum_run(sorted, &end, by_kind),
			.objects = g_array_new(FALSE, FALSE, sizeof(struct failure_sum)),
		};

		while (next < end) {
			struct failure_sum object = sum_run(sorted, &next, by_object);

			g_array_append_val(group.objects, object);
		}
		group.sum.count = full_count(stats, &group.sum);
		g_array_sort(group.objects, compare_sums);
		g_array_append_val(groups, group);
	}
	g_array_sort(groups, compare_groups);
	return groups;
}
