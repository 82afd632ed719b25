/* SPDX-License-Identifier: GPL-2.0-only */
/* The data on its way in one direction of a pipe or a connection: which write each read got. */
#ifndef ANALYSIS_MESSAGES_DATA_QUEUES_H
#define ANALYSIS_MESSAGES_DATA_QUEUES_H

#include "analysis/sched/states.h"

#define MESSAGE_INFERRED 0x1 /* matched to its read by order or by time, not by position */

struct message {
	u64 sent; /* when it left the sender's hands */
	u64 arrived;
	u32 sender; /* NO_INDEX if unknown */
	u16 flags; /* MESSAGE_* */
	u16 port; /* of a datagram: its source */
	u32 write; /* its place in the sender's series of writes, or NO_INDEX */
	u32 reserved;
};

#define NO_MESSAGE ((struct message){ .sender = NO_INDEX, .write = NO_INDEX })

struct data_queue;
struct data_queues;

struct data_queues *data_queues_create(void);
void data_queues_destroy(struct data_queues *queues);

/* These three return a queue that the caller holds. This one is for pipes and Unix sockets. */
struct data_queue *data_queue_create(struct data_queues *queues);
/* What a TCP socket writes to, and what a TCP or UDP socket reads from. */
struct data_queue *data_queue_from_socket(struct data_queues *queues, const struct object *socket);
struct data_queue *data_queue_to_socket(struct data_queues *queues, const struct object *socket,
					u16 local_port);

/*
 * Both take NULL. A pipe's queue goes with its last holder. One that is found by its addresses
 * is kept for a good while longer, so it may be let go at any close() and asked for again.
 */
struct data_queue *data_queue_hold(struct data_queue *queue);
void data_queue_release(struct data_queue *queue);
/* How many queues take up memory. */
u32 data_queues_size(const struct data_queues *queues);

/* Where the caller may note who reads from the queue; NULL at first. */
void **data_queue_reader(struct data_queue *queue);

/*
 * A reader can return before the writer does, so a write enters its queue as it
 * starts. message->sent is that time, and tells the write apart from then on.
 */
void data_queue_write_begins(struct data_queue *queue, const struct message *message);
void data_queue_write_wakes(struct data_queue *queue, const struct message *message, u64 now);
void data_queue_write_ends(struct data_queue *queue, const struct message *message, u64 now,
			   u64 bytes, bool is_batch);
/* The end of the data, for a read that returns nothing. */
void data_queue_close(struct data_queue *queue, const struct message *message);

struct queue_read {
	u64 start;
	u64 bytes;
	u64 empty_at; /* a time at which the queue is known to have been empty, or 0 */
	bool waited; /* the reader has slept since it last read or wrote */
	bool datagram;
	bool peek;
};

struct message data_queue_read(struct data_queue *queue, const struct queue_read *read);

/*
 * The reader found nothing there at this time: it got EAGAIN, or began a read that slept. That
 * corrects the count after reads that were not recorded, or that get less than was sent.
 */
void data_queue_was_empty(struct data_queue *queue, u64 time);

struct later_part {
	u64 offset; /* from the first unread byte */
	u64 arrived;
};

/* Just before data_queue_read(): the parts of the data that came after its first, or NULL. */
GArray *data_queue_later_parts(struct data_queue *queue);

/* These three give 0 for a time that is not known. Their senders need not be. */
/* Just before data_queue_read(): when the first byte that it will get arrived. */
u64 data_queue_first_arrival(struct data_queue *queue);
/* For either direction: when the connection's first SYN arrived. */
u64 data_queue_connected_at(struct data_queue *queue);
/* When the latest new byte left in a packet. */
u64 data_queue_last_sent(struct data_queue *queue);

/* Packets say exactly what arrived when. writer is the sender, if no queue knows better. */
void data_queues_transmit(struct data_queues *queues, const struct event *ev,
			  const struct message *writer);
struct message data_queues_receive(struct data_queues *queues, const struct event *ev);
/* For a translated_from event. */
void data_queues_translate(struct data_queues *queues, const struct event *ev);

/* Events were lost, so no count of unread bytes holds any more. */
void data_queues_forget(struct data_queues *queues);

#endif
