// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module and the preloaded library stamp events with the cycle counter, which is cheaper to
 * read than a clock. Before each pass the collector reads both clocks together, as an anchor, and
 * takes the rate from an older such pair:
 *
 *              cycles          ns
 *   baseline   1,000,000,000   5,000,000,000
 *   anchor     4,000,000,000   6,000,000,000    so a cycle is 1/3 ns
 *   an event   3,999,700,000   5,999,900,000    300,000 cycles before the anchor
 *
 * Events are converted soon after they happen, close to the anchor, so an error in the rate has
 * little time to add up. For stamps that are nanoseconds already, the rate is 1 and the anchor is
 * the offset of our time namespace.
 */
#include "capture/rings/clock.h"

#include <arch/cpu.h>
#include <stdlib.h>

#include "capture/procfs.h"

#define ONE (INT64_C(1) << 32)
#define SYNC_ATTEMPTS 4

char *clock_source_name(void)
{
	return procfs_line("/sys/devices/system/clocksource/clocksource0/current_clocksource");
}

bool cycles_are_reliable(void)
{
	g_autofree char *source = clock_source_name();

	return !g_strcmp0(source, ARCH_CYCLES_CLOCK);
}

void stamp_clock_init_kernel(struct stamp_clock *clock)
{
	g_autofree char *offsets = procfs_line("/proc/self/timens_offsets");

	*clock = (struct stamp_clock){ .ns_per_stamp = ONE };
	if (offsets && g_str_has_prefix(offsets, "monotonic")) {
		char *rest;
		s64 seconds = strtoll(offsets + strlen("monotonic"), &rest, 10);

		clock->anchor.ns = seconds * NSEC_PER_SEC + strtoull(rest, NULL, 10);
	}
}

static u64 read_cycles(void)
{
	arch_order_clock();
	return arch_cycles();
}

/* The tightest of a few readings, since any one may be interrupted. */
static struct clock_point read_both(void)
{
	struct clock_point best = {};
	u64 least = UINT64_MAX;

	for (int i = 0; i < SYNC_ATTEMPTS; i++) {
		u64 before = read_cycles();
		u64 ns = monotonic_ns();
		u64 spread = read_cycles() - before;

		if (spread < least) {
			least = spread;
			best = (struct clock_point){ before + spread / 2, ns };
		}
	}
	return best;
}

void stamp_clock_init_cycles(struct stamp_clock *clock)
{
	clock->baseline[0] = read_both();
	clock->baseline[1] = clock->baseline[0];
	stamp_clock_sync_cycles(clock);
}

void stamp_clock_sync_cycles(struct stamp_clock *clock)
{
	const struct clock_point *old = &clock->baseline[0];

	clock->anchor = read_both();
	clock->ns_per_stamp = (s64)(((__int128)(clock->anchor.ns - old->ns) * ONE) /
				    MAX(clock->anchor.stamp - old->stamp, 1));
	/* A baseline of one to two seconds is steady, and still follows NTP's corrections. */
	if (clock->anchor.ns - clock->baseline[1].ns > NSEC_PER_SEC) {
		clock->baseline[0] = clock->baseline[1];
		clock->baseline[1] = clock->anchor;
	}
}
