// SPDX-License-Identifier: GPL-2.0-only
/*
 * What TCP's segments say about a connection that stands still. Each delay ends with a segment
 * that carries data, and what came before that segment tells its reason:
 *
 *	retransmit    data 1-100 ........ 200 ms ........ data 1-100
 *
 *	delayed_ack   data 1-4   write(4) ..... 40 ms .....  data 5-8
 *	                                                ACK 5
 *
 *	full_window   data, which fills the window ........  data
 *	                     ACK                        ACK, since the reader has made room
 *
 * The last two are delays only if the sender had more to send. Its writes show that. Where the
 * sender is not recorded, it shows in that the data follows the acknowledgement at once.
 */
#include "analysis/network/network_private.h"
#include "analysis/syscalls/syscall_waits.h"

/* Linux delays an acknowledgement by 40 ms or more, and other systems by longer. */
#define MIN_ACK_DELAY_NS (30 * NSEC_PER_MSEC)
#define MAX_ACK_DELAY_NS (50 * NSEC_PER_MSEC)
/* From an acknowledgement to the data that it lets go, if that is all there is to go by or not. */
#define AT_ONCE_NS (2 * NSEC_PER_MSEC)
#define SOON_NS (20 * NSEC_PER_MSEC)
/* Segments that only change places on the way are not so far apart. */
#define MAX_REORDERING_NS (20 * NSEC_PER_MSEC)
/* A sender that has been stuck for 200 ms sends what little fits, with no word from its peer. */
#define MIN_PROBE_DELAY_NS (150 * NSEC_PER_MSEC)
/* TCP_CORK holds data for as long, but never more than a segment. */
#define MAX_SEGMENT_BYTES 65536

void note_write_begun(struct end *end, u64 time)
{
	end->has_writes = end->is_writing = true;
	end->unsent = MAX(end->unsent, 0);
	end->held_since = end->held_since ?: time;
	end->heard_at = 0;
}

void note_write_ended(struct end *end, s64 bytes)
{
	end->is_writing = false;
	end->unsent += bytes;
	if (end->unsent <= 0)
		end->held_since = 0;
}

static bool is_stuck(const struct end *end, u64 now)
{
	return end->full_since && end->held_since && end->acknowledged == end->sent_up_to &&
	       now >= MAX(MAX(end->full_since, end->held_since), end->progress_at) +
			       MIN_PROBE_DELAY_NS &&
	       (end->is_writing || end->window_closed || end->unsent > MAX_SEGMENT_BYTES);
}

static void add_full_window(struct network *network, struct connection *connection, u8 side,
			    u64 now)
{
	const struct end *end = &connection->ends[side];
	/* Until it was acknowledged, the data may have been in a queue on the way. */
	u64 delivered = end->progress_at - MIN(end->progress_at, MAX_ACK_DELAY_NS);

	add_delay(network, connection,
		  (struct delay){ MAX(MAX(end->full_since, end->held_since), delivered), now,
				  connection->ends[!side].reader, .reason = REASON_FULL_WINDOW,
				  .side = side, .occurrences = 1 });
}

/* Nagle's algorithm holds back less than a segment. More than that waits for a window of some kind. */
static bool is_last_piece(const struct end *end, const struct wl_net_dev_queue *segment)
{
	return packet_parts(segment) == 1 &&
	       (!end->has_writes || (end->unsent > 0 && (u64)end->unsent <= segment->bytes));
}

/* Before new data is taken in: had it been held back? */
static void explain_pause(struct network *network, struct connection *connection, u8 side,
			  const struct event *ev)
{
	const struct end *end = &connection->ends[side];
	u64 now = ev->time;
	u64 round_trip = end->round_trip + connection->ends[!side].round_trip;
	bool was_released = end->heard_at &&
			    now - end->heard_at <=
				    round_trip + (end->has_writes ? SOON_NS : AT_ONCE_NS);

	if (end->has_writes && !end->held_since)
		return;
	if (end->full_since) {
		/* A window that is only too small for the link opens as the data arrives. */
		bool is_long = now - MAX(end->full_since, end->held_since) >
			       2 * end->round_trip + AT_ONCE_NS;

		if ((was_released && is_long &&
		     (end->window_closed || (end->has_writes && end->heard_of_room))) ||
		    is_stuck(end, now))
			add_full_window(network, connection, side, now);
	} else if (was_released && end->heard_late && is_last_piece(end, &ev->net_dev_queue)) {
		add_delay(network, connection,
			  (struct delay){ MAX(end->sent_at, end->held_since), now,
					  .reason = REASON_DELAYED_ACK, .side = side,
					  .occurrences = 1 });
	}
}

