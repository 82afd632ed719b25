// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the architecture whose syscall numbers fit the arguments that were recorded:
 *
 *   syscall 257 (-100, a pointer, ...)    x86_64 calls it openat, which starts with AT_FDCWD
 *
 * Each syscall that fits or contradicts a table changes that table's score.
 */
#include "import/syscall_arch.h"

#include <fcntl.h>
#include <seccomp.h>
#include <stdlib.h>

#include "base/dynlib.h"
#include "trace/syscall_table.h"

#define SECCOMP_FUNCTIONS(F) F(seccomp_syscall_resolve_num_arch)
DYNLIB_DECLARE(libseccomp, SECCOMP_FUNCTIONS);
DYNLIB_DEFINE(libseccomp, SECCOMP_FUNCTIONS, "libseccomp.so.2", "libseccomp2");

#define MAX_CACHED_NAMES 65536

/* Of those that fit equally, the first wins. */
static const struct architecture architectures[] = {
	{ "x86_64 amd64", SCMP_ARCH_X86_64, SCMP_ARCH_X86, true },
	{ "aarch64 arm64", SCMP_ARCH_AARCH64, SCMP_ARCH_ARM, true },
	{ "arm armv* armhf armel", SCMP_ARCH_ARM },
	{ "i386 i?86 x86", SCMP_ARCH_X86 },
	{ "riscv64", SCMP_ARCH_RISCV64, 0, true },
	{ "ppc64 ppc64le ppc64el powerpc64*", SCMP_ARCH_PPC64, SCMP_ARCH_PPC, true },
	{ "ppc powerpc", SCMP_ARCH_PPC },
	{ "s390x", SCMP_ARCH_S390X, SCMP_ARCH_S390, true },
	{ "mips64 mips64el", SCMP_ARCH_MIPS64, SCMP_ARCH_MIPS, true },
	{ "mips mipsel", SCMP_ARCH_MIPS },
};

struct table_entry {
	gint64 key;
	char *name;
	const char *shape;
};

struct syscall_tables {
	GHashTable *entries;
	s64 scores[ARRAY_SIZE(architectures)];
	bool wide; /* an argument did not fit into 32 bits */
};

const struct architecture *architecture_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (name_is_listed(architectures[i].names, name))
			return &architectures[i];
	return NULL;
}

static void entry_free(void *data)
{
	struct table_entry *entry = data;

	free(entry->name);
	g_free(entry);
}

int syscall_tables_create(struct syscall_tables **tables)
{
	int err = libseccomp_load();

	if (err)
		return err;
	*tables = g_new0(struct syscall_tables, 1);
	(*tables)->entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free);
	return 0;
}

void syscall_tables_destroy(struct syscall_tables *tables)
{
	g_hash_table_unref(tables->entries);
	g_free(tables);
}

static const struct table_entry *look_up(struct syscall_tables *tables, u32 table, s64 number)
{
	static const struct table_entry none;
	gint64 key = (gint64)((u64)table << 32 | (u32)number);
	struct table_entry *entry;

	/* libseccomp has negative numbers of its own. */
	if (number < 0 || number > INT32_MAX)
		return &none;
	entry = g_hash_table_lookup(tables->entries, &key);
	if (entry || g_hash_table_size(tables->entries) >= MAX_CACHED_NAMES)
		return entry ?: &none;
	entry = g_new0(struct table_entry, 1);
	entry->key = key;
	entry->name = libseccomp.seccomp_syscall_resolve_num_arch(table, (int)number);
	if (entry->name)
		entry->shape = syscall_traits_named(entry->name)->shape;
	g_hash_table_insert(tables->entries, &entry->key, entry);
	return entry;
}

const char *syscall_tables_name(struct syscall_tables *tables, u32 table, s64 number)
{
	return look_up(tables, table, number)->name;
}

/* How much it says that the argument has this shape, or -1 if it has not. */
static int argument_fit(char shape, u64 value)
{
	switch (shape) {
	case 'a':
		if ((s32)value == AT_FDCWD)
			return 4;
		return (u32)value < 0x10000 ? 0 : -1;
	case 'd':
		return (u32)value < 0x10000 ? 1 : -1;
	case 'p':
		return value >= 0x10000 && (s32)value != AT_FDCWD ? 1 : -1;
	case 's':
		return (u32)value < 0x800 ? 1 : -1;
	case 'f':
		return ((u32)value & ~0x180) < 16 ? 2 : -1;
	default:
		return 0;
	}
}

int syscall_tables_fit(struct syscall_tables *tables, u32 table, s64 number, const u64 *args)
{
	const struct table_entry *entry = look_up(tables, table, number);
	int total = 0;

	if (!entry->name)
		return -2;
	for (size_t i = 0; entry->shape && entry->shape[i]; i++) {
		int fit = argument_fit(entry->shape[i], args[i]);

		if (fit < 0)
			return -2;
		total += fit;
	}
	return total;
}

bool syscall_args_are_wide(const u64 *args)
{
	for (size_t i = 0; i < NR_SYSCALL_ARGS; i++)
		if (args[i] > UINT32_MAX)
			return true;
	return false;
}

void syscall_tables_vote(struct syscall_tables *tables, s64 number, const u64 *args)
{
	bool wide = syscall_args_are_wide(args);

	tables->wide |= wide;
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		const struct architecture *arch = &architectures[i];
		int fit = syscall_tables_fit(tables, arch->table, number, args);

		/* Less one, so that a kernel with only 32-bit programs is a 32-bit kernel. */
		if (!wide && arch->compat_table)
			fit = MAX(fit,
				  syscall_tables_fit(tables, arch->compat_table, number, args) - 1);
		tables->scores[i] += fit;
	}
}

const struct architecture *syscall_tables_winner(const struct syscall_tables *tables)
{
	const struct architecture *winner = NULL;
	s64 best = 0;

	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (tables->scores[i] > best && (architectures[i].is_64_bit || !tables->wide)) {
			winner = &architectures[i];
			best = tables->scores[i];
		}
	}
	return winner;
}
