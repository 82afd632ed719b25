/* SPDX-License-Identifier: GPL-2.0-only */
/* From a trace's syscall ids to their rows in trace/syscall_table.h, looked up once each. */
#ifndef ANALYSIS_SYSCALLS_SYSCALL_KINDS_H
#define ANALYSIS_SYSCALLS_SYSCALL_KINDS_H

#include "trace/catalog.h"
#include "trace/syscall_table.h"

/* Set the catalog and zero the rest. */
struct syscall_kinds {
	struct catalog *catalog;
	const struct syscall_traits **by_host[MAX_HOSTS];
};

const struct syscall_traits *syscall_classify(struct syscall_kinds *kinds, u16 host, u32 id);
void syscall_kinds_release(struct syscall_kinds *kinds);

static inline const struct syscall_traits *syscall_traits(struct syscall_kinds *kinds, u16 host,
							  u32 id)
{
	if (likely(id < WL_NR_SYSCALLS && kinds->by_host[host] && kinds->by_host[host][id]))
		return kinds->by_host[host][id];
	return syscall_classify(kinds, host, id);
}

static inline enum syscall_kind syscall_kind(struct syscall_kinds *kinds, u16 host, u32 id)
{
	return syscall_traits(kinds, host, id)->kind;
}

static inline bool syscall_polls(enum syscall_kind kind)
{
	return kind == SYSCALL_POLL || kind == SYSCALL_POLL_MS || kind == SYSCALL_POLL_RING;
}

#endif
