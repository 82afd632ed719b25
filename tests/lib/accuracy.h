/* SPDX-License-Identifier: GPL-2.0-only */
/* Comparisons of what was found with what was planted. tools/accuracy-reasons tabulates them. */
#ifndef TESTS_ACCURACY_H
#define TESTS_ACCURACY_H

#include <inttypes.h>
#include <stdio.h>

/* In nanoseconds, unless the cause ends in "count". @reference says who measured the truth. */
static inline void print_comparison(const char *cause, const char *reference, int64_t truth,
				    int64_t found)
{
	printf("# planted|%s|%s|%" PRId64 "|%" PRId64 "\n", cause, reference, truth, found);
	fflush(stdout);
}

#define EXPECT_PLANTED_WITHIN(cause, reference, truth, found, percent) \
	do {                                                           \
		int64_t truth_ = (truth), found_ = (found);            \
		print_comparison(cause, reference, truth_, found_);    \
		EXPECT_GT(truth_, 0);                                  \
		EXPECT_WITHIN(truth_, found_, percent);                \
	} while (0)

#define EXPECT_PLANTED(cause, reference, truth, found) \
	EXPECT_PLANTED_WITHIN(cause, reference, truth, found, 10)

/* Within 10% of a range, where the reference counts time that the cause may not have taken. */
#define EXPECT_PLANTED_BETWEEN(cause, reference, truth, found, least, most) \
	do {                                                                \
		int64_t found_ = (found);                                   \
		print_comparison(cause, reference, truth, found_);          \
		EXPECT_GT(found_, 0);                                       \
		EXPECT_GE(found_, (least)*9 / 10);                          \
		EXPECT_LE(found_, (most)*11 / 10);                          \
	} while (0)

#endif
