/* SPDX-License-Identifier: GPL-2.0-only */
/* The TCP listeners of a network namespace, as sock_diag describes them. */
#ifndef CAPTURE_TCP_LISTENERS_H
#define CAPTURE_TCP_LISTENERS_H

#include "base/base.h"

struct tcp_listener {
	u64 cookie; /* no other socket has it */
	u32 port;
	u32 backlog;
	u32 drops; /* since it was made, for a full queue or any other cause */
	bool is_full;
};

/*
 * struct tcp_listener, in the order of tcp_listener_compare(), of this process's namespace. NULL if the
 * kernel has no sock_diag for TCP, or the namespace cannot be entered.
 */
GArray *tcp_listeners_beside(u32 pid, bool is_own_namespace);
int tcp_listener_compare(const void *a, const void *b);

#endif
