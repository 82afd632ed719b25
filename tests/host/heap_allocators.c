// SPDX-License-Identifier: GPL-2.0-only
/* --heap with each allocator's own functions, with mappings, and with other C libraries. */
#include "preload/region.h"
#include "recorded/heap.h"
#include "test.h"

#define for_each_way(how)                                                                       \
	for (int nth_ = 0, how; how = nth_ % 2 * ATTACHED | allocators[nth_ / 2 % 4], nth_ < 8; \
	     nth_++)

static const int allocators[] = { 0, JEMALLOC, TCMALLOC, MIMALLOC };

#define EXPECT_AS_PRINTED(heap, part)                                    \
	do {                                                             \
		EXPECT_EQ(truth_int(last_output, "bytes"),               \
			  stacks_sum_through(heap, part, "live_bytes")); \
		EXPECT_EQ(truth_int(last_output, "blocks"),              \
			  stacks_sum_through(heap, part, "live_count")); \
	} while (0)

TEST(each_allocators_own_functions_give_exact_totals)
{
	for_each_way(how)
	{
		json_t *heap = heap_of(how, "allocator_apis", "functions", "5");

		TH_LOG("how: %#x", how);
		EXPECT_AS_PRINTED(heap, "with_");
		/* A program that asks which allocator is there is told the truth. */
		EXPECT_EQ(how > ATTACHED, truth_int(last_output, "allocators"));
		EXPECT_FALSE(j_bool(heap, "incomplete"));
	}
}

TEST(the_standard_functions_and_new_are_exact_with_tcmalloc_and_mimalloc)
{
	for_each_way(how)
	{
		if (!(how & (TCMALLOC | MIMALLOC)))
			continue;
		TH_LOG("how: %#x", how);
		EXPECT_EQ(FORMS_BYTES, stacks_sum_through(heap_of(how, "leaky", "forms", "1"),
							  "<forms<main<", "live_bytes"));
		/* This mimalloc is built as C, and aborts where it should throw. */
		if (how & TCMALLOC)
			EXPECT_EQ(8 + 1000 + 20 + 128,
				  BYTES(heap_of(how, "leaky_new", how & ATTACHED ? "wait" : NULL,
						NULL),
					"leaks<use_new<"));
	}
}

TEST(mappings_count_once_through_partial_unmaps_and_moves)
{
	for_each_way(how)
	{
		json_t *heap = heap_of(how, "allocator_apis", "mappings", "3");

		TH_LOG("how: %#x", how);
		EXPECT_AS_PRINTED(heap, "<main<");
		EXPECT_EQ(truth_int(last_output, "bytes"),
			  j_sum(j_where(heap, "stacks", "source", "mmap"), "", "live_bytes") +
				  j_sum(j_where(heap, "stacks", "source", "brk"), "",
					"live_bytes") +
				  BYTES(heap, "large_blocks<"));
		EXPECT_EQ(3 * 4500, BYTES(heap, "from_the_break<"));
		EXPECT_EQ(0, j_len(heap, "untracked"));
	}
}

TEST(the_arenas_of_a_childs_own_allocator_do_not_count_beside_its_blocks)
{
	json_t *heap;

	WAKELINE_OK("record", "--heap", "--", "sh", "-c",
		    strf("%s; exit", private_copy(workload_path("own_allocator"))));
	heap = WAKELINE_JSON("heap");
	EXPECT_EQ(10 << 20, BYTES(heap, "main<"));
	EXPECT_EQ(0, j_len(j_where(heap, "stacks", "source", "mmap"), ""));
}

TEST(a_mapping_that_is_made_through_syscall_counts)
{
	json_t *heap = heap_of(LAUNCHED, "allocator_apis", "syscall", "3");

	EXPECT_AS_PRINTED(heap, "through_syscall<main<");
}

TEST(growth_that_no_call_explains_does_not_look_clean)
{
	for (int how = LAUNCHED; how <= ATTACHED; how++) {
		json_t *heap = heap_of(how, "allocator_apis", "unseen", "40");

		ASSERT_EQ(1, j_len(heap, "untracked"));
		EXPECT_LE(truth_int(last_output, "bytes") / 2, j_int(heap, "untracked.0.bytes"));
		EXPECT_GE(truth_int(last_output, "bytes") * 1.02, j_int(heap, "untracked.0.bytes"));
		EXPECT_STREQ("growing", j_str(heap, "verdict"));
		EXPECT_CONTAINS(WAKELINE_OK("heap").out, "untracked and growing");
	}
}

/* What "portable_leaks plain 50" leaves. */
#define EXPECT_PLAIN_LEAKS(heap)                                                                 \
	do {                                                                                     \
		EXPECT_EQ(50 * 1000, BYTES(heap, "inlined_leak<direct<plain<main<"));            \
		EXPECT_EQ(50 * 13, BYTES(heap, "strdup<through_libc<plain<main<"));              \
		EXPECT_EQ(50 * 200000, BYTES(heap, "through_libc<plain<main<"));                 \
		EXPECT_EQ(77, BYTES(heap, "in_thread<"));                                        \
		EXPECT_FALSE(j_bool(j_find(heap, "stacks", "frames.1", "direct"), "truncated")); \
	} while (0)

