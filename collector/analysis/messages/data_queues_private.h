/* SPDX-License-Identifier: GPL-2.0-only */
/* A queue's insides, for the files that keep the queues, count their bytes and match their packets. */
#ifndef ANALYSIS_MESSAGES_DATA_QUEUES_PRIVATE_H
#define ANALYSIS_MESSAGES_DATA_QUEUES_PRIVATE_H

#include "analysis/messages/arrivals.h"
#include "analysis/messages/data_queues.h"
#include "trace/flow.h"

#define MAX_UNREAD 32
#define RECENT_FLOWS 1024
#define SENT_SEGMENT_BITS 14
#define TRANSLATION_BITS 8

struct entry {
	struct message message;
	u64 start;
	u64 bytes; /* unread; or, while the write goes on, already read */
	u32 seq;
	u32 ack;
	bool writing;
	bool is_merged; /* several writes; start is the first one's, until that is read */
	bool is_batch; /* several datagrams, from sendmmsg() or offload, which may be taken apart */
};

struct entries {
	struct entry *entries; /* the oldest first */
	u32 count;
	u32 capacity;
};

/* Queues are used again, never freed, so an old pointer is safe to look through. */
struct queue_link {
	struct data_queue *queue;
	u64 generation;
};

struct data_queue {
	struct data_queues *queues;
	struct data_queue *reverse;
	struct flow flow;
	int protocol; /* 0 unless it is found by its flow */
	bool has_packets; /* whose senders are known */
	bool has_sent;
	bool is_finished; /* by a FIN or a reset */
	void *reader;
	u64 epoch; /* behind the set's if events were lost since it was last used */
	u64 generation; /* changes with the connection that it stands for */
	struct arrivals arrivals;
	struct entries unread;
	struct entries in_flight; /* packets */
	struct message written; /* the latest; sent is UINT64_MAX while it goes on */
	struct message taken; /* the latest to be read or, with packets, to arrive */
	struct message first_arrival; /* since the last read */
	u64 last_sent;
	u32 sent_up_to; /* if has_sent */

	/* The same data under other addresses. */
	struct queue_link source; /* as it was sent */
	struct queue_link sink; /* as it is received */
	struct queue_link socket; /* as the socket has it, once this host has translated it */

	/* The two directions of a connection go together: one keeps these for both. */
	u32 holders;
	struct data_queue *keeper;
	GQueue *unheld_in;
	GList unheld;
};

struct sent_segment {
	u64 numbers;
	struct data_queue *queue;
};

/* Waits for its segment, since other CPUs' events may come between the two. */
struct translation {
	u64 numbers;
	struct flow socket;
	bool is_pending;
};

struct data_queues {
	GPtrArray *all;
	GPtrArray *spare;
	GQueue unheld_open; /* the oldest first */
	GQueue unheld_closed;
	GHashTable *by_tcp_flow;
	GHashTable *by_udp_flow;
	struct data_queue *recent_tcp[RECENT_FLOWS]; /* a cache in front of by_tcp_flow */
	struct sent_segment sent[1 << SENT_SEGMENT_BITS]; /* the latest, by their numbers */
	struct translation translations[1 << TRANSLATION_BITS];
	u64 epoch;
	u64 generations;
};

/* Packets in flight are kept: their sequence numbers hold whatever was lost. */
static inline void queue_reset(struct data_queue *queue)
{
	queue->unread.count = 0;
	queue->written = NO_MESSAGE;
	queue->taken = NO_MESSAGE;
	queue->first_arrival = NO_MESSAGE;
}

static inline struct data_queue *current(struct data_queue *queue)
{
	if (unlikely(queue->epoch != queue->queues->epoch)) {
		queue->epoch = queue->queues->epoch;
		queue_reset(queue);
		arrivals_forget(&queue->arrivals);
	}
	return queue;
}

static inline struct queue_link link_to(struct data_queue *queue)
{
	return (struct queue_link){ queue, queue->generation };
}

static inline struct data_queue *linked(struct queue_link link)
{
	return link.queue && link.queue->generation == link.generation ? current(link.queue) : NULL;
}

static inline void entries_remove(struct entries *list, u32 at, u32 count)
{
	if (!count)
		return;
	list->count -= count;
	memmove(&list->entries[at], &list->entries[at + count],
		(list->count - at) * sizeof(struct entry));
}

static inline void entries_add(struct entries *list, u32 limit, const struct entry *entry)
{
	if (list->count == limit)
		entries_remove(list, 0, 1);
	if (list->count == list->capacity) {
		list->capacity = MAX(2 * list->capacity, 1);
		list->entries = g_renew(struct entry, list->entries, list->capacity);
	}
	list->entries[list->count++] = *entry;
}

/* These three make the queue if there is none, and do not hold it. */
struct data_queue *data_queue_of_flow(struct data_queues *queues, int protocol,
				      const struct flow *flow);
struct data_queue *data_queue_of_tcp(struct data_queues *queues, const struct flow *flow);
/* Datagrams from every sender queue up at one port. */
struct data_queue *data_queue_of_udp_port(struct data_queues *queues, u16 host, u16 port);

/* Puts the connection last in the list of unheld ones that it now belongs in, if any. */
void data_queue_refile(struct data_queue *queue);
/* Only while no queue is in hand. */
void data_queues_recycle(struct data_queues *queues);

#endif
