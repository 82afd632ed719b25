// SPDX-License-Identifier: GPL-2.0-only
/* What of --heap and --instrumented depends on the kernel. host/ has the rest. */
#include "heap.h"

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

TEST_HARNESS_MAIN
