/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of connections, sockets and threads that the files of network/ share while reading. */
#ifndef ANALYSIS_NETWORK_NETWORK_PRIVATE_H
#define ANALYSIS_NETWORK_NETWORK_PRIVATE_H

#include "analysis/network/network.h"
#include "trace/flow.h"

#define RECENT_CONNECTIONS 1024
/* Resolvers and the like give up sooner. What is sent more often than this expects no reply. */
#define MAX_TRIES 6

struct delay {
	u64 start;
	u64 end;
	const struct thread *holder;
	u32 evidence; /* set when the trace has been read */
	u32 occurrences;
	u8 reason; /* enum reason */
	u8 stage; /* enum network_stage */
	u8 side; /* of the end that was held up */
	bool before_accept; /* the server had acknowledged nothing but the SYN */
	bool may_be_one_way; /* nothing shows that this sender wanted a reply */
};

/* One end of a connection, as a sender. */
struct end {
	/* A packet passes several interfaces, and maybe both tracepoints. The first place counts. */
	u32 seen_on;
	u8 seen_as; /* an event's type; 0 until its first packet */

	bool has_sent;
	bool has_socket; /* a recorded process uses it */
	bool has_writes;
	bool is_writing;
	bool is_recovering; /* it has resent something, and not all is acknowledged yet */
	bool window_closed; /* its peer has said so, since it last sent data */
	u32 sent_up_to;
	u32 acknowledged;
	s64 unsent; /* written, and in no packet yet */
	u64 sent_at; /* its latest data */
	u64 progress_at; /* since then, the oldest unacknowledged byte has been waiting */
	u64 held_since; /* since when it has had data to send; 0 if it has none */
	u64 full_since; /* since when its peer's window has had no room; likewise */
	u64 heard_at; /* its peer's latest acknowledgement; 0 if it has begun a write since */
	bool heard_late; /* that one had been delayed */
	bool heard_of_room; /* that one only opened the window, or came out of a read */
	u64 round_trip; /* the shortest until an acknowledgement; 0 if none was seen */
	const struct thread *reader; /* the latest */
};

struct connection {
	struct flow flow; /* from ends[0] to ends[1] */
	struct end ends[2];
	GArray *delays; /* in time order, and apart; NULL if there are none */
	const struct thread *acceptor; /* NULL unless that was recorded */
	u32 syn_seq;
	u8 server; /* a side */
	bool has_syn;
	bool syn_arrived; /* on a recorded host */
	bool is_connecting;
	bool before_accept;
	bool is_listed; /* in the table */
	u32 holders;
	GList unheld;
};

/* A question, as far as it has been waited for. */
struct question {
	u64 asked_at; /* 0 if there is none */
	u64 timed_out_at;
	u32 time_outs;
};

struct socket {
	const struct object *object;
	struct connection *connection; /* NULL until it has a peer; a UDP socket has its own */
	const struct process *user; /* the latest, and its number for it */
	u64 descriptor;
	u8 side;
	bool is_server;
	bool last_read_data; /* and has not written since */

	struct question question;
	const struct thread *asker;
	u32 awaited_replies;
	bool is_connect; /* that is the question */
	bool expects_reply; /* it was read, or polled by name, with a question open */
	bool gets_replies; /* an earlier question got one in time */
	bool is_one_way;
	GArray *tries; /* struct question: given up, if they were questions at all. May be NULL. */
};

struct network_actor {
	struct series *waits; /* struct socket_wait */
	struct series *timed_out_polls;
	u32 last_asked; /* an object's index, plus one */
	u32 connecting; /* likewise: a goroutine's socket, for which it will park */
	u64 polled_from; /* a poll that was woken, until the next socket shows what for */
	u64 polled_to;
	u64 idle_period; /* of its last poll that timed out with nothing to wait for */
	bool timed_out; /* so did its latest wait, and it was not one of those */
};

struct network {
	struct timeline *timeline;
	struct reasons *reasons;
	GHashTable *connections; /* TCP's, by their flow */
	struct connection *recent[RECENT_CONNECTIONS];
	u64 last_sent; /* tells the latest packet to leave, until one has arrived */
	GQueue unheld; /* the oldest first */
	GPtrArray *delayed; /* the connections that have delays, which this holds */
	GHashTable *overflows; /* an array of spans for each listener's port; 0 is any */
	struct slots sockets; /* by object */
	struct slots actors;
	struct slots descriptors; /* by process */
};

/* network.c */
/* As network_last_delay(), without those in which this socket's user did not read or answer. */
bool last_delay_of_user(const struct network *network, u32 object, u64 from, u64 to,
			struct stall *stall);

/* connections.c */
struct connection *connection_look_up(struct network *network, const struct flow *flow, u8 *side);
/* The same ports are in use again. */
struct connection *connection_renew(struct network *network, struct connection *old);
/* For a UDP socket: one that is in no table. The caller holds it. */
struct connection *connection_create_own(const struct flow *flow);
void connection_hold(struct network *network, struct connection *connection);
void connection_release(struct network *network, struct connection *connection);
void connections_destroy(struct network *network);
void add_delay(struct network *network, struct connection *connection, struct delay delay);

/* segments.c */
void segments_watch(struct network *network);
void note_write_begun(struct end *end, u64 time);
void note_write_ended(struct end *end, s64 bytes);
void segments_finish(struct network *network, struct connection *connection, u64 end);

/* sockets.c */
void network_sockets_watch(struct network *network);
void network_sockets_finish(struct network *network);
void network_sockets_destroy(struct network *network);
void note_datagram(struct network *network, const struct event *ev);

static inline struct network_actor *actor_of(struct network *network, const struct thread *thread)
{
	return slots_get(&network->actors, thread->index) ?:
		       slots_set(&network->actors, thread->index, g_new0(struct network_actor, 1));
}

/* questions.c */
void note_question(struct network *network, struct socket *socket, const struct thread *thread,
		   const struct syscall_span *span);
void note_answer(struct network *network, struct socket *socket);
bool awaits_answer(struct socket *socket);
void note_time_out(struct socket *socket, u64 time, bool is_stated);
/* The socket is closed, or its process has ended. */
void give_up(struct network *network, struct socket *socket);

/* polls.c */
void note_descriptor(struct network *network, const struct process *process, u64 descriptor,
		     u32 object);
/* Of a poll that timed out: keeps its names, and lists the objects, which end with NO_INDEX. */
void note_polled(struct network *network, const struct thread *thread,
		 const struct syscall_span *span, u32 objects[WL_FD_SET_BITS + 1]);

#endif
