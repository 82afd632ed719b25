// SPDX-License-Identifier: GPL-2.0-only
/* What packets and wake-ups add to the reads and writes: when data left, and when it arrived. */
#include <netinet/in.h>

#include "analysis/messages_private.h"

static struct message *last_packet(struct messages *messages, const struct event *ev)
{
	GArray **packets = &messages->last_packets[ev->host];
	struct message none = NO_MESSAGE;

	if (ev->cpu >= MAX_CPUS)
		return NULL;
	if (!*packets)
		*packets = g_array_new(FALSE, FALSE, sizeof(struct message));
	while ((*packets)->len <= ev->cpu)
		g_array_append_val(*packets, none);
	return &g_array_index(*packets, struct message, ev->cpu);
}

static void on_transmit(void *context, const struct event *ev)
{
	struct messages *messages = context;
	struct party *party = slots_get(&messages->parties, ev->thread->index);
	struct message writer = NO_MESSAGE;
	const struct channel *caller;

	if (party && party->writing && party->writing->object->kind == WL_OBJECT_UDP &&
	    ev->net_dev_queue.protocol == IPPROTO_UDP) {
		party->writing->port = ev->net_dev_queue.ports >> 16;
		caller = party->writing->role == ROLE_SERVER && !party->handed_back ?
				 caller_of(messages, party->writing, ev->net_dev_queue.ports) :
				 NULL;
		if (caller && caller->last_turn.thread != NO_INDEX)
			party->write.cause = caller->last_turn;
		writer = party->write;
	} else if (!messages->has_objects[ev->host] && thread_is_traced(ev->thread) &&
		   !(ev->thread->flags & WL_TASK_KERNEL)) {
		writer.sender = ev->thread->index;
		writer.flags = MESSAGE_INFERRED;
	}
	writer.sent = ev->time;
	lanes_transmit(messages->lanes, ev, &writer);
}

static void on_receive(void *context, const struct event *ev)
{
	struct messages *messages = context;
	struct message message = lanes_receive(messages->lanes, ev);
	struct message *last = messages->has_objects[ev->host] ? NULL : last_packet(messages, ev);

	if (last)
		*last = message;
}

static void on_waking(void *context, const struct event *ev)
{
	struct messages *messages = context;
	struct party *party = slots_get(&messages->parties, ev->thread->index);
	struct receipt receipt = { .time = ev->time, .object = NO_INDEX };
	struct message *last;

	if (party && party->writing && party->writing->out &&
	    (ev->sched_waking.cause == WL_CAUSE_TASK || ev->sched_waking.cause == WL_CAUSE_NET))
		lane_write_wakes(party->writing->out, &party->write, ev->time);
	if (ev->sched_waking.cause != WL_CAUSE_NET || messages->has_objects[ev->host])
		return;
	last = last_packet(messages, ev);
	if (!last || last->sender == NO_INDEX)
		return;
	receipt.message = *last;
	receipt.message.flags |= MESSAGE_INFERRED;
	series_add(&party_of(messages, ev->peer)->packet_wakeups, messages->timeline->spool,
		   &receipt, sizeof(receipt));
}

void messages_watch_packets(struct messages *messages)
{
	struct timeline *timeline = messages->timeline;

	timeline_listen_to(timeline, WL_EV_SCHED_WAKING, on_waking, messages);
	timeline_listen_to(timeline, WL_EV_NET_DEV_QUEUE, on_transmit, messages);
	timeline_listen_to(timeline, WL_EV_NETIF_RECEIVE_SKB, on_receive, messages);
}
