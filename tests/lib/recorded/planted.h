/* SPDX-License-Identifier: GPL-2.0-only */
/* Recordings of the workloads that use tests/workloads/planted.h, and the reasons found in them. */
#ifndef TESTS_PLANTED_H
#define TESTS_PLANTED_H

#include "path_checks.h"

enum recorded {
	RECORD_BOTH,
	RECORD_WAITER
};

struct planted {
	const char *truth; /* the workload's output */
	s64 waiter;
	s64 helper;
	json_t *path; /* the waiter's */
	json_t *thread; /* its row in 'threads' */
};

/* Attaches to the workload at its gate. Its later arguments may be NULL. */
struct planted record_planted(enum recorded recorded, const char *workload, const char *first,
			      const char *second, const char *third);

/*
 * The same for a cause in net_delays that rests on one packet from a timer, which a host's kernel
 * may hide without a sign. There it takes three recordings, and keeps the one whose share of the
 * truth under this reason is the median.
 */
struct planted record_net_delay(enum recorded recorded, const char *cause, const char *style,
				const char *family, const char *reason, const char *truth_key);

/*
 * Fails the case unless the path, and 'threads', give this reason within 10% of the truth's value.
 * What the waiter and its helper spent awake may be missing from it. Returns the evidence in 'threads'.
 */
json_t *require_reason(const struct planted *run, const char *reason, const char *truth_key);
/* Fails it if the path or 'threads' has any of these, which are separated by spaces. */
void forbid_reasons(const struct planted *run, const char *reasons);

#define NETWORK_REASONS "retransmit accept_queue delayed_ack no_reply full_window"

#endif
