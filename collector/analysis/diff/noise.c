// SPDX-License-Identifier: GPL-2.0-only
/*
 * A change must pass two tests. Where there are several runs, calls or requests, Welch's says
 * that it is not chance, allowing for the number of lines that were looked at:
 *
 *	before  98 100 102     after  148 150 152     +50 ± 4.5
 *
 * But a machine also drifts, with its clock speed, its caches and its neighbours, and all the
 * requests of one recording drift together. So a change must also be of some size, and for
 * a single run on each side that is the only test there is.
 */
#include "analysis/diff/noise.h"

#include <math.h>

#define FALSE_ALARMS 0.05
#define MIN_BATCHES 5
#define MIN_RUNS_TO_KNOW_DRIFT 3

/* The least change that counts, as shares. Several runs halve each. */
#define OF_THE_WHOLE 0.05
#define OF_A_TIMER 0.1
#define OF_OTHER_TIME 0.25
#define OF_THE_WHOLE_FOR_CONTENTION 0.5 /* the wait for a CPU is mostly up to other programs */
#define MIN_NS_OF_ONE_RUN (5 * NSEC_PER_MSEC)
/* Smaller lines cannot pass, so they add no false alarms. */
#define MIN_SHARE_LOOKED_AT (OF_THE_WHOLE / 2)
#define SAMPLING_SIGMAS 3

struct spread spread_of_runs(const double *means, u32 count)
{
	double mean = 0, squares = 0;

	for (u32 i = 0; i < count; i++)
		mean += means[i] / count;
	for (u32 i = 0; i < count; i++)
		squares += pow(means[i] - mean, 2);
	return (struct spread){ squares / (count - 1) / count, count, true };
}

struct spread spread_of_batches(const double *ns, const u64 *paths, u32 count)
{
	double all_ns = 0, all_paths = 0, squares = 0;
	u32 used = 0;

	for (u32 i = 0; i < count; i++) {
		all_ns += ns[i];
		all_paths += (double)paths[i];
		used += !!paths[i];
	}
	if (used < MIN_BATCHES)
		return (struct spread){};
	for (u32 i = 0; i < count; i++)
		squares += pow(ns[i] - all_ns / all_paths * (double)paths[i], 2);
	return (struct spread){ squares / pow(all_paths, 2) * used / (used - 1), used };
}

/* The chance that Student's t lies within ±t, by the finite series for whole degrees of freedom. */
static double chance_within(double t, u32 degrees)
{
	double angle = atan(t / sqrt(degrees)), cos2 = pow(cos(angle), 2);
	double term = degrees % 2 ? cos(angle) : 1, sum = 0;

	for (u32 power = degrees % 2; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cos2 * (power + 1) / (power + 2);
	}
	return degrees % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

static double student_quantile(double chance_outside, u32 degrees)
{
	double low = 0, high = 1e5;

	while (high - low > 1e-4) {
		double middle = (low + high) / 2;

		*(chance_within(middle, degrees) < 1 - chance_outside ? &low : &high) = middle;
	}
	return high;
}

/* Negative if it cannot be told. */
static double margin(const struct spread spreads[NR_SIDES], double chance_outside)
{
	const struct spread *a = &spreads[BEFORE], *b = &spreads[AFTER];
	double variance = a->variance + b->variance, degrees;

	/* A single run varies as much as one of the other side's. */
	if (a->of_runs != b->of_runs) {
		const struct spread *many = a->of_runs ? a : b;

		return student_quantile(chance_outside, many->count - 1) *
		       sqrt(many->variance * (many->count + 1));
	}
	if (!a->count || !b->count)
		return -1;
	if (variance <= 0)
		return 0;
	degrees = pow(variance, 2) /
		  (pow(a->variance, 2) / (a->count - 1) + pow(b->variance, 2) / (b->count - 1));
	return student_quantile(chance_outside, (u32)MAX(degrees + 1e-9, 1)) * sqrt(variance);
}

static bool knows_drift(const struct spread spreads[NR_SIDES])
{
	for (int side = 0; side < NR_SIDES; side++)
		if (spreads[side].of_runs && spreads[side].count >= MIN_RUNS_TO_KNOW_DRIFT)
			return true;
	return false;
}

/* Samples come at a fixed rate, so each side's count is off by up to its square root. */
static double sampling_error(const struct change *change, const struct spread spreads[NR_SIDES])
{
	double variance = 0;

	for (int side = 0; side < NR_SIDES && (change->function || change->nr_functions); side++)
		if (spreads[side].samples >= 1 && !spreads[side].of_runs)
			variance += pow((double)change->ns[side], 2) / spreads[side].samples;
	return sqrt(variance);
}

static double least_change(const struct change *change, const struct change *total,
			   const struct spread spreads[NR_SIDES])
{
	double whole = (double)MIN(total->ns[BEFORE], total->ns[AFTER]);
	double own = (double)MAX(change->ns[BEFORE], change->ns[AFTER]);
	bool is_contention = !change->reason && !change->queued &&
			     (change->state == STATE_RUNNABLE || change->state == STATE_UNKNOWN);
	double least = MAX(whole * (is_contention ? OF_THE_WHOLE_FOR_CONTENTION : OF_THE_WHOLE),
			   own * (change->state == STATE_TIMER && !change->queued ? OF_A_TIMER :
										    OF_OTHER_TIME));

	if (knows_drift(spreads))
		return least / 2;
	return change->margin_ns < 0 ? MAX(least, (double)MIN_NS_OF_ONE_RUN) : least;
}

static u32 count_looked_at(const GArray *changes, const struct change *total)
{
	double least = MIN_SHARE_LOOKED_AT * (double)MIN(total->ns[BEFORE], total->ns[AFTER]);
	u32 count = 0;

	for (guint i = 0; i < changes->len; i++) {
		const struct change *change = &g_array_index(changes, struct change, i);

		count += (double)MAX(change->ns[BEFORE], change->ns[AFTER]) >= least;
	}
	return MAX(count, 1);
}

void judge_total(struct change *total, const struct spread spreads[NR_SIDES])
{
	total->margin_ns = llround(margin(spreads, FALSE_ALARMS));
}

/* Of two chains that are about as long, either may be critical: lines swap, and the whole stays. */
static bool moves_the_whole(const struct change *change, const struct change *total)
{
	return (change_ns(change) > 0) == (change_ns(total) > 0) &&
	       llabs(change_ns(total)) >= llabs(change_ns(change)) / 2;
}

void judge_change(struct change *change, const struct spread spreads[NR_SIDES],
		  const struct change *total, const GArray *changes)
{
	double size = fabs((double)change_ns(change));

	change->margin_ns = llround(margin(spreads, FALSE_ALARMS));
	change->significant =
		size > 0 && size >= least_change(change, total, spreads) &&
		size >= SAMPLING_SIGMAS * sampling_error(change, spreads) &&
		size > margin(spreads, FALSE_ALARMS / count_looked_at(changes, total)) &&
		(knows_drift(spreads) || moves_the_whole(change, total));
}
