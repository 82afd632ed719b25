/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Why a connection stood still. Packets and syscalls show spans in which it did, its delays. A
 * delay is the reason for a wait only where the two overlap, and the wait is for that connection:
 *
 *	connection          |-- SYN resent --|                 |- no reply -|
 *	client       connect ................| write read ...................| close
 *	bystander    read(another socket) ..........................|
 *
 * Delays are known only afterwards, and belong to no one thread, so they are not kept as stalls.
 * They are handed out in the same form.
 */
#ifndef ANALYSIS_NETWORK_NETWORK_H
#define ANALYSIS_NETWORK_NETWORK_H

#include "analysis/reasons/reasons.h"

/*
 * The variants of this folder's evidence. Its name is the peer's address. For a full accept queue,
 * values[0] is the listener's backlog, or 0.
 */
enum network_stage {
	NETWORK_CONNECTED,
	NETWORK_CONNECTING,
	NETWORK_MAYBE_ONE_WAY, /* connected, and no reply came, but perhaps none was wanted */
};

struct network;

/* Joins the timeline's pass. The rest is for after loading. */
struct network *network_create(struct timeline *timeline, struct reasons *reasons);
void network_destroy(struct network *network);

/* False for most traces, which spares their waits the questions below. */
bool network_has_delays(const struct network *network);

/* The last delay of this socket's connection within a span, cut to it; false if there is none. */
bool network_last_delay(const struct network *network, u32 object, u64 from, u64 to,
			struct stall *delay);

/* An epoll does not say what it waits for. It is guessed to be the answer to the latest question. */
enum wait_certainty {
	WAITS_STATED,
	WAITS_GUESSED_TOO
};

/* Likewise, of the connections that the actor was waiting for. */
bool network_last_stall(const struct network *network, u32 actor, enum wait_certainty certainty,
			u64 from, u64 to, struct stall *stall);

/* The sockets and pipes of a poll that the actor was in and that timed out; else NULL. Interned. */
const char *network_polled_names(const struct network *network, u32 actor, u64 time);

/* Visits how long each question on the socket had waited when it was given up. */
void network_each_unanswered(const struct network *network, u32 object,
			     void (*visit)(void *context, u64 ns), void *context);

#endif
