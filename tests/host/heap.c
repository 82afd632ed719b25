// SPDX-License-Identifier: GPL-2.0-only
/* --heap, in a launched command and on a running process. */
#include "recorded/heap.h"

#include "test.h"

static long line_of(const char *text)
{
	return strtol(
		SHELL_OK("grep -nF '%s' %s", text, source_path("tests/workloads/leaky.c")).out,
		NULL, 10);
}

TEST(two_threads_leak_exactly)
{
	json_t *heap = heap_of(LAUNCHED, "leaky", "threads", "100000");

	EXPECT_EQ(100000, BLOCKS(heap, "leak_small<first_leaker<"));
	EXPECT_EQ(2400000, BYTES(heap, "leak_small<first_leaker<"));
	EXPECT_EQ(100000, j_int(j_find(heap, "stacks", "frames.0", "second_leaker"), "live_count"));
	EXPECT_EQ(1, j_len(j_where_int(heap, "threads", "live_bytes", 4000000), ""));
	EXPECT_FALSE(j_bool(heap, "attached_late"));
	EXPECT_FALSE(j_bool(heap, "incomplete"));
}

TEST(two_threads_leak_exactly_after_an_attach)
{
	json_t *heap = heap_of(ATTACHED, "leaky", "threads", "5000");

	EXPECT_EQ(5000, BLOCKS(heap, "leak_small<first_leaker<"));
	EXPECT_EQ(5000 * 40, BYTES(heap, "second_leaker<"));
	EXPECT_CONTAINS(WAKELINE_OK("heap").out, "earlier allocations are unknown");
}

TEST(failed_moving_nested_and_aligned_calls_give_exact_totals)
{
	for (int how = 0; how <= (ATTACHED | JEMALLOC); how++) {
		json_t *heap = heap_of(how, "leaky", "forms", "1");

		TH_LOG("how: %d", how);
		EXPECT_EQ(100, BYTES(heap, "survives_failed_realloc<forms<main<"));
		EXPECT_EQ(300000, BYTES(heap, "moves<forms<"));
		EXPECT_EQ(1 + 2 + 64 + 8 + 16, BYTES(heap, "aligned_forms<"));
		EXPECT_EQ(3008, stacks_sum_through(heap, "through_one_another<", "live_bytes"));
		EXPECT_EQ(FORMS_BYTES, stacks_sum_through(heap, "<main<", "live_bytes"));
		EXPECT_EQ(FORMS_BLOCKS, stacks_sum_through(heap, "<main<", "live_count"));
		if (how == ATTACHED)
			EXPECT_EQ(1, j_int(heap, "unknown_frees"));
	}
}

TEST(under_seccomp_the_returns_are_probed_instead)
{
	setenv("LEAKY_SANDBOX", "1", 1);
	for (int how = ATTACHED; how <= (ATTACHED | JEMALLOC); how += JEMALLOC) {
		json_t *heap = heap_of(how, "leaky", "forms", "1");

		EXPECT_EQ(FORMS_BYTES, stacks_sum_through(heap, "<main<", "live_bytes"));
		EXPECT_EQ(FORMS_BLOCKS, stacks_sum_through(heap, "<main<", "live_count"));
	}
}

TEST(inlined_callers_are_frames_too)
{
	json_t *stack =
		j_find_int(heap_of(LAUNCHED, "leaky", "inlines", "1"), "stacks", "live_bytes", 33);

	EXPECT_CONTAINS(stack_text(stack), "inner_inline<outer_inline<inlines<main<");
	EXPECT_EQ(line_of("malloc(33)"), j_int(stack, "locations.0.line"));
	EXPECT_EQ(line_of("inner_inline();"), j_int(stack, "locations.1.line"));
	EXPECT_EQ(line_of("outer_inline();"), j_int(stack, "locations.2.line"));
}

TEST(new_and_delete_are_counted_once_and_may_throw)
{
	for (int how = 0; how <= (ATTACHED | JEMALLOC); how++) {
		json_t *heap = heap_of(how, "leaky_new", how & ATTACHED ? "wait" : NULL, NULL);

		TH_LOG("how: %d", how);
		EXPECT_EQ(8 + 1000 + 20 + 128, BYTES(heap, "leaks<use_new<"));
		EXPECT_EQ(4, stacks_sum(heap, "leaks<", "allocated_count"));
		EXPECT_EQ(4, stacks_sum_through(heap, "use_new<", "live_count"));
	}
}

TEST(cxx_that_a_c_program_loads_still_gets_its_exceptions)
{
	struct outcome run = WAKELINE_OK("record", "--heap", "--", workload_path("hooked"),
					 "plugins", "1", workload_path("leaky_new.so"), "use_new");

	EXPECT_EQ(2, truth_int(run.out, "use_new"));
	EXPECT_EQ(4, BLOCKS(WAKELINE_JSON("heap"), "leaks<use_new<plugins<"));
}

