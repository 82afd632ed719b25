// SPDX-License-Identifier: GPL-2.0-only
/*
 *	gzip 4711 [001] 12.500100:     250000 cpu-clock:
 *		ffffffff81a01234 copy_user_generic+0x14 ([kernel.kallsyms])
 *		           f81d2 read+0x12 (/usr/lib/x86_64-linux-gnu/libc.so.6)
 *
 * A clock's period is in nanoseconds. One of cycles is not, and perf does not print how fast they
 * went. That shows in a thread's consecutive samples, the closest of which had no sleep between.
 */
#include "import/perf_samples.h"

#include <stdlib.h>

#define RATES_KEPT 32
/* Until two samples have been seen. */
#define USUAL_NS_PER_CYCLE 0.33
/* perf starts each counter at a period of 1, and such samples come as fast as it can take them. */
#define MIN_TELLING_CYCLES 10000
#define MAX_FRAMES 4096
#define LAST_TIMES 256

struct perf_samples {
	struct tracepoint tp;
	struct import_sample sample;
	bool is_open;
	const char *counter; /* the first that measures time; interned */
	bool is_estimated;
	GStringChunk *texts; /* of the open sample */
	GArray *frames;

	struct {
		u32 tid;
		u64 time;
	} last[LAST_TIMES];
	double rates[RATES_KEPT]; /* nanoseconds for each unit of period */
	u64 nr_rates;
};

struct perf_samples *perf_samples_create(void)
{
	struct perf_samples *samples = g_new0(struct perf_samples, 1);

	samples->texts = g_string_chunk_new(4096);
	samples->frames = g_array_new(FALSE, FALSE, sizeof(struct import_frame));
	return samples;
}

void perf_samples_destroy(struct perf_samples *samples)
{
	g_string_chunk_free(samples->texts);
	g_array_unref(samples->frames);
	g_free(samples);
}

static int lowest_first(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* period is 0 where perf was told to leave that column out. */
static u64 estimate_ns(struct perf_samples *samples, const struct tracepoint *tp, u64 period)
{
	__auto_type last = &samples->last[tp->tid % LAST_TIMES];
	double sorted[RATES_KEPT], units = (double)MAX(period, 1), rate = USUAL_NS_PER_CYCLE;
	size_t count;

	if (last->tid == tp->tid && last->time && tp->time > last->time &&
	    (!period || period >= MIN_TELLING_CYCLES))
		samples->rates[samples->nr_rates++ % RATES_KEPT] =
			(double)(tp->time - last->time) / units;
	last->tid = tp->tid;
	last->time = tp->time;
	samples->is_estimated = true;

	count = MIN(samples->nr_rates, RATES_KEPT);
	memcpy(sorted, samples->rates, sizeof(sorted));
	qsort(sorted, count, sizeof(*sorted), lowest_first);
	if (count)
		rate = sorted[count / 4];
	return (u64)MIN(rate * units, (double)UINT32_MAX);
}

/* Whatever its modifiers, and whichever kind of core counted it. */
static const char *time_counter(const char *event)
{
	static GRegex *pattern;
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *name = NULL;

	if (!g_regex_match(text_pattern(&pattern, "^(?:\\w+/)?(cpu-clock|task-clock|"
						  "(?:cpu-|ref-)?cycles)(?:[/:,]|$)"),
			   event, 0, &match))
		return NULL;
	name = g_match_info_fetch(match, 1);
	return g_intern_string(name);
}

static enum wl_frame_kind kind_of(const char *address, const char *file)
{
	const char *name = strrchr(file, '/') ?: file;

	if (strtoull(address, NULL, 16) > INT64_MAX || g_str_has_prefix(file, "[kernel."))
		return WL_FRAME_KERNEL;
	if (g_str_has_prefix(name, "/jitted-") ||
	    (g_str_has_prefix(name, "/perf-") && g_str_has_suffix(name, ".map")))
		return WL_FRAME_JIT;
	return WL_FRAME_NATIVE;
}

bool perf_samples_are_open(const struct perf_samples *samples)
{
	return samples->is_open;
}

bool perf_samples_add_frame(struct perf_samples *samples, const char *text)
{
	static GRegex *pattern;
	struct import_frame frame;
	char *parts[3];

	/*
	 * A C++ name has brackets of its own, and so may a file's: "(/bin/old (deleted))". A symbol's
	 * version, as in "read@@GLIBC_2.2.5", is no part of the name that a user asks for.
	 */
	if (!text_match(text_pattern(&pattern, "^\\s*+([0-9a-f]++) ++(.*?)"
					       "(?:@@?[A-Z]++_[\\w.]++)?(?:\\+0x[0-9a-f]++)?"
					       "(?: \\(((?:[/\\[]|inlined).*)\\))?\\s*$"),
			g_string_chunk_insert(samples->texts, text), parts, ARRAY_SIZE(parts)))
		return false;
	frame = (struct import_frame){ parts[1], parts[2] ?: "" };
	frame.kind = kind_of(parts[0], frame.file);
	if (!strcmp(frame.name, "[unknown]"))
		frame.name = "";
	if (!strcmp(frame.file, "[unknown]") || !strcmp(frame.file, "inlined") ||
	    frame.kind != WL_FRAME_NATIVE)
		frame.file = "";
	if (samples->frames->len < MAX_FRAMES)
		g_array_append_val(samples->frames, frame);
	else
		samples->sample.is_truncated = true;
	return true;
}

bool perf_samples_begin(struct perf_samples *samples, const struct text_line *line)
{
	const char *counter = line->counter ? time_counter(line->counter) : NULL;

	if (!counter || (samples->counter && samples->counter != counter))
		return false;
	samples->counter = counter;
	g_string_chunk_clear(samples->texts);
	g_array_set_size(samples->frames, 0);
	samples->tp = line->tp;
	samples->tp.name = SAMPLE_TRACEPOINT;
	samples->tp.comm = line->tp.comm ? g_string_chunk_insert(samples->texts, line->tp.comm) :
					   NULL;
	samples->tp.sample = &samples->sample;
	samples->sample = (struct import_sample){
		.period_ns = line->period && strstr(counter, "clock") ?
				     line->period :
				     estimate_ns(samples, &line->tp, line->period),
	};
	samples->is_open = true;
	/* With no call chain, its one frame is on the same line. */
	perf_samples_add_frame(samples, line->place);
	return true;
}

const struct tracepoint *perf_samples_take(struct perf_samples *samples)
{
	if (!samples->is_open)
		return NULL;
	samples->is_open = false;
	samples->sample.frames = (const void *)samples->frames->data;
	samples->sample.depth = samples->frames->len;
	return &samples->tp;
}

bool perf_samples_are_estimated(const struct perf_samples *samples)
{
	return samples->is_estimated;
}
