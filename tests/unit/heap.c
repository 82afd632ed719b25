// SPDX-License-Identifier: GPL-2.0-only
/* The heap verb, on written-out allocations. */
#include "test.h"
#include "written/events.h"

#define MS NSEC_PER_MSEC

enum {
	MAIN = 100,
	WORKER,
	OTHER_PROCESS = 200
};
enum {
	LEAK = 1,
	CACHE,
	SETUP,
	SCRATCH,
	ODD_NAME
};

static struct trace_file file;

static void begin(void)
{
	static const char *const names[] = { "leak", "cache", "setup", "scratch", "a\033[31m\xff" };

	file = trace_file_create("wakeline.data");
	trace_file_task(file, 0, MAIN, MAIN, "main");
	trace_file_task(file, 0, MAIN, WORKER, "worker");
	trace_file_task(file, 0, OTHER_PROCESS, OTHER_PROCESS, "other");
	for (u64 id = 1; id <= ARRAY_SIZE(names); id++) {
		trace_file_add(file,
			       EV_DEFINITION(SYMBOL, 0, .symbol = { id }, .data = names[id - 1],
					     .size = strlen(names[id - 1])));
		trace_file_add(file, EV_DEFINITION(STACK, 0, .stack = { id }, .data = &id,
						   .size = sizeof(id)));
	}
}

static void allocate(u64 time, u32 tid, u64 address, u64 bytes, u64 stack)
{
	trace_file_add(file, EV(HEAP_ALLOC, time, 0, tid, .heap_alloc = { address, bytes, stack }));
}

static void release(u64 time, u32 tid, u64 address)
{
	trace_file_add(file, EV(HEAP_FREE, time, 0, tid, .heap_free = { address }));
}

static json_t *stack_named(json_t *heap, const char *name)
{
	return j_find(heap, "stacks", "frames.0", name);
}

/* Each round leaks 10 bytes, and replaces one of 100 cache entries of about 5,000. */
static void serve(u64 start, u64 rounds, u64 pace)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(rounds);

	for (u64 i = 0; i < rounds; i++) {
		u64 entry = 0x100000 + i % 100 * 0x10000;

		allocate(start + i * pace, MAIN, 0x10000000 + i * 16, 10, LEAK);
		if (i >= 100)
			release(start + i * pace, MAIN, entry);
		allocate(start + i * pace, MAIN, entry, g_rand_int_range(random, 4000, 6000),
			 CACHE);
	}
}

TEST(a_slow_leak_ranks_above_a_larger_cache)
{
	json_t *heap;

	begin();
	allocate(0, MAIN, 0x1000, 1 << 20, SETUP);
	serve(0, 1000, MS);
	trace_file_finish(file);
	heap = WAKELINE_JSON("heap");

	EXPECT_STREQ("growing", j_str(heap, "verdict"));
	EXPECT_STREQ("leak", j_str(heap, "stacks.0.frames.0"));
	EXPECT_TRUE(j_bool(heap, "stacks.0.growing"));
	EXPECT_EQ(1000, j_int(heap, "stacks.0.live_count"));
	EXPECT_EQ(10000, j_int(heap, "stacks.0.live_bytes"));
	EXPECT_WITHIN(10000, j_int(heap, "stacks.0.bytes_per_second"), 1);
	EXPECT_STREQ("setup", j_str(heap, "stacks.1.frames.0"));
	EXPECT_FALSE(j_bool(heap, "stacks.1.growing"));
	EXPECT_FALSE(j_bool(stack_named(heap, "cache"), "growing"));
	EXPECT_EQ(100, j_int(stack_named(heap, "cache"), "live_count"));
	EXPECT_CONTAINS(WAKELINE_OK("heap").out, "  1  growing  9.8 KiB in 1,000 blocks");
}

