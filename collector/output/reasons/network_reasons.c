// SPDX-License-Identifier: GPL-2.0-only
#include "output/reasons/network_reasons.h"

#include "analysis/network/network.h"
#include "base/units.h"
#include "output/labels.h"

/* "a SYN", "3 SYNs" or, where a span has only a part of one and so no count, "a SYN" again. */
static void append_count(GString *text, u64 count, const char *noun)
{
	if (count > 1)
		g_string_append_printf(text, "%s %ss", COUNT(count), noun);
	else
		g_string_append_printf(text, "%s %s", count ? "1" : "a", noun);
}

static void append_full_window(GString *text, struct catalog *catalog,
			       const struct evidence *evidence, const char *peer)
{
	g_autofree char *reader = evidence->holder ? thread_label(catalog, evidence->holder) : NULL;

	g_string_append_printf(text, "the window was full: %s%s%s was not reading", reader ?: "",
			       reader ? " at " : "", peer);
}

static void append_accept_queue(GString *text, struct catalog *catalog,
				const struct evidence *evidence, const char *peer, u64 resent)
{
	g_autofree char *server = evidence->holder ? thread_label(catalog, evidence->holder) : NULL;

	g_string_append_printf(text, "the accept queue of %s%s%s was full", server ?: "",
			       server ? " at " : "", peer);
	if (evidence->values[0])
		g_string_append_printf(text, ", with a backlog of %s", COUNT(evidence->values[0]));
	if (!resent)
		return;
	g_string_append(text, ": ");
	append_count(text, resent, "packet");
	g_string_append(text, " resent");
}

void network_evidence_append(GString *text, struct catalog *catalog,
			     const struct evidence *evidence, u64 occurrences)
{
	bool is_connecting = evidence->variant == NETWORK_CONNECTING;
	const char *peer = evidence->name ?: "the peer";

	switch (evidence->reason) {
	case REASON_RETRANSMIT:
		append_count(text, occurrences, is_connecting ? "SYN" : "segment");
		g_string_append_printf(text, " resent on the connection with %s", peer);
		break;
	case REASON_ACCEPT_QUEUE:
		append_accept_queue(text, catalog, evidence, peer, occurrences);
		break;
	case REASON_DELAYED_ACK:
		g_string_append(text, "data held back for ");
		append_count(text, occurrences, "delayed ACK");
		g_string_append_printf(text, " on the connection with %s", peer);
		break;
	case REASON_NO_REPLY:
		g_string_append_printf(text, "no reply from %s%s", peer,
				       is_connecting ? " to a SYN" : "");
		times_append(text, occurrences);
		if (evidence->variant == NETWORK_MAYBE_ONE_WAY)
			g_string_append(text, ", if one was expected");
		break;
	default:
		append_full_window(text, catalog, evidence, peer);
	}
}

const char *network_advice(const struct evidence *evidence)
{
	switch (evidence->reason) {
	case REASON_RETRANSMIT:
		return "find what drops packets on the way: a congested link, a firewall, a full queue";
	case REASON_ACCEPT_QUEUE:
		return "accept sooner, or raise listen()'s backlog and net.core.somaxconn";
	case REASON_DELAYED_ACK:
		return "send each message in one write, or set TCP_NODELAY on the sender";
	case REASON_NO_REPLY:
		return "check that the peer is up and can be reached, or give up on it sooner";
	default:
		return "have the reader read sooner; a larger SO_RCVBUF only absorbs a burst";
	}
}
