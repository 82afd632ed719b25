/* SPDX-License-Identifier: GPL-2.0-only */
/* Syscalls by name and by number, on any architecture. */
#ifndef IMPORT_SYSCALL_NAMES_H
#define IMPORT_SYSCALL_NAMES_H

#include "import/importer.h"
#include "trace/syscall_table.h"

struct named_syscall {
	char *name;
	u32 id;
	const struct syscall_traits *traits;
};

void syscall_names_destroy(struct syscall_state *syscalls);

/* These define the name on first use, and never give NULL. */
const struct named_syscall *syscall_by_name(struct importer *im, const char *name, bool compat)
	__attribute__((returns_nonnull));
/* args may be NULL. With them, it also learns whether the current thread is a 32-bit program. */
const struct named_syscall *syscall_by_number(struct importer *im, s64 number, const u64 *args)
	__attribute__((returns_nonnull));

/* Whether it is an entry that gives its syscall by number. */
bool syscall_read_numbered(const struct tracepoint *tp, s64 *number, u64 args[NR_SYSCALL_ARGS]);

#endif
