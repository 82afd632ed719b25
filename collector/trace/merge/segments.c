// SPDX-License-Identifier: GPL-2.0-only
/*
 * A segment is known by its sequence and acknowledgement, which each end drew at
 * random. Its addresses may be translated on the way. Its length may change too:
 * offload splits and joins segments, and the first piece keeps the rest.
 * Only a segment that brings something new counts as sent. That leaves out
 * retransmissions, whose original may be the one that arrived.
 *
 *   sent       seq 100, 3000 bytes                         seq 1600 again: not new
 *   received   seq 100, 1500 bytes: a match    seq 1600: none
 */
#include "trace/merge/segments.h"

#include <xxhash.h>

#include "trace/flow.h"

#define MAX_SAMPLED (1U << 18)
#define MAX_FLOWS (1U << 18)
#define TCP_FIN_OR_SYN 0x03

struct progress {
	struct flow flow;
	u32 sent_up_to;
	u32 acknowledged;
};

struct segments {
	/* Times by key; 0 for one that was sent twice, after the sequence wrapped. */
	GHashTable *sent;
	GHashTable *received;
	GHashTable *flows;
	/* Keys with one of these bits are left out, so that all hosts keep the same segments. */
	u64 unsampled;
};

struct segments *segments_create(void)
{
	struct segments *segments = g_new0(struct segments, 1);

	segments->sent = g_hash_table_new(NULL, NULL);
	segments->received = g_hash_table_new(NULL, NULL);
	segments->flows = g_hash_table_new_full(flow_hash, flow_equal, g_free, NULL);
	return segments;
}

void segments_destroy(struct segments *segments)
{
	g_hash_table_unref(segments->sent);
	g_hash_table_unref(segments->received);
	g_hash_table_unref(segments->flows);
	g_free(segments);
}

static bool is_after(u32 a, u32 b)
{
	return a - b - 1 < MAX_TCP_WINDOW;
}

static bool brings_news(struct segments *segments, const struct flow *flow, u32 seq, u32 ack,
			u32 length)
{
	struct progress *progress = g_hash_table_lookup(segments->flows, flow);
	bool is_new;

	if (!progress) {
		if (g_hash_table_size(segments->flows) == MAX_FLOWS)
			g_hash_table_remove_all(segments->flows);
		g_hash_table_add(segments->flows,
				 g_memdup2(&(struct progress){ *flow, seq + length, ack },
					   sizeof(*progress)));
		return length;
	}
	is_new = length ? !is_after(progress->sent_up_to, seq) :
			  ack != progress->acknowledged && !is_after(progress->acknowledged, ack);
	if (!is_after(progress->sent_up_to, seq + length))
		progress->sent_up_to = seq + length;
	progress->acknowledged = ack;
	return is_new;
}

static gboolean is_unsampled(void *key, void *time, void *segments)
{
	return (KEY_INT(key) & ((const struct segments *)segments)->unsampled) != 0;
}

static void thin_out(struct segments *segments)
{
	segments->unsampled = segments->unsampled >> 1 | UINT64_C(1) << 63;
	g_hash_table_foreach_remove(segments->sent, is_unsampled, segments);
	g_hash_table_foreach_remove(segments->received, is_unsampled, segments);
}

/* NULL for an event that is no segment, or that brings nothing new. */
static void *key_of(struct segments *segments, const struct event *ev)
{
	const struct wl_net_dev_queue *packet = &ev->net_dev_queue;
	u64 numbers = packet->seq << 32 | (u32)packet->ack;
	struct flow flow;
	u32 length;

	if (packet_has_only_numbers(ev))
		return INT_KEY(
			XXH3_64bits_withSeed(&numbers, sizeof(numbers), (u8)packet->tcp_flags));
	if (!flow_of_segment(ev, &flow))
		return NULL;
	length = packet->bytes + !!(packet->tcp_flags & TCP_FIN_OR_SYN);
	if (ev->type == WL_EV_NET_DEV_QUEUE &&
	    !brings_news(segments, &flow, packet->seq, packet->ack, length))
		return NULL;
	/* A bare acknowledgement has the numbers of the data that follows it. */
	flow.host = !length;
	/* A first SYN has only one number, which is too few. */
	if (packet->ack)
		flow = (struct flow){ .host = flow.host };
	return INT_KEY(XXH3_64bits_withSeed(&flow, sizeof(flow), numbers));
}

void segments_add(struct segments *segments, const struct event *ev)
{
	bool is_sent = ev->type == WL_EV_NET_DEV_QUEUE;
	GHashTable *table = is_sent ? segments->sent : segments->received;
	void *key = key_of(segments, ev);

	if (!key || is_unsampled(key, NULL, segments))
		return;
	/* A host that passes a segment on, as to or from a container, did only what came first. */
	if (g_hash_table_contains(is_sent ? segments->received : segments->sent, key))
		return;
	if (!g_hash_table_contains(table, key))
		g_hash_table_insert(table, key, INT_KEY(ev->time));
	else if (is_sent)
		g_hash_table_insert(table, key, NULL);
	if (g_hash_table_size(table) > MAX_SAMPLED)
		thin_out(segments);
}

static void match(GHashTable *own, GHashTable *others, const struct clock_map *map, GArray *matches)
{
	GHashTableIter iter;
	void *key, *time;

	g_hash_table_iter_init(&iter, own);
	while (g_hash_table_iter_next(&iter, &key, &time)) {
		u64 others_time = KEY_INT(g_hash_table_lookup(others, key));
		struct crossing crossing = { KEY_INT(time), clock_map_apply(map, others_time) };

		if (time && others_time)
			g_array_append_val(matches, crossing);
	}
}

void segments_match(const struct segments *own, const struct segments *other,
		    const struct clock_map *others_map, GArray *received, GArray *sent)
{
	match(own->received, other->sent, others_map, received);
	match(own->sent, other->received, others_map, sent);
}
