/* SPDX-License-Identifier: GPL-2.0-only */
/* The sockets whose requests are being timed, by descriptor and by packet, in bounded memory. */
#ifndef CAPTURE_RECORDING_SERVED_SOCKETS_H
#define CAPTURE_RECORDING_SERVED_SOCKETS_H

#include "trace/flow.h"

#define MAX_SERVED_SOCKETS 65536
#define MAX_SERVED_STREAMS 65536

enum socket_list {
	SOCKETS_IDLE, /* these are the first to be forgotten */
	SOCKETS_WAITING, /* a request on it has no reply yet */
	SOCKETS_SLOW, /* a slow reply on it may yet go on */
	NR_SOCKET_LISTS
};

/* What is known of the requests on a socket. Each time is 0 if there is none. */
struct socket_times {
	u64 connected; /* the first SYN, until the first read */
	u64 accepted;
	u64 unread_since;
	u64 sent_early; /* by a Unix client, whose other end was not accepted yet */
	u64 last_arrival; /* of the first byte of the latest read */
	u64 last_read;

	u64 start; /* of the current request */
	u64 bytes_read;
	u64 replied; /* the latest byte of its reply */
	u64 resumed_after; /* the silence before the latest part of the reply, and that part's size */
	u64 resumed_bytes;
	bool is_last_write; /* message events say that the reply ends with the next write */
	bool made_last_write;
	bool is_framed; /* they tell where requests begin */
};

/* One of several requests on a socket. */
struct served_stream {
	u64 id;
	u64 start;
	GList link;
};

struct served_socket {
	u64 object; /* 0 if only packets were seen */
	struct flow flow; /* of what it receives, as it was first seen; zeroes if that is not known */
	struct flow alias; /* the same on the other side of this host's address translation */
	u64 peer; /* the other end of a Unix socket */
	u32 reader; /* the thread that read from it last */
	u32 sent_up_to; /* sequence numbers, if has_sent and has_received */
	u32 received_up_to;
	u8 kind; /* enum wl_object_kind */
	bool is_server;
	bool has_sent;
	bool has_received;
	struct socket_times times;
	GQueue streams; /* the oldest first */

	/* private */
	enum socket_list list;
	GList link;
};

/* Each list has the longest unused first. */
struct served_sockets {
	GQueue lists[NR_SOCKET_LISTS];

	/* private */
	GHashTable *by_object;
	GHashTable *by_flow;
	u32 nr_sockets;
	u32 nr_streams;
};

void served_sockets_init(struct served_sockets *sockets);
void served_sockets_release(struct served_sockets *sockets);

/* NULL if there is none. */
struct served_socket *served_socket_of_object(const struct served_sockets *sockets, u64 object);
struct served_socket *served_socket_of_flow(const struct served_sockets *sockets,
					    const struct flow *flow);
/* Finds or makes one, and may forget another. Either key may be missing, as 0 or NULL. */
struct served_socket *served_socket_get(struct served_sockets *sockets, u64 object,
					const struct flow *flow);
void served_socket_set_alias(struct served_sockets *sockets, struct served_socket *socket,
			     const struct flow *flow);
void served_socket_forget(struct served_sockets *sockets, struct served_socket *socket);
/* To the end of that list. */
void served_socket_move(struct served_sockets *sockets, struct served_socket *socket,
			enum socket_list list);

void served_stream_add(struct served_sockets *sockets, struct served_socket *socket, u64 id,
		       u64 start);
/* Removes it, and returns its start; 0 if there is none. */
u64 served_stream_take(struct served_sockets *sockets, struct served_socket *socket, u64 id);
void served_streams_clear(struct served_sockets *sockets, struct served_socket *socket);

#endif
