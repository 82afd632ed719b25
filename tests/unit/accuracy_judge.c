// SPDX-License-Identifier: GPL-2.0-only
/* The rules by which "make accuracy" scores a path. They and their tests are in Python. */
#include "test.h"

TEST(made_up_paths_get_the_scores_that_the_rules_give)
{
	char *tests = source_path("tests/accuracy/test_judge.py");

	EXPECT_CONTAINS(RUN_OK("/usr/bin/python3", "-B", tests).err, "\nOK\n");
}

TEST_HARNESS_MAIN
