// SPDX-License-Identifier: GPL-2.0-only
/*
 * Segments give a time to ranges of sequence numbers, and reads move along those:
 *
 *	arrived   SYN 99      100-160 at 5 ms    160-200 at 7 ms    100-160 again
 *	read      40 bytes: 5 ms      40 bytes: 5 ms      20 bytes: 7 ms
 *
 * Without the SYN, the first segment that is seen is taken for the next to be
 * read. If older data was waiting, a read soon gets more than has arrived, and
 * the count starts afresh. The opposite mistake, to hold data for unread that is
 * not, would never show, and would date every request by the one before it. So
 * whatever is in doubt is dropped.
 */
#include "analysis/messages/arrivals.h"

#include "trace/flow.h"

#define MAX_ARRIVALS 256

void arrivals_release(struct arrivals *arrivals)
{
	g_free(arrivals->unread);
	*arrivals = (struct arrivals){};
}

static void lose_place(struct arrivals *arrivals)
{
	arrivals->count = 0;
	arrivals->is_placed = false;
	arrivals->is_exact = false;
}

void arrivals_forget(struct arrivals *arrivals)
{
	lose_place(arrivals);
	arrivals->was_read = false;
	/* Another connection may have taken over the ports. */
	arrivals->syn_time = 0;
}

bool arrivals_is_new_syn(const struct arrivals *arrivals, const struct wl_net_dev_queue *segment)
{
	return segment->tcp_flags & TCPHDR_SYN &&
	       (!arrivals->has_syn || arrivals->syn_seq != segment->seq);
}

static void begin(struct arrivals *arrivals, const struct wl_net_dev_queue *syn, u64 time)
{
	arrivals_release(arrivals);
	arrivals->syn_seq = syn->seq;
	arrivals->syn_time = syn->tcp_flags & TCPHDR_ACK ? 0 : time;
	arrivals->next_read = arrivals->received = syn->seq + 1;
	arrivals->has_syn = arrivals->has_received = true;
	arrivals->is_placed = arrivals->is_exact = true;
}

static void append(struct arrivals *arrivals, struct arrival arrival)
{
	struct arrival *last = arrivals->count ? &arrivals->unread[arrivals->count - 1] : NULL;

	/* The same packet, at the next device on its way. */
	if (last && last->seq == arrival.seq && last->end == arrival.end)
		return;
	if (last && arrivals->count == MAX_ARRIVALS) {
		last->time = 0;
		last->end = arrivals->received;
		return;
	}
	if (!arrivals->unread || arrivals->count == arrivals->capacity) {
		arrivals->capacity = MAX(2 * arrivals->capacity, 1);
		arrivals->unread = g_renew(struct arrival, arrivals->unread, arrivals->capacity);
	}
	arrivals->unread[arrivals->count++] = arrival;
}

void arrivals_add(struct arrivals *arrivals, const struct wl_net_dev_queue *segment, u64 time)
{
	u32 seq = segment->seq + !!(segment->tcp_flags & TCPHDR_SYN), end = seq + segment->bytes;
	bool is_new;

	if (unlikely(arrivals_is_new_syn(arrivals, segment)))
		begin(arrivals, segment, time);
	if (!segment->bytes)
		return;
	is_new = !arrivals->has_received || !sequence_covers(arrivals->received, end);
	if (!arrivals->is_placed) {
		/* Some systems' keep-alive probes repeat the last byte. */
		if (!is_new || (segment->bytes == 1 && !(segment->tcp_flags & TCPHDR_PSH)))
			return;
		arrivals->is_placed = true;
		arrivals->next_read = seq;
		if (arrivals->has_received && sequence_covers(arrivals->received, seq))
			arrivals->next_read = arrivals->received;
	}
	if (is_new)
		arrivals->received = end;
	arrivals->has_received = true;
	if (!sequence_covers(arrivals->next_read, end))
		append(arrivals, (struct arrival){ time, seq, end });
}

void arrivals_note_answer(struct arrivals *arrivals, const struct wl_net_dev_queue *segment)
{
	if (likely(arrivals->is_exact || arrivals->was_read))
		return;
	/* A reply with no read before it: the read was not recorded. */
	if (segment->bytes)
		lose_place(arrivals);
	if (!arrivals->has_received && segment->tcp_flags & TCPHDR_ACK) {
		arrivals->has_received = true;
		arrivals->received = segment->ack;
	}
}

static const struct arrival *first_unread(const struct arrivals *arrivals)
{
	for (u32 i = 0; i < arrivals->count; i++) {
		const struct arrival *arrival = &arrivals->unread[i];

		if (arrivals->next_read - arrival->seq < arrival->end - arrival->seq)
			return arrival;
	}
	return NULL;
}

u64 arrivals_first(const struct arrivals *arrivals)
{
	const struct arrival *first = first_unread(arrivals);

	return first ? first->time : 0;
}

static void move_to(struct arrivals *arrivals, u32 seq)
{
	u32 kept = 0;

	arrivals->next_read = seq;
	for (u32 i = 0; i < arrivals->count; i++)
		if (!sequence_covers(seq, arrivals->unread[i].end))
			arrivals->unread[kept++] = arrivals->unread[i];
	arrivals->count = kept;
}

void arrivals_read(struct arrivals *arrivals, u64 bytes)
{
	u32 end = arrivals->next_read + bytes;

	arrivals->was_read = true;
	if (arrivals->is_exact ||
	    (first_unread(arrivals) && sequence_covers(arrivals->received, end)))
		move_to(arrivals, end);
	else
		lose_place(arrivals);
}

void arrivals_were_read(struct arrivals *arrivals, u64 time)
{
	const struct arrival *first;

	while ((first = first_unread(arrivals)) && first->time < time) {
		arrivals->is_exact = false;
		move_to(arrivals, first->end);
	}
}
