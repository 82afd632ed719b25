/* SPDX-License-Identifier: GPL-2.0-only */
/* A lane is one direction of a pipe or a connection. It says which write a read got. */
#ifndef ANALYSIS_LANES_H
#define ANALYSIS_LANES_H

#include "analysis/states.h"

/* One of a thread's receipts. */
struct receipt_ref {
	u32 thread; /* NO_INDEX if there is none */
	u32 index;
};

#define NO_RECEIPT ((struct receipt_ref){ .thread = NO_INDEX })

#define MESSAGE_INFERRED 0x1 /* matched to its read by order or by time, not by position */
#define MESSAGE_AFTER_TIMER 0x2 /* its sender's event loop had a timer due */

struct message {
	u64 sent; /* when it left the sender's hands */
	u64 arrived;
	u32 sender; /* NO_INDEX if unknown */
	u16 flags; /* MESSAGE_* */
	u16 port; /* of a datagram: its source */
	struct receipt_ref cause; /* what the sender had read that led to it */
};

#define NO_MESSAGE ((struct message){ .sender = NO_INDEX, .cause = NO_RECEIPT })

struct lane;
struct lanes;

struct lanes *lanes_create(void);
void lanes_destroy(struct lanes *lanes);

/* For pipes and Unix sockets. All lanes live as long as their set. */
struct lane *lane_create(struct lanes *lanes);
/* What a TCP socket writes to, and what a TCP or UDP socket reads from. */
struct lane *lane_from_socket(struct lanes *lanes, const struct object *socket);
struct lane *lane_to_socket(struct lanes *lanes, const struct object *socket, u16 local_port);

/*
 * A reader can return before the writer does, so a write enters its lane as it
 * starts. message->sent is that time, and tells the write apart from then on.
 */
void lane_write_begins(struct lane *lane, const struct message *message);
void lane_write_wakes(struct lane *lane, const struct message *message, u64 now);
void lane_write_ends(struct lane *lane, const struct message *message, u64 now, u64 bytes);
/* The end of the data, for a read that returns nothing. */
void lane_close(struct lane *lane, const struct message *message);

struct lane_read {
	u64 start;
	u64 bytes;
	u64 empty_at; /* a time at which the lane is known to have been empty, or 0 */
	bool waited; /* the reader has slept since it last read or wrote */
	bool datagram;
	bool peek;
};

struct message lane_read(struct lane *lane, const struct lane_read *read);

/* Packets say exactly what arrived when. writer is the sender, if no lane knows better. */
void lanes_transmit(struct lanes *lanes, const struct event *ev, const struct message *writer);
struct message lanes_receive(struct lanes *lanes, const struct event *ev);

/* Events were lost, so no count of unread bytes holds any more. */
void lanes_forget(struct lanes *lanes);

#endif
