/* SPDX-License-Identifier: GPL-2.0-only */
/* What a syscall means to a path, told from its name so that every ABI and importer agrees. */
#ifndef ANALYSIS_SYSCALL_KINDS_H
#define ANALYSIS_SYSCALL_KINDS_H

#include "trace/catalog.h"

enum syscall_kind {
	SYSCALL_UNCLASSIFIED,
	SYSCALL_OTHER,
	SYSCALL_READ,
	SYSCALL_RECEIVE, /* a read whose extra argument is its flags */
	SYSCALL_WRITE,
	SYSCALL_SPLICE, /* a write whose extra argument is its source */
	SYSCALL_CLOSE,
	SYSCALL_ACCEPT,
	SYSCALL_CONNECT,
	SYSCALL_POLL,
	SYSCALL_POLL_MS, /* a poll whose extra argument is its timeout in milliseconds */
	SYSCALL_FUTEX,
	SYSCALL_WAIT,
	SYSCALL_SLEEP,
	SYSCALL_SYNC,
	SYSCALL_EXIT,
};

struct syscall_kinds {
	struct catalog *catalog;
	u8 *by_host[MAX_HOSTS];
};

enum syscall_kind syscall_classify(struct syscall_kinds *kinds, u16 host, u32 id);
void syscall_kinds_release(struct syscall_kinds *kinds);

static inline enum syscall_kind syscall_kind(struct syscall_kinds *kinds, u16 host, u32 id)
{
	if (likely(id < WL_NR_SYSCALLS && kinds->by_host[host] && kinds->by_host[host][id]))
		return kinds->by_host[host][id];
	return syscall_classify(kinds, host, id);
}

static inline bool syscall_polls(enum syscall_kind kind)
{
	return kind == SYSCALL_POLL || kind == SYSCALL_POLL_MS;
}

#endif
