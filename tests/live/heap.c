// SPDX-License-Identifier: GPL-2.0-only
/* What of --heap and --instrumented depends on the kernel. host/ has the rest. */
#include "recorded/heap.h"

#include "test.h"

TEST(probes_on_a_running_allocator_give_exact_totals_and_callers)
{
	json_t *heap = heap_of(ATTACHED, "leaky", "forms", "1");

	EXPECT_EQ(FORMS_BYTES, stacks_sum_through(heap, "<forms<main<", "live_bytes"));
	EXPECT_EQ(FORMS_BLOCKS, j_int(heap, "live_count"));
}

TEST(the_preloaded_library_follows_a_fork_and_an_exec)
{
	WAKELINE_OK("record", "--instrumented", "-e", "sched", "--", workload_path("hooked"),
		    "forks", "100");
	EXPECT_EQ(2 * 100 + 7,
		  j_int(j_find(WAKELINE_JSON("funcs"), "functions", "name", "leaf"), "calls"));
}

TEST(probes_count_mappings_and_a_tail_jump_in_tcmalloc)
{
	json_t *heap = heap_of(ATTACHED, "allocator_apis", "mappings", "1");

	EXPECT_EQ(truth_int(last_output, "bytes"),
		  stacks_sum_through(heap, "<main<", "live_bytes"));
	heap = heap_of(ATTACHED | TCMALLOC, "allocator_apis", "functions", "1");
	EXPECT_EQ(truth_int(last_output, "bytes"), BYTES(heap, "with_tcmalloc<"));
}

TEST(a_static_musl_child_has_its_blocks_and_stacks)
{
	WAKELINE_OK("record", "--heap", "-e", "sched", "--", "sh", "-c",
		    strf("%s plain 5; exit",
			 private_copy(workload_path("portable_leaks-musl-static"))));
	EXPECT_EQ(5 * 1000, BYTES(WAKELINE_JSON("heap"), "inlined_leak<direct<plain<main<"));
}

TEST(a_probed_stack_leads_from_a_sigaltstack_down_to_main)
{
	json_t *heap = heap_of(ATTACHED, "portable_leaks", "signal", "5");
	json_t *stack = j_find(heap, "stacks", "frames.0", "handler");

	EXPECT_EQ(5, j_int(stack, "live_count"));
	EXPECT_CONTAINS(stack_text(stack), "<interrupted<main<");
	EXPECT_FALSE(j_bool(stack, "truncated"));
}

TEST_HARNESS_MAIN
