// SPDX-License-Identifier: GPL-2.0-only
/* The short form of "make accuracy": real services in five languages, judged by their own logs. */
#include "test.h"

TEST(planted_time_is_explained_rightly)
{
	struct outcome outcome = RUN(source_path("tools/accuracy"), "--short", "-v");

	EXPECT_EQ(0, outcome.status) TH_LOG("%s%s", outcome.out, outcome.err);
	EXPECT_CONTAINS(outcome.out, " cases pass, on ");
}

TEST_HARNESS_MAIN
