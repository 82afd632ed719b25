/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the two sources of messages: syscalls, and packets. */
#ifndef ANALYSIS_MESSAGES_PRIVATE_H
#define ANALYSIS_MESSAGES_PRIVATE_H

#include "analysis/messages.h"

enum role {
	ROLE_UNKNOWN,
	ROLE_SERVER,
	ROLE_CLIENT
};

struct channel {
	const struct object *object;
	struct lane *out;
	struct lane *in;
	struct channel *works_for; /* a client's connection, or a pipe: the last write's request */
	struct channel *answers; /* a pipe: the one that its reader sends requests on */
	const struct process *reader;
	const struct process *writer;
	struct receipt_ref last_turn; /* to the request that this channel names */
	u64 last_turn_time;
	u64 asked; /* when the unanswered request was read, or 0 */
	u64 opened_for; /* a connection not yet written to: works_for->asked at the time */
	enum role role;
	u16 port; /* as its packets show it */
	bool unread_request; /* the next read starts one */
};

struct party {
	const struct life *life; /* NULL unless the thread is traced */
	struct series *receipts;
	struct series *dispatches;
	struct series *packet_wakeups;
	struct channel *request;
	struct channel *handed_back; /* a helper's channel, if just read */
	struct channel *last_pipe_written;
	struct channel *writing;
	struct message write;
	u64 sleeps; /* as of the start of the open syscall */
	u64 idle_since; /* the start of a poll that slept, if nothing was read since; else 0 */
	u64 timer_due;
	bool polls;
};

struct messages {
	struct timeline *timeline;
	struct syscall_kinds *kinds;
	struct lanes *lanes;
	struct slots parties; /* by thread */
	struct slots channels; /* by object */
	GHashTable *callers; /* channels that stand for a UDP server's clients */
	GArray *last_packets[MAX_HOSTS]; /* struct message, by CPU */
	bool has_objects[MAX_HOSTS];
	struct reply slowest;
};

static inline struct party *party_of(struct messages *messages, const struct thread *thread)
{
	struct party *party = slots_get(&messages->parties, thread->index);

	if (unlikely(!party)) {
		party = slots_set(&messages->parties, thread->index, g_new0(struct party, 1));
		party->timer_due = UINT64_MAX;
	}
	return party;
}

struct channel *caller_of(struct messages *messages, const struct channel *socket, u16 port);
void messages_watch_packets(struct messages *messages);

#endif
