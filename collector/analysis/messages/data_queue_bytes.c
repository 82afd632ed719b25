// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which write did a read get? With no packets to go by, bytes are counted:
 *
 *	written   A: 100 bytes     B: 50 bytes
 *	read      60 bytes, from A     90 bytes, the last of them from B
 *
 * A read is credited to the write that gave its last byte, since it could not
 * have returned that much any sooner. Where packets were recorded, it goes by
 * what data_queue_packets.c has found to have arrived.
 */
#include <netinet/in.h>

#include "analysis/messages/data_queues_private.h"

/* A packet is seen a little before its socket has it. */
#define DELIVERY_NS NSEC_PER_MSEC

void data_queue_write_begins(struct data_queue *queue, const struct message *message)
{
	struct entries *unread = &current(queue)->unread;
	struct entry entry = { .message = *message, .start = message->sent, .writing = true };

	queue->written = *message;
	queue->written.sent = UINT64_MAX;
	if (queue->has_packets)
		return;
	/* The two oldest become one, so that the count of bytes stays right. */
	if (unread->count == MAX_UNREAD && !unread->entries[0].writing &&
	    !unread->entries[1].writing) {
		unread->entries[1].bytes += unread->entries[0].bytes;
		unread->entries[1].start = unread->entries[0].start;
		unread->entries[1].is_merged = true;
	}
	entry.message.arrived = 0;
	entries_add(unread, MAX_UNREAD, &entry);
}

static struct entry *find_write(struct data_queue *queue, const struct message *message)
{
	for (u32 i = current(queue)->unread.count; i--;) {
		struct entry *entry = &queue->unread.entries[i];

		if (entry->writing && entry->message.sender == message->sender)
			return entry;
	}
	return NULL;
}

void data_queue_write_wakes(struct data_queue *queue, const struct message *message, u64 now)
{
	struct entry *entry = find_write(queue, message);

	if (entry)
		entry->message.arrived = now;
}

void data_queue_write_ends(struct data_queue *queue, const struct message *message, u64 now,
			   u64 bytes, bool is_batch)
{
	struct entry *entry = find_write(queue, message);

	if (queue->written.sender == message->sender)
		queue->written.sent = now;
	if (!entry)
		return;
	entry->writing = false;
	entry->is_batch = is_batch;
	entry->message.arrived = entry->message.arrived ?: now;
	if (bytes > entry->bytes)
		entry->bytes = bytes - entry->bytes;
	else
		entries_remove(&queue->unread, entry - queue->unread.entries, 1);
}

void data_queue_close(struct data_queue *queue, const struct message *message)
{
	current(queue)->written = *message;
	queue->written.arrived = message->sent;
}

/* Reads that were not recorded took these. */
static void drop_taken(struct entries *unread, u64 empty_at)
{
	u32 done = 0;

	while (done + 1 < unread->count && !unread->entries[done].writing &&
	       unread->entries[done].message.arrived < empty_at)
		done++;
	entries_remove(unread, 0, done);
}

void data_queue_was_empty(struct data_queue *queue, u64 time)
{
	if (current(queue)->protocol != IPPROTO_TCP)
		drop_taken(&queue->unread, time);
	else if (time > DELIVERY_NS)
		arrivals_were_read(&queue->arrivals, time - DELIVERY_NS);
}

u64 data_queue_first_arrival(struct data_queue *queue)
{
	if (current(queue)->arrivals.has_received || queue->has_packets)
		return arrivals_first(&queue->arrivals);
	return queue->unread.count ? queue->unread.entries[0].start : 0;
}

GArray *data_queue_later_parts(struct data_queue *queue)
{
	const struct arrivals *arrivals = &current(queue)->arrivals;
	bool by_packets = arrivals->has_received || queue->has_packets;
	struct later_part part = {};
	GArray *parts;

	if ((by_packets ? arrivals->count : queue->unread.count) < 2)
		return NULL;
	parts = g_array_new(FALSE, FALSE, sizeof(part));
	for (u32 i = 1; i < arrivals->count; i++) {
		part = (struct later_part){ arrivals->unread[i].seq - arrivals->next_read,
					    arrivals->unread[i].time };
		if ((s32)part.offset > 0)
			g_array_append_val(parts, part);
	}
	if (by_packets)
		return parts;
	for (u32 i = 1; i < queue->unread.count && !queue->unread.entries[i - 1].writing; i++) {
		part.offset += queue->unread.entries[i - 1].bytes;
		part.arrived = queue->unread.entries[i].start;
		g_array_append_val(parts, part);
	}
	return parts;
}

u64 data_queue_connected_at(struct data_queue *queue)
{
	if (!queue->reverse)
		return 0;
	return MAX(current(queue)->arrivals.syn_time, current(queue->reverse)->arrivals.syn_time);
}

u64 data_queue_last_sent(struct data_queue *queue)
{
	return queue->last_sent;
}

static struct message read_arrived(struct data_queue *queue, const struct queue_read *read)
{
	bool woken_by_first = read->waited && queue->first_arrival.sender != NO_INDEX;
	struct message message = woken_by_first ? queue->first_arrival : queue->taken;

	if (!read->peek)
		queue->first_arrival = NO_MESSAGE;
	return message;
}

struct message data_queue_read(struct data_queue *queue, const struct queue_read *read)
{
	struct entries *unread = &current(queue)->unread;
	struct message message = queue->taken;
	u64 bytes = read->bytes;
	u32 done = 0;

	if (queue->protocol == IPPROTO_TCP && !read->peek && bytes) {
		arrivals_read(&queue->arrivals, bytes);
		if (unlikely(read->empty_at))
			arrivals_were_read(&queue->arrivals, read->empty_at);
	}
	if (queue->has_packets)
		return read_arrived(queue, read);
	if (!bytes && !read->datagram)
		return queue->written.arrived ? queue->written : NO_MESSAGE;

	drop_taken(unread, read->empty_at);
	message.flags |= MESSAGE_INFERRED;
	for (; done < unread->count; done++) {
		struct entry *entry = &unread->entries[done];

		message = entry->message;
		message.arrived = message.arrived ?: MAX(entry->start, read->start);
		if (!read->datagram)
			message.sent = message.arrived;
		if (read->peek)
			break;
		if (entry->writing) {
			entry->bytes += bytes;
			break;
		}
		if (entry->bytes > bytes && (!read->datagram || entry->is_batch)) {
			entry->bytes -= bytes;
			if (entry->is_merged)
				entry->start = 0;
			break;
		}
		bytes -= MIN(bytes, entry->bytes);
		/* Only recvmmsg(), or offload, gives more than one datagram to a read. */
		if (!bytes) {
			done++;
			break;
		}
	}
	entries_remove(unread, 0, done);
	queue->taken = message;
	return message;
}