TEST(blocks_freed_by_another_thread_are_no_leak)
{
	for (int how = LAUNCHED; how <= ATTACHED; how++) {
		json_t *heap = heap_of(how, "leaky", "handoff", how ? "300" : "10000");

		EXPECT_EQ(0, BLOCKS(heap, "producer<") + BLOCKS(heap, "consumer<"));
		/* Probes also see glibc empty an ending thread's cache, by calling free again. */
		if (how == LAUNCHED)
			EXPECT_EQ(0, j_int(heap, "unknown_frees"));
		EXPECT_LE(how ? 900 : 30000, j_int(heap, "allocated_count"));
	}
}

TEST(a_slow_leak_ranks_above_a_bounded_cache)
{
	json_t *heap = heap_of(LAUNCHED, "leaky", "serve", "2000");
	json_t *cache = j_find(heap, "stacks", "frames.0", "cache_put");

	EXPECT_STREQ("leak_small", j_str(heap, "stacks.0.frames.0"));
	EXPECT_TRUE(j_bool(heap, "stacks.0.growing"));
	EXPECT_EQ(500 * 24, j_int(heap, "stacks.0.live_bytes"));
	EXPECT_FALSE(j_bool(cache, "growing"));
	EXPECT_EQ(50 * 8192, j_int(cache, "live_bytes"));
}

TEST(callers_are_named_without_frame_pointers)
{
	char *deep = "leak_small<";

	for (int level = 0; level <= 20; level++)
		deep = strf("%sdescend<", deep);
	for (int how = LAUNCHED; how <= ATTACHED; how++) {
		json_t *heap = heap_of(how, "leaky", "stacks", "50");
		json_t *in_handler = j_find(heap, "stacks", "frames.0", "handler");

		/* One stack each, whether the library walked it or had it copied. */
		EXPECT_EQ(5, j_len(j_where_int(heap, "stacks", "live_count", 50), ""));
		EXPECT_EQ(1, j_len(j_where(heap, "stacks", "source", "mmap"), ""));
		EXPECT_EQ(50, BLOCKS(heap, strf("%sstacks<main<", deep)));
		EXPECT_EQ(150, stacks_sum_through(heap, "<stacks<main<", "live_count") -
				       BLOCKS(heap, "leak_small<compare<"));
		EXPECT_EQ(50 * 77, BYTES(heap, "coroutine<"));
		EXPECT_EQ(0, stacks_sum_through(heap, "[truncated]", "live_count"));
		EXPECT_CONTAINS(stack_text(in_handler), "<stacks<main<");
		EXPECT_CONTAINS(j_str(in_handler, "locations.0.file"), "leaky.c");
		EXPECT_EQ(line_of("malloc(number)"), j_int(in_handler, "locations.0.line"));
	}
}

TEST(a_library_loaded_in_place_of_another_has_its_own_frames)
{
	json_t *heap;

	WAKELINE_OK("record", "--heap", PATIENT, "--", workload_path("hooked"), "plugins", "1000",
		    workload_path("hooked-first.so"), "first_plugin",
		    workload_path("hooked-second.so"), "other_plugin");
	heap = WAKELINE_JSON("heap");
	EXPECT_EQ(1000 * 200, BYTES(heap, "first_plugin<plugins<main<"));
	EXPECT_EQ(1000 * 400, BYTES(heap, "other_plugin<plugins<main<"));
}

TEST(a_sanitizer_finds_nothing_to_object_to)
{
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	EXPECT_EQ(100, BLOCKS(heap_of(LAUNCHED, "leaky-asan", "serve", "400"), "leak_small<"));
}

TEST(one_recording_has_allocations_probed_calls_and_sleeps)
{
	WAKELINE_OK("record", "--heap", "--stacks", "-F", "handle_request", "--",
		    private_copy(workload_path("leaky")), "serve", "400");
	EXPECT_EQ(100, BLOCKS(WAKELINE_JSON("heap"), "leak_small<handle_request<serve<main<"));
	EXPECT_EQ(400, j_int(WAKELINE_JSON("funcs"), "functions.0.calls"));
	EXPECT_LT(0, j_int(WAKELINE_JSON("info"), "groups.stack"));
}

TEST(a_child_has_a_heap_of_its_own)
{
	json_t *heap = heap_of(LAUNCHED, "leaky", "forks", "10");
	json_t *parents = j_find(heap, "stacks", "frames.0", "forks");
	json_t *childs = j_find(heap, "stacks", "frames.0", "second_leaker");

	EXPECT_EQ(11, j_int(parents, "live_bytes"));
	EXPECT_EQ(400, j_int(childs, "live_bytes"));
	EXPECT_NE(j_int(parents, "pid"), j_int(childs, "pid"));
}

