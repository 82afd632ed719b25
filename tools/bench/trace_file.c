// SPDX-License-Identifier: GPL-2.0-only
/* Repeats a recording's events into a large file, and times writing and reading that. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "base/units.h"
#include "trace/file/batch.h"
#include "trace/trace.h"
#include "trace/writer.h"

#define MAX_SAMPLE_BATCHES 256

static double cpu_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void check(int err)
{
	if (err < 0)
		errx(1, "%s", failure());
}

static GPtrArray *load_sample(const char *path, u64 *length)
{
	GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_destroy);
	struct batch *batch = NULL;
	struct stream *stream;
	struct event ev = {};

	check(stream_open(path, &stream));
	while (batches->len < MAX_SAMPLE_BATCHES && stream->ops->next(stream, &ev) > 0) {
		if (!batch || batch_is_full(batch))
			g_ptr_array_add(batches, batch = batch_create(BATCH_EVENTS));
		batch_append(batch, &ev);
	}
	if (!batch)
		errx(1, "%s has no events", path);
	*length = ev.time - ((struct batch *)batches->pdata[0])->heads[0].time;
	stream_destroy(stream);
	return batches;
}

static void time_writing(const char *sample_path, const char *path, u64 events)
{
	__autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	u64 length;
	g_autoptr(GPtrArray) sample = load_sample(sample_path, &length);
	double all = cpu_ns(CLOCK_PROCESS_CPUTIME_ID), caller = cpu_ns(CLOCK_THREAD_CPUTIME_ID);
	struct writer_totals totals = {};
	struct writer *writer;
	struct event ev = {};

	check(fd < 0 ? fail_errno("%s", path) : 0);
	check(writer_create(&(struct writer_config){ .fd = fd }, &writer));
	for (u64 n = 0; writer_totals(writer).events < events; n++) {
		const struct batch *batch = sample->pdata[n % sample->len];

		for (u32 i = 0; i < batch->nr_events; i++) {
			batch_get(batch, i, &ev);
			ev.time += n / sample->len * length;
			check(writer_add(writer, &ev));
		}
	}
	check(writer_finish(writer));
	totals = writer_totals(writer);
	printf("%s events, %.2f bytes each\n", COUNT(totals.events),
	       (double)totals.bytes / (double)totals.events);
	printf("writing    %5.1f ns of CPU an event, %.1f of them in the caller's thread\n",
	       (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - all) / (double)totals.events,
	       (cpu_ns(CLOCK_THREAD_CPUTIME_ID) - caller) / (double)totals.events);
	writer_destroy(writer);
}

static u64 read_events(const char *path, u32 groups, bool only_a_second)
{
	const struct event *ev;
	struct stream *stream;
	struct trace *trace;
	u64 middle, events;

	check(stream_open(path, &stream));
	middle = (stream->last_time - stream->first_time) / 2;
	trace = trace_create(stream);
	if (only_a_second)
		trace_set_window(trace, middle, middle + NSEC_PER_SEC);
	trace_select(trace, groups);
	while (trace_next(trace, &ev) > 0)
		;
	events = trace_group_events(trace, UINT32_MAX);
	trace_destroy(trace);
	return events;
}

int main(int argc, char **argv)
{
	double start, whole;
	u64 events;

	if (argc != 4 || parse_count(argv[3], &events))
		errx(2, "usage: trace_file RECORDING SCRATCH-FILE EVENTS");
	time_writing(argv[1], argv[2], events);

	start = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
	events = read_events(argv[2], UINT32_MAX, false);
	whole = cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
	printf("reading    %5.1f ns of CPU an event\n", (whole - start) / (double)events);
	read_events(argv[2], 0, false);
	printf("sched only %5.1f ns of CPU an event of the file\n",
	       (cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - whole) / (double)events);

	start = cpu_ns(CLOCK_MONOTONIC);
	events = read_events(argv[2], UINT32_MAX, true);
	printf("one second from the middle, %s events: %s\n", COUNT(events),
	       DURATION((u64)(cpu_ns(CLOCK_MONOTONIC) - start)));
	return 0;
}
