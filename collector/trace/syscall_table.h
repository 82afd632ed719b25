/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What each syscall means: to the recorder, to importers and to analyses. It goes by name, since
 * numbers differ between ABIs and many imported traces have none.
 */
#ifndef TRACE_SYSCALL_TABLE_H
#define TRACE_SYSCALL_TABLE_H

#include <wakeline/syscall.h>

#include "base/base.h"

/* Its part in waiting and in passing messages. */
enum syscall_kind {
	SYSCALL_UNCLASSIFIED, /* no syscall has it: callers use it for "not in a syscall" */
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
	SYSCALL_POLL_RING, /* io_uring_enter(): it also submits, and returns the count of that */
	SYSCALL_FUTEX,
	SYSCALL_WAIT,
	SYSCALL_SLEEP,
	SYSCALL_SYNC,
	SYSCALL_EXIT,
	SYSCALL_SIGNAL_WAIT,
	SYSCALL_KILL, /* arg is the target (for pidfd_send_signal a descriptor), extra the signal */
	SYSCALL_RESTART, /* goes on with the sleep that a signal interrupted */
};

/* Which way it moves data through its descriptor. */
enum syscall_transfer {
	TRANSFER_NONE,
	TRANSFER_IN,
	TRANSFER_OUT,
	TRANSFER_COPY, /* out, and in from the object in extra */
};

/* What it does to the process or its descriptors. Importers replay that. */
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
	EFFECT_LOCKS,
	EFFECT_CLOSES,
	EFFECT_CLOSES_RANGE,
	EFFECT_CLONES,
	EFFECT_EXECUTES,
	EFFECT_EXITS,
	EFFECT_RESTORES_REGISTERS, /* so what it returns is no result */
};

struct syscall_traits {
	const char *name;
	enum syscall_kind kind;
	struct wl_syscall_plan plan;
	/*
	 * What its arguments look like, by which an importer tells a trace's architecture: d a
	 * descriptor, a one or AT_FDCWD, p a pointer, s a small number, f a futex operation,
	 * . anything. NULL if that would say little.
	 */
	const char *shape;
	enum syscall_transfer transfer;
	enum syscall_effect effect;
	u8 open_flags; /* the argument, counted from 1, that may hold O_CLOEXEC */
	bool arg_is_address; /* else it is an int */
	const char *extra_field; /* LTTng's name for extra, which it may have moved */
};

/* Never NULL: a name without a row is SYSCALL_OTHER. It searches, so keep the result. */
const struct syscall_traits *syscall_traits_named(const char *name)
	__attribute__((returns_nonnull));

#endif
