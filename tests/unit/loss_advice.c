// SPDX-License-Identifier: GPL-2.0-only
/* Advice about lost events fits their cause. */
#include "output/loss_advice.h"
#include "test.h"
#include "written/events.h"

static char *info_of_loss(enum wl_loss cause, u16 cpu)
{
	struct trace_file file = trace_file_create("wakeline.data");

	trace_file_add(file, EV(SYS_ENTER, 1000, 0, 1));
	trace_file_add(file, EV(LOST, 2000, cpu, WL_TID_OTHER, .lost = { 42, cause }));
	trace_file_add(file, EV(SYS_ENTER, 3000, 0, 1));
	trace_file_finish(file);
	return WAKELINE_OK("info").out;
}

TEST(only_a_cpus_full_ring_asks_for_a_larger_buffer)
{
	EXPECT_CONTAINS(info_of_loss(WL_LOSS_RING_FULL, 1), "a larger --buffer");
	EXPECT_CONTAINS(info_of_loss(WL_LOSS_RING_FULL, CPU_UNKNOWN), "--thread-buffer");
	EXPECT_CONTAINS(info_of_loss(WL_LOSS_RECURSION, CPU_UNKNOWN), "--backend module");
	EXPECT_CONTAINS(info_of_loss(WL_LOSS_NO_RING, CPU_UNKNOWN), "threads");
	for (enum wl_loss cause = 0; cause < WL_NR_LOSSES; cause++)
		EXPECT_LACKS(info_of_loss(cause, cause == WL_LOSS_RING_FULL ? CPU_UNKNOWN : 1),
			     " --buffer");
}

TEST(every_kind_of_loss_has_a_line_of_its_own)
{
	struct loss_counts counts;
	g_auto(GStrv) lines = NULL;

	for (int kind = 0; kind < NR_LOSS_KINDS; kind++)
		counts.of_kind[kind] = 2 + kind;
	lines = loss_advice(&counts);
	ASSERT_EQ(NR_LOSS_KINDS, g_strv_length(lines));
	for (int kind = 0; kind < NR_LOSS_KINDS; kind++) {
		EXPECT_CONTAINS(lines[kind], strf("%d events were lost", 2 + kind));
		EXPECT_LACKS(lines[kind], "(null)");
	}
}

TEST_HARNESS_MAIN
