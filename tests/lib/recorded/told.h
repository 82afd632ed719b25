/* SPDX-License-Identifier: GPL-2.0-only */
/* The message events of a trace, for tests of --labels. */
#ifndef TESTS_TOLD_H
#define TESTS_TOLD_H

#include "helpers.h"

struct told_request {
	int64_t pid, object, stream;
	const char *label; /* with its traceparent */
	bool was_sent;
	bool has_ended, reply_has_ended;
	/* The bytes that the syscalls moved, from the one that began the reply to the one that ended it. */
	int64_t reply_bytes;
	int reply_syscalls;
};

struct told {
	struct told_request *requests; /* in the order of their beginnings */
	size_t count;
	int lost_track;
	int misplaced; /* events that are not next to a read or write of their socket */
};

/* Fails the case if the trace has the secret, or any record of a socket's bytes. */
struct told told_by(const char *trace, const char *secret);
/* The labels of the process's requests whose replies ended, joined by "|". */
char *told_labels(struct told told, int64_t pid);
/* How many requests with this label were sent, or received, and wholly answered. */
int told_count(struct told told, bool was_sent, const char *label);

/* Copies the system's libssl into the scratch directory. */
char *private_libssl(void);

#endif