TEST(the_verdict_holds_whatever_the_length_of_the_run)
{
	for (u64 rounds = 200; rounds < 20000; rounds += rounds / 3) {
		json_t *heap;

		begin();
		serve(0, rounds, 1000);
		trace_file_finish(file);
		heap = WAKELINE_JSON("heap");
		EXPECT_TRUE(j_bool(stack_named(heap, "leak"), "growing"));
		EXPECT_FALSE(j_bool(stack_named(heap, "cache"), "growing"));
	}
}

TEST(idle_time_around_the_load_does_not_hide_a_leak)
{
	begin();
	allocate(0, MAIN, 0x1000, 64, SETUP);
	serve(60000 * MS, 1000, MS / 10);
	allocate(120000 * MS, MAIN, 0x2000, 64, SETUP);
	trace_file_finish(file);

	EXPECT_TRUE(j_bool(stack_named(WAKELINE_JSON("heap"), "leak"), "growing"));
	EXPECT_FALSE(j_bool(stack_named(WAKELINE_JSON("heap"), "setup"), "growing"));
}

TEST(a_helper_that_came_and_went_is_not_growing)
{
	json_t *heap;

	begin();
	for (u64 i = 0; i < 100; i++)
		allocate(i * 1000, OTHER_PROCESS, 0x1000 + i * 0x1000, 4000, SETUP);
	trace_file_add(file, EV(SCHED_PROCESS_EXIT, MS, 0, OTHER_PROCESS,
				.sched_process_exit = { .last_thread = 1 }));
	serve(MS, 1000, MS);
	trace_file_finish(file);
	heap = WAKELINE_JSON("heap");

	EXPECT_STREQ("leak", j_str(heap, "stacks.0.frames.0"));
	EXPECT_FALSE(j_bool(stack_named(heap, "setup"), "growing"));
}

TEST(lost_events_make_the_verdict_incomplete)
{
	json_t *heap;

	begin();
	serve(0, 1000, MS);
	trace_file_add(file, EV_DEFINITION(LOST, 999 * MS, .lost = { 5, WL_LOSS_RING_FULL }));
	trace_file_finish(file);
	heap = WAKELINE_JSON("heap");

	EXPECT_STREQ("incomplete", j_str(heap, "verdict"));
	EXPECT_STREQ("incomplete", j_str(stack_named(heap, "leak"), "verdict"));
	EXPECT_FALSE(j_bool(stack_named(heap, "leak"), "growing"));
	EXPECT_LACKS(WAKELINE_OK("heap").out, "growing");
}

TEST(the_kernels_losses_do_not_touch_what_the_library_recorded)
{
	begin();
	trace_file_property(file, 0, "heap", "preload");
	serve(0, 1000, MS);
	trace_file_add(file, EV(LOST, 999 * MS, 0, WL_TID_OTHER, .lost = { 5, WL_LOSS_RING_FULL }));
	trace_file_finish(file);

	EXPECT_STREQ("growing", j_str(WAKELINE_JSON("heap"), "verdict"));
}

TEST(frees_find_their_block_in_the_process_and_nowhere_else)
{
	json_t *heap;

	begin();
	allocate(0, MAIN, 0x1000, 100, SCRATCH);
	allocate(1, OTHER_PROCESS, 0x1000, 7, SETUP);
	allocate(2, WORKER, 0x2000, 30, LEAK);
	release(3, WORKER, 0x1000);
	release(4, MAIN, 0x9000);
	release(5, OTHER_PROCESS, 0x2000);
	trace_file_finish(file);
	heap = WAKELINE_JSON("heap");

	EXPECT_EQ(37, j_int(heap, "live_bytes"));
	EXPECT_EQ(2, j_len(heap, "stacks"));
	EXPECT_EQ(137, j_int(heap, "peak_bytes"));
	EXPECT_EQ(2, j_int(heap, "peak_time_ns"));
	EXPECT_EQ(2, j_int(heap, "unknown_frees"));
	EXPECT_EQ(0, j_int(j_find_int(heap, "threads", "tid", MAIN), "live_bytes"));
	EXPECT_EQ(100, j_int(j_find_int(heap, "threads", "tid", MAIN), "peak_bytes"));
	EXPECT_EQ(7, j_int(WAKELINE_JSON("heap", "-p", "200"), "live_bytes"));
	EXPECT_EQ(30, j_int(WAKELINE_JSON("heap", "-t", "101"), "live_bytes"));
}

