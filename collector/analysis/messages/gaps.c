// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where events are missing, two requests on one connection would read as one long one:
 *
 *	read(1) [ write(1) ] read(2) write(2)        a second read, with no reply between
 *	read(1) write(1) [ read(2) ] write(2)        more of a reply that had begun
 *	read(1) [ write(1) read(2) ] write(2)        nothing to tell by
 *
 * In the first two the earlier request is ended at the gap. The last is likely only in a pause,
 * where everything is missing; to assume it of any loss would hide most slow requests.
 */
#include "analysis/messages/messages_private.h"

void note_loss(void *context, const struct event *ev)
{
	struct messages *messages = context;

	if (ev->lost.cause == WL_LOSS_RECURSION)
		return;
	data_queues_forget(messages->queues);
	messages->gap_at = ev->time;
	if (ev->lost.cause == WL_LOSS_PAUSED || ev->lost.cause == WL_LOSS_DAMAGED)
		messages->pause_at = ev->time;
}

void end_request_at_gap(struct messages *messages, struct channel *channel, bool reads)
{
	const struct open_request *open = channel->open;
	u64 last_seen = MAX(open->write_began, channel->used_at);

	/* Message events say where its requests begin and end. */
	if (open->record.flags & REQUEST_FRAMED)
		return;
	if (open->read_at < messages->pause_at)
		cut_request(messages, channel, messages->pause_at);
	else if (last_seen < messages->gap_at && (reads || open->write_began))
		cut_request(messages, channel, messages->gap_at);
	else
		return;
	channel->unread_request = true;
}
