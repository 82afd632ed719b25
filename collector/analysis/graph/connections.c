// SPDX-License-Identifier: GPL-2.0-only
/*
 * A writer whose peer does not read is woken by that peer, when at last it does:
 *
 *	writer  write .......................................| returns
 *	reader  ============ does something else ======= read
 *
 * The path leaves the connection for the reader, so the reason has to go with the link.
 */
#include "analysis/graph/provider.h"
#include "analysis/network/network.h"

void explain_full_window(struct graph *graph, struct link *link)
{
	const struct network *network = reasons_network(graph->reasons);
	struct evidence evidence = {};
	struct stall stall;
	u64 full_ns = 0;

	if (likely(!network_has_delays(network)) || link->source == NO_INDEX || link->evidence)
		return;
	for (u64 to = link->resumed;
	     network_last_stall(network, link->target, WAITS_STATED, link->since, to, &stall);
	     to = stall.start) {
		const struct evidence *found = evidence_by_id(graph->reasons, stall.evidence);

		if (found->reason == REASON_FULL_WINDOW) {
			evidence = *found;
			full_ns += stall.end - stall.start;
		}
	}
	if (2 * full_ns <= link->resumed - link->since)
		return;
	/* The reads of one that is not recorded are unknown, but its wake-up names it. */
	if (!graph_has_history(graph, link->source))
		evidence.holder = timeline_thread(graph->timeline, link->source);
	link->evidence = evidence_id(graph->reasons, &evidence);
}

/* A segment is seen to arrive even if a firewall or a full socket then drops it. */
u64 time_of_delivery(struct graph *graph, const struct read_record *read)
{
	const struct network *network = reasons_network(graph->reasons);
	u64 arrived = read->message.arrived, delivered = 0;
	struct stall delay;

	if (likely(!network_has_delays(network)) || read->message.sender == NO_INDEX)
		return arrived;
	for (u64 to = read->time;
	     network_last_delay(network, read->object, arrived, to, &delay) &&
	     evidence_by_id(graph->reasons, delay.evidence)->reason == REASON_RETRANSMIT &&
	     (!delivered || delay.end == to);
	     to = delay.start) {
		delivered = delivered ?: delay.end;
		if (delay.start == arrived)
			return delivered;
	}
	return arrived;
}

u32 evidence_of_no_reply(struct graph *graph, const struct object *socket)
{
	const char *peer = socket->name;

	if (socket->kind == WL_OBJECT_TCP)
		peer = catalog_take(graph->timeline->catalog,
				    endpoint_text(socket->addresses.destination,
						  socket->remote_port));
	return evidence_id(graph->reasons, &(struct evidence){ REASON_NO_REPLY, .name = peer });
}