/*
 * A sender that hears nothing for two round trips sends its last segment again, in case that was
 * lost. On a fast link this probe comes before a delayed acknowledgement would, and shows no loss.
 */
static bool is_early_probe(const struct end *end, const struct event *ev)
{
	return !end->is_recovering && segment_end(&ev->net_dev_queue) == end->sent_up_to &&
	       ev->time < end->progress_at + end->round_trip + MAX_ACK_DELAY_NS;
}

static void note_resent(struct network *network, struct connection *connection, u8 side,
			const struct event *ev)
{
	struct end *end = &connection->ends[side];

	/* If it has been acknowledged, nobody is waiting for it. */
	if (sequence_covers(end->acknowledged, segment_end(&ev->net_dev_queue)) ||
	    is_early_probe(end, ev) ||
	    (ev->type == WL_EV_NETIF_RECEIVE_SKB &&
	     ev->time < end->progress_at + MAX_REORDERING_NS))
		return;
	add_delay(network, connection,
		  (struct delay){ end->progress_at, ev->time, .reason = REASON_RETRANSMIT,
				  .side = side, .occurrences = packet_parts(&ev->net_dev_queue) });
	end->progress_at = end->sent_at = ev->time;
	end->is_recovering = true;
}

static inline void note_data(struct network *network, struct connection *connection, u8 side,
			     const struct event *ev)
{
	const struct wl_net_dev_queue *segment = &ev->net_dev_queue;
	struct end *end = &connection->ends[side];
	u32 reached = segment_end(segment);

	if (unlikely(!end->has_sent)) {
		end->has_sent = true;
		end->sent_up_to = end->acknowledged = segment->seq;
	} else if (unlikely(sequence_covers(end->sent_up_to, reached))) {
		note_resent(network, connection, side, ev);
		return;
	}
	if (unlikely(end->full_since || end->heard_late) && segment->bytes)
		explain_pause(network, connection, side, ev);
	if (end->acknowledged == end->sent_up_to)
		end->progress_at = ev->time;
	end->sent_up_to = reached;
	end->sent_at = ev->time;
	end->unsent -= (s64)segment->bytes;
	end->held_since = end->is_writing || end->unsent > 0 ? ev->time : 0;
	end->full_since = segment->tcp_flags & WL_TCP_WINDOW_FILLED ? ev->time : 0;
	end->heard_late = end->window_closed = false;
}

/* Whether the way to the peer and back is known, or is none. */
static bool knows_round_trip(const struct connection *connection, const struct end *end)
{
	return end->round_trip || end->seen_as == WL_EV_NETIF_RECEIVE_SKB ||
	       addresses_are_loopback(&connection->flow.addresses);
}

static bool is_sent_by_read(struct network *network, const struct event *ev)
{
	struct syscall_spans *spans = network->timeline->syscalls;
	const struct syscall_span *span = syscall_spans_latest(spans, ev->thread);

	return ev->type == WL_EV_NET_DEV_QUEUE && span && !span->end &&
	       syscall_reads(syscall_kind(&spans->kinds, ev->host, span->id));
}

/* end is the one that is acknowledged. */
static inline void note_acknowledgement(struct network *network,
					const struct connection *connection, struct end *end,
					const struct event *ev)
{
	const struct wl_net_dev_queue *segment = &ev->net_dev_queue;
	u64 took = MAX(ev->time - end->sent_at, 1);

	end->heard_at = ev->time;
	/* What follows a new question is its answer, and not something that had been held back. */
	end->heard_late &= !segment->bytes;
	if (unlikely(segment->tcp_flags & WL_TCP_WINDOW_CLOSED)) {
		end->window_closed = true;
		end->full_since = end->full_since ?: ev->time;
	}
	if (unlikely(end->full_since))
		end->heard_of_room = sequence_covers(end->acknowledged, segment->ack) ||
				     is_sent_by_read(network, ev);
	if (!end->has_sent || sequence_covers(end->acknowledged, segment->ack))
		return;
	end->progress_at = ev->time;
	end->acknowledged = segment->ack;
	if (!sequence_covers(segment->ack, end->sent_up_to))
		return;
	end->sent_up_to = segment->ack;
	end->is_recovering = false;
	end->heard_late = !segment->bytes && took >= end->round_trip + MIN_ACK_DELAY_NS &&
			  knows_round_trip(connection, end);
	/* A reply shows that the question is out, whatever the count says after lost events. */
	if (segment->bytes && !end->is_writing && !end->full_since)
		end->unsent = end->held_since = 0;
	if (!end->heard_late && (!end->round_trip || took < end->round_trip))
		end->round_trip = took;
}