TEST(exec_forgets_the_old_program)
{
	begin();
	allocate(0, MAIN, 0x1000, 100, SETUP);
	trace_file_add(file, EV(SCHED_PROCESS_EXEC, 1, 0, MAIN, .sched_process_exec = { MAIN }));
	allocate(2, MAIN, 0x2000, 5, LEAK);
	trace_file_finish(file);

	EXPECT_EQ(5, j_int(WAKELINE_JSON("heap"), "live_bytes"));
}

TEST(a_time_gives_the_heap_then_and_two_give_the_change)
{
	json_t *heap;

	begin();
	allocate(0, MAIN, 0x1000, 1000, SCRATCH);
	serve(0, 500, MS);
	release(500 * MS, MAIN, 0x1000);
	allocate(900 * MS, MAIN, 0x2000, 1, SETUP);
	trace_file_finish(file);

	heap = WAKELINE_JSON("heap", "--time", "99ms");
	EXPECT_EQ(100, j_int(stack_named(heap, "leak"), "live_count"));
	EXPECT_EQ(1000, j_int(stack_named(heap, "scratch"), "live_bytes"));

	heap = WAKELINE_JSON("heap", "--time", "299ms,600ms", "--blocks", "--stack", "1");
	EXPECT_EQ(500, j_int(heap, "stacks.0.live_count"));
	EXPECT_EQ(200, j_int(heap, "stacks.0.change_count"));
	EXPECT_EQ(200, j_len(heap, "blocks"));
	EXPECT_EQ(300 * MS, j_int(heap, "blocks.0.time_ns"));
	EXPECT_EQ(MAIN, j_int(heap, "blocks.0.tid"));
	EXPECT_EQ(0x10000000 + 300 * 16, j_int(heap, "blocks.0.address"));

	heap = WAKELINE_JSON("heap", "--time", "299ms,600ms");
	EXPECT_EQ(-1000, j_int(stack_named(heap, "scratch"), "change_bytes"));
}

TEST(samples_are_scaled_and_called_estimates)
{
	json_t *heap;

	begin();
	trace_file_add(file, EV(HEAP_ALLOC, 0, 0, MAIN, .heap_alloc = { 0x1000, 64, LEAK, 4096 }));
	trace_file_finish(file);
	heap = WAKELINE_JSON("heap");

	EXPECT_TRUE(j_bool(heap, "estimated"));
	EXPECT_EQ(4096, j_int(heap, "live_bytes"));
	EXPECT_EQ(64, j_int(heap, "live_count"));
	EXPECT_CONTAINS(WAKELINE_OK("heap").out, "estimates");
}

TEST(names_stay_text_and_a_missing_stack_is_said)
{
	struct outcome run;

	begin();
	allocate(0, MAIN, 0x1000, 2, ODD_NAME);
	allocate(0, MAIN, 0x2000, 1, 99);
	trace_file_finish(file);
	run = WAKELINE_OK("heap");

	EXPECT_LACKS(run.out, "\033");
	EXPECT_CONTAINS(run.out, "(no stack)");
	EXPECT_FAILS(WAKELINE("heap", "--stack", "3"), 2, "only 2 stacks");
}

TEST(a_trace_without_allocations_says_what_to_record)
{
	begin();
	trace_file_add(file, EV(SCHED_SWITCH, 0, 0, MAIN, .sched_switch = { WORKER }));
	trace_file_finish(file);

	EXPECT_FAILS(WAKELINE("heap"), 1, "record with --heap");
}

TEST_HARNESS_MAIN
