// SPDX-License-Identifier: GPL-2.0-only
/* An error shows its own message or none, never that of another. */
#include "base/base.h"
#include "test.h"

TEST(a_bare_errno_does_not_show_a_handled_failure)
{
	int handled = fail(-ENOENT, "there is no debug file");

	EXPECT_ERROR(-ENOENT, -ENOENT, "No such file or directory");
	EXPECT_ERROR(handled, -ENOENT, "there is no debug file");
}

TEST(a_failure_during_cleanup_does_not_replace_the_first)
{
	int first = fail(-EIO, "cannot write"), second = fail(-EIO, "cannot remove");

	EXPECT_ERROR(first, -EIO, "cannot write");
	EXPECT_ERROR(second, -EIO, "cannot remove");
}

TEST(context_is_added_and_the_errno_kept)
{
	int err;

	errno = EACCES;
	err = fail_errno("cannot open %s", "x");
	EXPECT_ERROR(fail(err, "-i: %s", failure(err)), -EACCES,
		     "-i: cannot open x: Permission denied");
	EXPECT_ERROR(fail(-EUSAGE, "no"), -EUSAGE, "no");
}

static void *fail_in_thread(void *text)
{
	return GINT_TO_POINTER(fail(-EINVAL, "%s", (char *)text));
}

TEST(a_message_follows_its_error_to_another_thread)
{
	int own = fail(-EINVAL, "of the caller");
	int other =
		GPOINTER_TO_INT(g_thread_join(g_thread_new(NULL, fail_in_thread, "of the worker")));

	EXPECT_ERROR(other, -EINVAL, "of the worker");
	EXPECT_ERROR(own, -EINVAL, "of the caller");
}

TEST(an_error_whose_message_is_gone_shows_its_errno)
{
	int old = fail(-EINVAL, "old");

	for (int i = 0; i < ERROR_MESSAGES_KEPT; i++)
		EXPECT_ERROR(fail(-EINVAL, "newer"), -EINVAL, "newer");
	EXPECT_ERROR(old, -EINVAL, "Invalid argument");
}

TEST(errors_stay_negative_when_their_numbers_wrap)
{
	for (int i = 0; i < 1 << (32 - ERROR_CODE_BITS); i++)
		ASSERT_EQ(-EUSAGE, error_code(error_create(-EUSAGE, "x")));
}

TEST_HARNESS_MAIN
