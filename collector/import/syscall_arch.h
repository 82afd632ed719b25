/* SPDX-License-Identifier: GPL-2.0-only */
/* Architectures' syscall tables, and telling from syscalls' arguments which table is in use. */
#ifndef IMPORT_SYSCALL_ARCH_H
#define IMPORT_SYSCALL_ARCH_H

#include "import/source.h"

struct architecture {
	const char *names; /* globs for uname -m, separated by spaces; the first is its own */
	u32 table; /* libseccomp's tokens */
	u32 compat_table; /* 0 if it runs no 32-bit programs */
	bool is_64_bit;
};

/* NULL if it is not known. */
const struct architecture *architecture_named(const char *name);

struct syscall_tables;

/* Fails if libseccomp is not installed. */
int syscall_tables_create(struct syscall_tables **tables);
void syscall_tables_destroy(struct syscall_tables *tables);
/* NULL if there is no such syscall. */
const char *syscall_tables_name(struct syscall_tables *tables, u32 table, s64 number);
/* Above zero if the arguments suit the syscall of that number, below if they cannot be its. */
int syscall_tables_fit(struct syscall_tables *tables, u32 table, s64 number, const u64 *args);
bool syscall_args_are_wide(const u64 *args);

void syscall_tables_vote(struct syscall_tables *tables, s64 number, const u64 *args);
/* The best fit for the votes; NULL if nothing speaks for any. */
const struct architecture *syscall_tables_winner(const struct syscall_tables *tables);

#endif
