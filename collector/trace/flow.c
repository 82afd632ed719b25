// SPDX-License-Identifier: GPL-2.0-only
#include "trace/flow.h"

#include <netinet/in.h>
#include <xxhash.h>

bool packet_has_only_numbers(const struct event *ev)
{
	return (ev->type == WL_EV_NET_DEV_QUEUE || ev->type == WL_EV_NETIF_RECEIVE_SKB) &&
	       ev->net_dev_queue.protocol == IPPROTO_TCP && !ev->size;
}

bool flow_of_segment(const struct event *ev, struct flow *flow)
{
	if ((ev->type != WL_EV_NET_DEV_QUEUE && ev->type != WL_EV_NETIF_RECEIVE_SKB) ||
	    ev->net_dev_queue.protocol != IPPROTO_TCP || ev->size < sizeof(flow->addresses))
		return false;
	memcpy(&flow->addresses, ev->data, sizeof(flow->addresses));
	flow->source_port = ev->net_dev_queue.ports >> 16;
	flow->destination_port = ev->net_dev_queue.ports;
	flow->host = ev->host;
	return true;
}

struct flow flow_reversed(const struct flow *flow)
{
	struct flow back = { .source_port = flow->destination_port,
			     .destination_port = flow->source_port,
			     .host = flow->host };

	memcpy(back.addresses.source, flow->addresses.destination, sizeof(back.addresses.source));
	memcpy(back.addresses.destination, flow->addresses.source, sizeof(back.addresses.source));
	return back;
}

guint flow_hash(const void *flow)
{
	return XXH3_64bits(flow, sizeof(struct flow));
}

gboolean flow_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct flow));
}
