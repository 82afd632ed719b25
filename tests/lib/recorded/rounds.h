/* SPDX-License-Identifier: GPL-2.0-only */
/* Measurements that noise can spoil: the median of several rounds counts, never the best. */
#ifndef TESTS_ROUNDS_H
#define TESTS_ROUNDS_H

#include "base/base.h"
#include "helpers.h"

/* Of an array of s64, which it sorts. With an even number, the greater of the middle two. */
s64 median_of(GArray *values);

/*
 * Fails the case unless the trace counts a loss that can explain unknown time. Some hosts' kernels
 * skip a switch now and then; the VM's never do, so there a missed switch is a fault.
 */
void require_counted_loss(const char *trace);

/*
 * Whether to record again, since this much of what is to be checked is unknown. That needs a
 * counted loss, and a case may do it only a few times. The hosts that skip switches also skip
 * wake-ups, which leaves a sleep with no cause: there, a long one spoils a round too.
 */
bool round_is_spoiled(const char *trace, s64 unknown_ns);

#endif
