/* SPDX-License-Identifier: GPL-2.0-only */
/* Syscalls by name and by number, on any architecture, and what the importer knows of each. */
#ifndef IMPORT_SYSCALL_NAMES_H
#define IMPORT_SYSCALL_NAMES_H

#include "import/importer.h"

enum syscall_effect {
	EFFECT_NONE,
	EFFECT_OPENS,
	EFFECT_CREATES, /* some other descriptor */
	EFFECT_PIPE,
	EFFECT_SOCKET,
	EFFECT_SOCKET_PAIR,
	EFFECT_CONNECTS,
	EFFECT_ACCEPTS,
	EFFECT_DUPLICATES,
	EFFECT_FCNTL,
	EFFECT_CLOSES,
	EFFECT_CLOSES_RANGE,
	EFFECT_CLONES,
	EFFECT_EXITS,
	EFFECT_SLEEPS,
};

/* Arguments are counted from 1; 0 is none. */
struct syscall_traits {
	const char *names;
	u8 fd; /* a descriptor, for sys_enter's arg and object */
	u8 arg; /* any other arg */
	bool arg_is_address;
	u8 extra;
	const char *extra_field; /* LTTng's name for it, where it may have moved */
	u8 source_fd; /* extra, as an object */
	u8 flags; /* may hold O_CLOEXEC */
	enum syscall_effect effect;
};

struct syscall_kind {
	char *name;
	u32 id;
	const struct syscall_traits *traits;
};

void syscall_names_destroy(struct syscall_state *syscalls);

/* These define the name on first use, and never give NULL. */
const struct syscall_kind *syscall_by_name(struct importer *im, const char *name, bool compat)
	__attribute__((returns_nonnull));
/* args may be NULL. With them, it also learns whether the current thread is a 32-bit program. */
const struct syscall_kind *syscall_by_number(struct importer *im, s64 number, const u64 *args)
	__attribute__((returns_nonnull));

/* Whether it is an entry that gives its syscall by number. */
bool syscall_read_numbered(const struct tracepoint *tp, s64 *number, u64 args[NR_SYSCALL_ARGS]);

#endif
