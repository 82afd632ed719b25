// SPDX-License-Identifier: GPL-2.0-only
/* However many threads encode and decode a trace, it is the same trace. */
#include "test.h"
#include "trace/stream.h"
#include "written/events.h"

#define NR_EVENTS 700000
#define FIRST_TIME NSEC_PER_SEC

/* Chunks of very uneven size, so that a thread often finishes before the one ahead of it. */
static void write_numbered(const char *path, const char *threads)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct trace_file file;

	setenv("WAKELINE_THREADS", threads, 1);
	file = trace_file_create(path);
	for (u32 i = 0, flush_at = 0; i < NR_EVENTS; i++) {
		struct event ev = { .time = FIRST_TIME + i,
				    .tid = 100 + i % 7,
				    .cpu = i % 5,
				    .type = WL_EV_SYS_EXIT,
				    .sys_exit = { g_rand_int_range(random, 0, 300), i } };

		trace_file_add(file, &ev);
		if (i == flush_at) {
			writer_flush(file.writer);
			flush_at += 1U << g_rand_int_range(random, 0, 16);
		}
	}
	trace_file_finish(file);
}

/* Returns how many were reported lost. All the others must come, in their order. */
static u64 read_numbered(const char *path, const char *threads)
{
	struct stream *stream;
	struct event ev;
	u64 next = 0, lost = 0;

	setenv("WAKELINE_THREADS", threads, 1);
	MUST(stream_open(path, &stream));
	while (stream->ops->next(stream, &ev) > 0) {
		if (ev.type == WL_EV_LOST) {
			lost += ev.lost.count;
			next += ev.lost.count;
		} else if (!(ev.flags & EVENT_CONTEXT) && ev.sys_exit.ret != next++) {
			test_fail("event %llu came in place of %" PRIu64, ev.sys_exit.ret,
				  next - 1);
		}
	}
	if (next != NR_EVENTS || stream->incomplete != (lost > 0))
		test_fail("it ended after %" PRIu64 " events, %" PRIu64 " of them lost", next,
			  lost);
	stream_destroy(stream);
	return lost;
}

TEST(six_threads_write_the_bytes_that_one_writes)
{
	write_numbered("one", "1");
	write_numbered("six", "6");
	RUN_OK("cmp", "one", "six");
	EXPECT_EQ(0, read_numbered("six", "6"));
}

TEST(six_threads_find_the_damage_that_one_finds)
{
	size_t size;
	char *bytes;
	u64 lost;

	write_numbered("trace", "1");
	bytes = test_read_file("trace", &size);
	for (size_t part = 1; part < 8; part++)
		bytes[size * part / 8] ^= 0x55;
	test_write_file("trace", bytes, size);
	lost = read_numbered("trace", "1");
	EXPECT_LT(0, lost);
	EXPECT_EQ(lost, read_numbered("trace", "6"));
}

TEST(a_bare_type_keeps_its_time_and_place)
{
	struct stream *stream;
	struct event ev;
	u32 i = 0;

	write_numbered("trace", "2");
	ASSERT_EQ(0, stream_open("trace", &stream));
	event_types_add(&stream->bare, WL_EV_SYS_EXIT);
	for (; stream->ops->next(stream, &ev) > 0; i++)
		ASSERT_TRUE(ev.time == FIRST_TIME + i && ev.tid == 100 + i % 7 && ev.cpu == i % 5 &&
			    !ev.sys_exit.ret && !ev.size);
	EXPECT_EQ(NR_EVENTS, i);
	stream_destroy(stream);
}

TEST(a_reader_that_leaves_early_takes_its_threads_along)
{
	struct stream *stream;
	struct event ev;

	write_numbered("trace", "6");
	for (int wanted = 1; wanted < 100000; wanted *= 3) {
		ASSERT_EQ(0, stream_open("trace", &stream));
		for (int i = 0; i < wanted; i++)
			ASSERT_EQ(1, stream->ops->next(stream, &ev));
		stream_destroy(stream);
	}
}

TEST_HARNESS_MAIN
