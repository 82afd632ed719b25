// SPDX-License-Identifier: GPL-2.0-only
/*
 * A random sample of a million requests would lose the few slow ones, which are what one looks
 * for. So the plot is cut into cells, and the slowest request in each stands for the others:
 *
 *	length |   |   | . |   |        |   |   | 1 |   |
 *	(log)  |.  |   |   |  .|   =>   | 1 |   |   | 1 |
 *	       |:::|:::|:::|:::|        | 6 | 6 | 6 | 6 |
 *	               start
 *
 * Only crowds are thinned, and every request is within a cell of a point that is no quicker.
 */
#include "analysis/requests/request_plot.h"

#include <math.h>

#include "base/ranking.h"

/* The plot is about this much wider than it is high. */
#define COLUMNS_PER_ROW 4

struct extent {
	u64 first_start;
	u64 last_start;
	double log_shortest;
	double log_longest;
};

static struct request_point point_of(const struct request_list *list, guint index)
{
	struct request request;

	request_list_get(list, list->whole, index, &request);
	return (struct request_point){ request.start, request_ns(&request), request.served.id,
				       index, 1 };
}

static struct extent extent_of(const struct request_list *list)
{
	struct extent extent = { UINT64_MAX, 0, log1p((double)list->durations.min),
				 log1p((double)list->durations.max) };

	for (guint i = 0; i < list->whole->len; i++) {
		u64 start = point_of(list, i).start;

		extent.first_start = MIN(extent.first_start, start);
		extent.last_start = MAX(extent.last_start, start);
	}
	return extent;
}

static size_t step_of(double offset, double range, size_t steps)
{
	return offset > 0 && range > 0 ?
		       (size_t)MIN(offset / range * (double)steps, (double)(steps - 1)) :
		       0;
}

static void add_thinned(GArray *points, const struct request_list *list, u32 max_points)
{
	size_t rows = MAX((size_t)sqrt((double)max_points / COLUMNS_PER_ROW), 1);
	size_t columns = MAX(max_points / rows, 1);
	g_autofree struct request_point *cells = g_new0(struct request_point, rows * columns);
	struct extent extent = extent_of(list);

	for (guint i = 0; i < list->whole->len; i++) {
		struct request_point point = point_of(list, i);
		size_t column = step_of((double)(point.start - extent.first_start),
					(double)(extent.last_start - extent.first_start), columns);
		size_t row = step_of(log1p((double)point.ns) - extent.log_shortest,
				     extent.log_longest - extent.log_shortest, rows);
		struct request_point *cell = &cells[column * rows + row];

		point.stands_for = ++cell->stands_for;
		if (point.stands_for == 1 || point.ns > cell->ns)
			*cell = point;
	}
	for (size_t i = 0; i < rows * columns; i++)
		if (cells[i].stands_for)
			g_array_append_val(points, cells[i]);
}

static int earliest_first(const void *a, const void *b)
{
	const struct request_point *first = a, *second = b;

	return least_first(first->start, second->start) ?: least_first(first->id, second->id);
}

GArray *request_plot(const struct request_list *list, u32 max_points)
{
	GArray *points = g_array_new(FALSE, FALSE, sizeof(struct request_point));

	if (list->whole->len > max_points) {
		add_thinned(points, list, max_points);
	} else {
		for (guint i = 0; i < list->whole->len; i++) {
			struct request_point point = point_of(list, i);

			g_array_append_val(points, point);
		}
	}
	g_array_sort(points, earliest_first);
	return points;
}