static struct connection *note_syn(struct network *network, struct connection *connection, u8 side,
				   const struct event *ev)
{
	const struct wl_net_dev_queue *syn = &ev->net_dev_queue;

	if (syn->tcp_flags & TCPHDR_ACK)
		return connection;
	if (!connection->has_syn || connection->syn_seq != syn->seq) {
		if (connection->ends[0].seen_as || connection->ends[1].seen_as)
			connection = connection_renew(network, connection);
		connection->has_syn = connection->is_connecting = connection->before_accept = true;
		connection->syn_seq = syn->seq;
		connection->server = !side;
	}
	connection->syn_arrived |= ev->type == WL_EV_NETIF_RECEIVE_SKB;
	return connection;
}

/* A port's packets are no longer recorded as they leave, once a process that is not chosen uses it. */
static inline bool was_sent_unseen(const struct connection *connection, u8 side,
				   const struct wl_net_dev_queue *segment)
{
	const struct end *end = &connection->ends[side], *peer = &connection->ends[!side];

	return (segment->bytes && !sequence_covers(end->sent_up_to, segment_end(segment))) ||
	       (segment->tcp_flags & TCPHDR_ACK && peer->has_sent &&
		!sequence_covers(peer->acknowledged, segment->ack));
}

/* False if this is not the place at which its sender's packets count. */
static bool note_segment(struct network *network, const struct event *ev)
{
	const struct wl_net_dev_queue *segment = &ev->net_dev_queue;
	struct connection *connection;
	struct wl_addresses addresses;
	struct flow flow;
	struct end *end;
	u8 side;

	memcpy(&addresses, ev->data, sizeof(addresses));
	flow = flow_between(&addresses, segment->ports, ev->host);
	connection = connection_look_up(network, &flow, &side);
	if (unlikely(segment->tcp_flags & TCPHDR_SYN))
		connection = note_syn(network, connection, side, ev);
	end = &connection->ends[side];
	if (unlikely(!end->seen_as) ||
	    (end->seen_as == WL_EV_NET_DEV_QUEUE && ev->type == WL_EV_NETIF_RECEIVE_SKB &&
	     unlikely(was_sent_unseen(connection, side, segment)))) {
		end->seen_as = ev->type;
		end->seen_on = segment->ifindex;
	}
	if (end->seen_as != ev->type || end->seen_on != (u32)segment->ifindex)
		return false;
	if (segment->tcp_flags & TCPHDR_ACK)
		note_acknowledgement(network, connection, &connection->ends[!side], ev);
	if (segment_end(segment) != (u32)segment->seq)
		note_data(network, connection, side, ev);
	if (unlikely(connection->before_accept) && side == connection->server) {
		connection->is_connecting = false;
		connection->before_accept = segment->tcp_flags & TCPHDR_SYN;
	}
	return true;
}

static inline bool has_flow(const struct event *ev)
{
	return ev->size >= sizeof(struct wl_addresses) && !(ev->flags & EVENT_CONTEXT) &&
	       ev->net_dev_queue.ports;
}

static inline u64 numbers_of(const struct wl_net_dev_queue *segment)
{
	return (segment->seq << 32 | segment->ack) ^ segment->ports << 16;
}

static void on_transmit(void *context, const struct event *ev)
{
	struct network *network = context;

	if (unlikely(!has_flow(ev)))
		return;
	if (ev->net_dev_queue.protocol == IPPROTO_TCP)
		network->last_sent = note_segment(network, ev) ? numbers_of(&ev->net_dev_queue) : 0;
	else if (ev->net_dev_queue.protocol == IPPROTO_UDP)
		note_datagram(network, ev);
}

/* On loopback most are the packet that has just been sent, of which only a SYN says more. */
static void on_receive(void *context, const struct event *ev)
{
	const struct wl_net_dev_queue *segment = &ev->net_dev_queue;
	struct network *network = context;

	if ((numbers_of(segment) != network->last_sent || segment->tcp_flags & TCPHDR_SYN) &&
	    segment->protocol == IPPROTO_TCP && has_flow(ev))
		note_segment(network, ev);
	network->last_sent = 0;
}

void segments_watch(struct network *network)
{
	timeline_listen_to(network->timeline, WL_EV_NET_DEV_QUEUE, on_transmit, network);
	timeline_listen_to(network->timeline, WL_EV_NETIF_RECEIVE_SKB, on_receive, network);
}

/* No segment will end what is still going on. */
void segments_finish(struct network *network, struct connection *connection, u64 end)
{
	for (u8 side = 0; side < 2; side++)
		if (is_stuck(&connection->ends[side], end))
			add_full_window(network, connection, side, end);
}