TEST(musl_programs_are_recorded_as_the_command_and_as_its_child)
{
	static const char *const builds[] = { "portable_leaks-musl", "portable_leaks-musl-static" };

	for (int i = 0; i < 4; i++) {
		char *program = private_copy(workload_path(builds[i % 2]));
		struct outcome run =
			i < 2 ? WAKELINE_OK("record", "--heap", "--", program, "plain", "50") :
				WAKELINE_OK("record", "--heap", "--", "sh", "-c",
					    strf("%s plain 50; exit", program));
		json_t *heap = WAKELINE_JSON("heap");

		TH_LOG("%s %s", builds[i % 2], i < 2 ? "" : "as a child");
		EXPECT_PLAIN_LEAKS(heap);
		EXPECT_TRUE(!strstr(run.err, "did not load"));
	}
}

TEST(a_running_musl_program_is_attached_to)
{
	struct child *child = SPAWN(private_copy("/lib/ld-musl-x86_64.so.1"),
				    workload_path("portable_leaks-musl"), "plain", "50", "wait");
	json_t *heap = heap_of_running(child, "0");

	EXPECT_PLAIN_LEAKS(heap);
}

TEST(a_static_program_that_was_not_foreseen_is_probed_once_it_runs)
{
	struct child *recorder;

	setenv("UNFORESEEN", private_copy(workload_path("portable_leaks-musl-static")), 1);
	recorder =
		WAKELINE_SPAWN("record", "--heap", "--", "sh", "-c", "$UNFORESEEN plain 50 wait");
	child_wait_for(recorder, "is watched with uprobes");
	let_run(recorder);
	child_finish_ok(recorder);
	EXPECT_EQ(50 * 1000, BYTES(WAKELINE_JSON("heap"), "inlined_leak<direct<plain<main<"));
	EXPECT_TRUE(j_bool(WAKELINE_JSON("heap"), "attached_late"));
}

TEST(a_32_bit_program_runs_as_untraced_and_is_noted)
{
	char *program = workload_path("idle_i386");
	struct outcome run = WAKELINE("record", "--heap", "--instrumented", "--", "sh", "-c",
				      strf("%s 2>its-stderr", program));

	EXPECT_EQ(7, run.status);
	EXPECT_STREQ("", test_read_file("its-stderr", NULL));
	EXPECT_CONTAINS(run.err, "idle_i386 did not load the preloaded library");

	run = WAKELINE("record", "--heap", "--instrumented", "--", program);
	EXPECT_EQ(7, run.status);
	EXPECT_CONTAINS(run.err, "is a 32-bit program");
}

/* Any of these would stop a program under another C library, or an older one, from starting. */
TEST(the_library_needs_no_file_no_version_and_no_symbol)
{
	struct outcome run = WAKELINE_OK("record", "--heap", "--", "sh", "-c",
					 "readelf -dW \"$LD_PRELOAD\"; nm -Du \"$LD_PRELOAD\"");

	EXPECT_CONTAINS(run.out, " w getenv\n");
	EXPECT_TRUE(!strstr(run.out, "NEED") && !strstr(run.out, " U "));
}

TEST(threads_beyond_the_rings_neither_wait_for_one_nor_lose_anything)
{
	const int threads = 2 * NR_RINGS;
	json_t *heap, *funcs;

	/* To wait for a ring would be to hang: all of them belong to threads that live on. */
	WAKELINE_OK("record", "--heap", "--instrumented", "-e", "sched", "--max-stall", "10000s",
		    "--", workload_path("portable_leaks-hooked"), "crowd", strf("%d", threads));
	heap = WAKELINE_JSON("heap");
	funcs = WAKELINE_JSON("funcs");
	EXPECT_EQ(threads * (10 + 30), BYTES(heap, "crowd_member<"));
	EXPECT_EQ(threads, j_len(j_where_int(heap, "threads", "live_bytes", 10 + 30), ""));
	EXPECT_EQ(threads, j_int(j_find(funcs, "functions", "name", "crowd_member"), "calls"));
	EXPECT_EQ(0,
		  j_sum(funcs, "functions", "unwound") + j_sum(funcs, "functions", "stray_exits"));
	EXPECT_FALSE(j_bool(heap, "incomplete"));
}

TEST(shared_rings_that_stay_full_are_a_loss_with_its_own_cause)
{
	struct child *recorder = WAKELINE_SPAWN("record", "--heap", "-e", "sched", "--max-stall",
						"0", "--thread-buffer", "32K", "--",
						workload_path("portable_leaks"), "crowd",
						strf("%d", 2 * NR_RINGS), "wait");

	child_truth_int(recorder, "pid");
	kill(recorder->pid, SIGSTOP);
	let_run(recorder);
	kill(recorder->pid, SIGCONT);
	EXPECT_CONTAINS(child_finish_ok(recorder).err, "raise --max-stall or --thread-buffer");
	EXPECT_LT(0,
		  j_int(j_find(WAKELINE_JSON("info"), "loss_totals", "cause", "no_ring"), "count"));
	EXPECT_STREQ("incomplete", j_str(WAKELINE_JSON("heap"), "verdict"));
}

TEST_HARNESS_MAIN
