/* SPDX-License-Identifier: GPL-2.0-only */
/* One direction of a connection, as a key for hash tables. */
#ifndef TRACE_FLOW_H
#define TRACE_FLOW_H

#include "trace/event.h"

#define MAX_TCP_WINDOW (1U << 30)

/* It has no padding, and so compares as bytes. */
struct flow {
	struct wl_addresses addresses;
	u16 source_port;
	u16 destination_port;
	u32 host;
};

/* False unless the event is a TCP segment, sent or received. */
bool flow_of_segment(const struct event *ev, struct flow *flow);
struct flow flow_reversed(const struct flow *flow);

guint flow_hash(const void *flow);
gboolean flow_equal(const void *a, const void *b);

#endif
