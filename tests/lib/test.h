/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one header that a suite includes: kselftest's harness, our helpers and a few more
 * assertions. A suite ends with TEST_HARNESS_MAIN; its arguments are globs that choose cases.
 */
#ifndef TESTS_TEST_H
#define TESTS_TEST_H

#include <kselftest_harness.h>
#include <signal.h>

#include "helpers.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT TEST_CASE_TIMEOUT_S

/* @seen differs from @expected by at most @percent of it. */
#define EXPECT_WITHIN(expected, seen, percent)                                                    \
	do {                                                                                      \
		double want_ = (expected), got_ = (seen), limit_ = (percent);                     \
		EXPECT_TRUE(__builtin_fabs(got_ - want_) <= __builtin_fabs(want_) * limit_ / 100) \
		TH_LOG("%s is %.0f, not within %g%% of %s, %.0f", #seen, got_, limit_, #expected, \
		       want_);                                                                    \
	} while (0)

#define EXPECT_CONTAINS(text, part)                          \
	do {                                                 \
		const char *text_ = (text), *part_ = (part); \
		EXPECT_TRUE(strstr(text_, part_) != NULL)    \
		TH_LOG("no \"%s\" in: %s", part_, text_);    \
	} while (0)

#define EXPECT_LACKS(text, part)                                \
	do {                                                    \
		const char *text_ = (text), *part_ = (part);    \
		EXPECT_TRUE(strstr(text_, part_) == NULL)       \
		TH_LOG("unwanted \"%s\" in: %s", part_, text_); \
	} while (0)

/* A call into the collector returns this errno, with a message that has this text. */
#define EXPECT_ERROR(call_, code_, text_)                              \
	do {                                                           \
		int error_ = (call_);                                  \
		g_autofree char *message_ = g_strdup(failure(error_)); \
		EXPECT_EQ(code_, error_code(error_));                  \
		EXPECT_CONTAINS(message_, text_);                      \
	} while (0)

/* A command's outcome has this status, and its stderr holds @message. */
#define EXPECT_FAILS(outcome_, status_, message)       \
	do {                                           \
		struct outcome failed_ = (outcome_);   \
		EXPECT_EQ(status_, failed_.status)     \
		TH_LOG("stderr: %s", failed_.err);     \
		EXPECT_CONTAINS(failed_.err, message); \
	} while (0)

struct harness_case {
	struct __fixture_metadata *fixture;
	struct __fixture_variant_metadata *variant;
	struct __test_metadata *test;
};

static inline int harness_run_case(void *arg)
{
	struct harness_case *c = arg;

	c->test->results = mmap(NULL, sizeof(*c->test->results), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	__run_test(c->fixture, c->variant, c->test);
	return !c->test->passed;
}

/* Counts the chosen cases; with @failed, also runs them. */
static inline int harness_walk(int argc, char **argv, int *failed)
{
	struct __fixture_variant_metadata plain = { .name = "" };
	struct harness_case c;
	int count = 0;

	for (c.fixture = __fixture_list; c.fixture; c.fixture = c.fixture->next) {
		for (c.variant = c.fixture->variant ?: &plain; c.variant;
		     c.variant = c.variant->next) {
			for (c.test = c.fixture->tests; c.test; c.test = c.test->next) {
				if (!test_case_selected(argc, argv, c.test->name))
					continue;
				/* The harness numbers a case by the results that it has counted. */
				ksft_cnt.ksft_pass = count++;
				if (failed && test_supervise(harness_run_case, &c))
					++*failed;
			}
		}
	}
	return count;
}

#undef TEST_HARNESS_MAIN
#define TEST_HARNESS_MAIN                                      \
	int main(int argc, char **argv)                        \
	{                                                      \
		int failed = 0;                                \
		(void)test_harness_run;                        \
		ksft_print_header();                           \
		ksft_set_plan(harness_walk(argc, argv, NULL)); \
		harness_walk(argc, argv, &failed);             \
		return failed ? KSFT_FAIL : KSFT_PASS;         \
	}

#endif