/* Each limit is over six standard deviations away. */
TEST(sampling_estimates_the_totals)
{
	json_t *heap = heap_of(SAMPLED, "leaky", "threads", "50000");

	EXPECT_TRUE(j_bool(heap, "estimated"));
	EXPECT_WITHIN(50000 * 24, BYTES(heap, "leak_small<"), 10);
	EXPECT_GT(20000, j_int(WAKELINE_JSON("info"), "groups.heap"));

	heap = heap_of(SAMPLED | ATTACHED, "leaky", "threads", "1000");
	EXPECT_WITHIN(1000 * 64, BYTES(heap, "leak_small<") + BYTES(heap, "second_leaker<"), 40);
	EXPECT_GT(500, j_int(WAKELINE_JSON("info"), "groups.heap"));
}

TEST(lost_events_make_the_verdict_incomplete)
{
	struct child *recorder = WAKELINE_SPAWN("record", "--heap", "-e", "sched", "--max-stall",
						"0", "--thread-buffer", "32K", "--",
						workload_path("leaky"), "churn", "10000", "wait");
	json_t *info;

	child_truth_int(recorder, "pid");
	kill(recorder->pid, SIGSTOP);
	let_run(recorder);
	kill(recorder->pid, SIGCONT);
	child_finish_ok(recorder);
	info = WAKELINE_JSON("info");

	EXPECT_LT(0, lost_to_full_rings(info));
	EXPECT_EQ(2 * 10000 + 1, j_int(info, "groups.heap") + lost_to_full_rings(info));
	EXPECT_STREQ("incomplete", j_str(WAKELINE_JSON("heap"), "verdict"));
}

TEST(a_session_watches_one_of_two_services_and_reports_while_it_runs)
{
	const char *const argv[] = { workload_path("leaky"), "threads", "20", "wait", NULL };
	char *watched_pid, *other_pid;
	struct child *watched = start_waiting(ATTACHED, argv, &watched_pid);
	struct child *other = SPAWN("env", strf("LD_LIBRARY_PATH=%s", scratch_path("")), argv[0],
				    "threads", "30", "wait");
	json_t *heap;

	other_pid = strf("%d", (int)child_truth_int(other, "pid"));
	WAKELINE_OK("start", "-p", strf("%s,%s", watched_pid, other_pid));
	WAKELINE_OK("enable", strf("--heap=%s", watched_pid));
	let_run(watched);
	let_run(other);
	WAKELINE_OK("snapshot", "-o", "now.data");
	heap = WAKELINE_JSON("heap", "-i", "now.data");
	EXPECT_EQ(20, BLOCKS(heap, "leak_small<"));

	WAKELINE_OK("disable", "--heap");
	WAKELINE_OK("stop");
	child_finish_ok(watched);
	child_finish_ok(other);
}

TEST(a_name_chooses_among_the_commands_programs)
{
	char *script = strf("%s threads 5; %s", workload_path("leaky"), workload_path("leaky_new"));
	json_t *heap;

	WAKELINE_OK("record", "--heap=leaky_new", "--", "sh", "-c", script);
	heap = WAKELINE_JSON("heap");
	EXPECT_EQ(1, j_len(heap, "threads"));
	EXPECT_EQ(4, BLOCKS(heap, "leaks<"));
}

TEST(a_static_program_is_probed_or_told_why_not)
{
	char *stripped = private_copy(workload_path("leaky-stripped"));
	struct child *running = SPAWN(stripped, "forms", "1", "wait");
	char *pid = strf("%d", (int)child_truth_int(running, "pid"));
	struct outcome run = WAKELINE_OK("record", "--heap", "--",
					 private_copy(workload_path("leaky-static")), "forms", "1");

	EXPECT_CONTAINS(run.err, "statically linked");
	EXPECT_EQ(FORMS_BYTES,
		  stacks_sum_through(WAKELINE_JSON("heap"), "<forms<main<", "live_bytes"));

	EXPECT_CONTAINS(WAKELINE_OK("record", "--heap", "--", stripped, "forms", "1").err,
			"no symbol for malloc");
	/* The end of its name means another program. */
	WAKELINE_OK("record", "--heap=stripped", "--", stripped, "forms", "1");
	EXPECT_FAILS(WAKELINE("record", "--heap", "-p", pid), 1, "no symbol for malloc");
	EXPECT_CONTAINS(WAKELINE_OK("record", "--heap", "--", "env", stripped, "forms", "1").err,
			"leaky-stripped did not load the preloaded library");
	EXPECT_FAILS(WAKELINE("record", strf("--heap=%s", pid), "--", "true"), 2, "add -p");
}

TEST(a_program_that_never_calls_malloc_is_told_so)
{
	struct outcome run =
		WAKELINE_OK("record", "--heap", "--", workload_path("hooked"), "loop", "1");

	EXPECT_CONTAINS(run.err, "no allocation was seen");
	EXPECT_FAILS(WAKELINE("heap"), 1, "no allocation was seen");
}

TEST_HARNESS_MAIN
