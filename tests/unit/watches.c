// SPDX-License-Identifier: GPL-2.0-only
/* The descriptors that the collector sleeps on. */
#include "capture/watches.h"

#include <sys/eventfd.h>

#include "test.h"

struct stuck {
	struct capture capture;
	int calls;
};

static void give_up(void *context, int fd)
{
	struct stuck *stuck = context;

	stuck->calls++;
	capture_rest_watch(&stuck->capture, fd);
}

TEST(a_handler_that_gives_up_lets_the_collector_sleep_and_is_asked_again)
{
	struct stuck stuck = { .capture.watches = watches_create() };
	u64 start;

	capture_watch(&stuck.capture, eventfd(1, 0), give_up, &stuck);
	watches_serve(&stuck.capture, 0);
	EXPECT_EQ(1, stuck.calls);

	start = monotonic_ns();
	watches_serve(&stuck.capture, 10 * NSEC_PER_MSEC);
	EXPECT_GE(monotonic_ns() - start, 10 * NSEC_PER_MSEC);
	EXPECT_EQ(1, stuck.calls);

	watches_serve(&stuck.capture, 0);
	EXPECT_EQ(2, stuck.calls);
	g_array_unref(stuck.capture.watches);
}

TEST_HARNESS_MAIN
