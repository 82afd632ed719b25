// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plot the reference's time minus the own against the own. The true offset is a
 * line that passes above each message received and below each one sent:
 *
 *   offset      s        s            s       sent
 *            ---------------------------      the fit
 *                  r         r     r          received
 *                                      own time
 *
 * The line with the most room is chosen, and the error is how far any other that
 * passes between them strays from it.
 */
#include "trace/merge/clock_fit.h"

#include <math.h>
#include <stdlib.h>

/* NTP slews each of two clocks by at most 500 ppm. The wider limit is a second try. */
#define USUAL_DRIFT 1e-3
#define WORST_DRIFT 5e-2
#define BISECTIONS 48
/* A retransmission whose original was not recorded can seem to arrive too early. */
#define MAX_IGNORED_SHARE 8

struct point {
	double x;
	double y;
};

struct side {
	struct point *points;
	size_t count;
	double sign; /* 1 if the line must pass above them, -1 if below */
};

struct corridor {
	struct side floor;
	struct side ceiling;
};

static double height(const struct point *point, double slope)
{
	return point->y - slope * point->x;
}

/* The point that a line of this slope meets first. */
static const struct point *nearest(const struct side *side, double slope)
{
	const struct point *best = side->points;
	double most = side->sign * height(best, slope);

	for (size_t i = 1; i < side->count; i++) {
		double reach = side->sign * height(&side->points[i], slope);

		if (reach > most) {
			most = reach;
			best = &side->points[i];
		}
	}
	return best;
}

static double limit(const struct side *side, double slope)
{
	return height(nearest(side, slope), slope);
}

static double room(const struct corridor *corridor, double slope)
{
	return limit(&corridor->ceiling, slope) - limit(&corridor->floor, slope);
}

/* The room is concave in the slope, and grows while the floor is met later than the ceiling. */
static double best_slope(const struct corridor *corridor, double max_drift)
{
	double low = -max_drift, high = max_drift;

	for (int i = 0; i < BISECTIONS; i++) {
		double slope = (low + high) / 2;

		if (nearest(&corridor->floor, slope)->x > nearest(&corridor->ceiling, slope)->x)
			low = slope;
		else
			high = slope;
	}
	return (low + high) / 2;
}

/* The slope with any room that is nearest to the bound. */
static double extreme_slope(const struct corridor *corridor, double fits, double bound)
{
	for (int i = 0; i < BISECTIONS; i++) {
		double slope = (fits + bound) / 2;

		*(room(corridor, slope) >= 0 ? &fits : &bound) = slope;
	}
	return fits;
}

struct ordering {
	double slope;
	double sign;
};

static int farthest_first(const void *a, const void *b, void *context)
{
	const struct ordering *by = context;
	double difference = by->sign * (height(a, by->slope) - height(b, by->slope));

	return (difference > 0) - (difference < 0);
}

static bool ignore_nearest(struct side *side, size_t original, size_t count, double slope)
{
	count = MIN(count, original / MAX_IGNORED_SHARE - (original - side->count));
	qsort_r(side->points, side->count, sizeof(struct point), farthest_first,
		&(struct ordering){ slope, side->sign });
	side->count -= count;
	return count;
}

static bool find_slope(struct corridor *corridor, double max_drift, double *slope)
{
	size_t floors = corridor->floor.count, ceilings = corridor->ceiling.count;

	for (size_t count = 1;; count *= 2) {
		bool changed;

		*slope = best_slope(corridor, max_drift);
		if (room(corridor, *slope) >= 0)
			return true;
		changed = ignore_nearest(&corridor->floor, floors, count, *slope);
		if (!ignore_nearest(&corridor->ceiling, ceilings, count, *slope) && !changed)
			break;
	}
	corridor->floor.count = floors;
	corridor->ceiling.count = ceilings;
	return false;
}

static struct side side_of(const GArray *crossings, const struct clock_map *origin, double sign)
{
	struct side side = { g_new(struct point, crossings->len), crossings->len, sign };

	for (size_t i = 0; i < side.count; i++) {
		const struct crossing *crossing = &g_array_index(crossings, struct crossing, i);
		u64 own = crossing->own_time;

		side.points[i].x = (double)(s64)(own - origin->pivot);
		side.points[i].y = (double)(s64)(crossing->reference_time - own - origin->offset);
	}
	return side;
}

/* The steepest and the flattest line stray the most, and do so at the ends. */
static double worst_error(const struct corridor *corridor, double max_drift, double slope,
			  double offset, const double ends[2])
{
	double worst = room(corridor, slope) / 2;

	for (int sign = -1; sign <= 1; sign += 2) {
		double other = extreme_slope(corridor, slope, sign * max_drift);

		for (int end = 0; end < 2; end++) {
			double turn = (other - slope) * ends[end] - offset;

			worst = MAX(worst, fabs(limit(&corridor->floor, other) + turn));
			worst = MAX(worst, fabs(limit(&corridor->ceiling, other) + turn));
		}
	}
	return worst;
}

bool clock_fit(const GArray *received, const GArray *sent, u64 first, u64 last,
	       struct clock_fit *fit)
{
	const struct crossing *any = &g_array_index(received, struct crossing, 0);
	struct clock_map map = { .offset = (s64)(any->reference_time - any->own_time),
				 .pivot = first };
	struct corridor corridor = { side_of(received, &map, 1), side_of(sent, &map, -1) };
	double max_drift = USUAL_DRIFT, offset, error;
	bool fits;

	/* A drift beyond the usual is believed only if nothing contradicts it. */
	if (room(&corridor, best_slope(&corridor, USUAL_DRIFT)) < 0 &&
	    room(&corridor, best_slope(&corridor, WORST_DRIFT)) >= 0)
		max_drift = WORST_DRIFT;
	fits = find_slope(&corridor, max_drift, &map.drift);
	offset = (limit(&corridor.floor, map.drift) + limit(&corridor.ceiling, map.drift)) / 2;
	error = worst_error(&corridor, max_drift, map.drift, offset,
			    (double[]){ 0, (double)(last - first) });
	/* Only times that are made up get this far apart. */
	fits &= fabs(offset) + error < 1e18;
	if (fits) {
		map.offset = (s64)((u64)map.offset + llround(offset));
		/* Rounding the offset and each time adds up to two nanoseconds. */
		*fit = (struct clock_fit){ map, (u64)ceil(error) + 2,
					   corridor.floor.count + corridor.ceiling.count };
		fit->ignored = received->len + sent->len - fit->used;
	}
	g_free(corridor.floor.points);
	g_free(corridor.ceiling.points);
	return fits;
}
