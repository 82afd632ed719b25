// SPDX-License-Identifier: GPL-2.0-only
/* Buckets widen with their values: they are 1 wide up to 127, then 2 up to 255, and so on. */
#include "analysis/stats/histogram.h"

#include <math.h>

/* With 64 buckets for each power of two, a bucket's middle is within 0.8% of its values. */
#define PRECISION_BITS 6
#define PER_OCTAVE (1U << PRECISION_BITS)

static u32 bucket_of(u64 value)
{
	u32 shift = 63 - __builtin_clzll(value | PER_OCTAVE) - PRECISION_BITS;

	return shift * PER_OCTAVE + (value >> shift);
}

static u64 middle_of(u32 bucket)
{
	u32 shift = MAX(bucket / PER_OCTAVE, 1) - 1;

	return ((u64)(bucket - shift * PER_OCTAVE) << shift) + (UINT64_C(1) << shift) / 2;
}

static __attribute__((noinline)) void count_beyond(struct histogram *histogram, u32 bucket,
						   u64 count)
{
	u32 first = bucket / PER_OCTAVE * PER_OCTAVE, end = first + PER_OCTAVE;
	u64 *buckets;

	if (histogram->buckets) {
		first = MIN(first, histogram->first_bucket);
		end = MAX(end, histogram->first_bucket + histogram->nr_buckets);
	}
	buckets = g_new0(u64, end - first);
	if (histogram->buckets)
		memcpy(buckets + (histogram->first_bucket - first), histogram->buckets,
		       histogram->nr_buckets * sizeof(*buckets));
	g_free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first_bucket = first;
	histogram->nr_buckets = end - first;
	buckets[bucket - first] = count;
}

static void count_in(struct histogram *histogram, u32 bucket, u64 count)
{
	if (unlikely(bucket - histogram->first_bucket >= histogram->nr_buckets))
		count_beyond(histogram, bucket, count);
	else
		histogram->buckets[bucket - histogram->first_bucket] += count;
}

void histogram_add(struct histogram *histogram, u64 value)
{
	double distance;

	if (unlikely(!histogram->count++))
		histogram->first = histogram->min = value;
	distance = (double)(s64)(value - histogram->first);
	histogram->squares += distance * distance;
	histogram->sum += value;
	histogram->min = MIN(histogram->min, value);
	histogram->max = MAX(histogram->max, value);
	count_in(histogram, bucket_of(value), 1);
}

/* Their sum, from the first value. */
static double distances(const struct histogram *histogram)
{
	return (double)(s64)(histogram->sum - histogram->count * histogram->first);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	double shift;

	if (!from->count)
		return;
	if (!into->count)
		into->first = into->min = from->min;
	shift = (double)(s64)(from->first - into->first);
	into->squares +=
		from->squares + shift * (2 * distances(from) + shift * (double)from->count);
	into->count += from->count;
	into->sum += from->sum;
	into->min = MIN(into->min, from->min);
	into->max = MAX(into->max, from->max);
	for (u32 i = 0; i < from->nr_buckets; i++)
		count_in(into, from->first_bucket + i, from->buckets[i]);
}

void histogram_release(struct histogram *histogram)
{
	g_free(histogram->buckets);
	*histogram = (struct histogram){};
}

u64 histogram_percentile(const struct histogram *histogram, double percent)
{
	u64 rank = (u64)ceil((double)histogram->count * CLAMP(percent, 0, 100) / 100), seen = 0;

	if (rank <= 1)
		return histogram->min;
	for (u32 i = 0; rank < histogram->count && i < histogram->nr_buckets; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			return CLAMP(middle_of(histogram->first_bucket + i), histogram->min,
				     histogram->max);
	}
	return histogram->max;
}

u64 histogram_mean(const struct histogram *histogram)
{
	return histogram->count ? histogram->sum / histogram->count : 0;
}

u64 histogram_deviation(const struct histogram *histogram)
{
	double count = (double)MAX(histogram->count, 1), mean = distances(histogram) / count;

	return (u64)round(sqrt(MAX(histogram->squares / count - mean * mean, 0)));
}

u64 histogram_count_below(const struct histogram *histogram, u64 limit)
{
	u32 end = bucket_of(limit);
	u64 count = 0;

	for (u32 i = 0; i < histogram->nr_buckets && histogram->first_bucket + i < end; i++)
		count += histogram->buckets[i];
	return count;
}
