// SPDX-License-Identifier: GPL-2.0-only
/*
 * Links that follow data, from a write to the read that got it.
 *
 *	client  write(A) ...................................... read(A)
 *	proxy         read(A) write(B) ............. read(B) write(A)
 *	server                      read(B) === write(B)
 *
 * Each link carries its source's request: the read that led to the write. From
 * the proxy's write(A) that is read(B), whose own link leads on to the server,
 * whatever else woke the proxy in between. messages/ pairs the reads and writes.
 */
#include "analysis/graph/provider.h"

static void set_message(struct graph *graph, struct link *link, const struct read_record *read)
{
	const struct message *message = &read->message;
	struct write_record write;

	link->kind = LINK_MESSAGE;
	link->source = message->sender;
	link->sent = message->sent;
	link->object = read->object;
	link->request = NO_REQUEST;
	if (series_get(messages_writes(graph->messages, message->sender), message->write, &write))
		link->request = write.request;
	link->flags |= message->flags & MESSAGE_INFERRED ? LINK_INFERRED : 0;
}

void graph_name_outsider(struct graph *graph, struct read_ref request, struct link *link)
{
	const struct object *object = timeline_object(graph->timeline, link->object);
	const struct thread *reader = timeline_thread(graph->timeline, request.thread);
	struct interval sleep = graph_interval_before(graph, request.thread, link->arrived ?: 1);
	struct read_record first;

	if (object->kind == WL_OBJECT_TCP || object->kind == WL_OBJECT_UDP)
		link->state = STATE_NETWORK;
	if (state_is_sleep(sleep.state) && sleep.end < link->arrived + MAX_WAKEUP_DELAY_NS &&
	    sleep.waker != NO_INDEX && !graph_has_history(graph, sleep.waker) &&
	    graph_read_after(graph, reader, &sleep, &first) && first.time == link->resumed)
		link->source = sleep.waker;
}

bool graph_link_of_request(struct graph *graph, struct read_ref request, struct link *link)
{
	struct read_record read;

	if (!series_get(messages_reads(graph->messages, request.thread), request.index, &read))
		return false;
	*link = (struct link){
		.since = read.awaited_since,
		.arrived = read.message.arrived,
		.resumed = read.time,
		.target = request.thread,
		.killer = NO_INDEX,
		.victim = NO_INDEX,
		.state = STATE_BLOCKED,
		/* Only a thread that slept in this very read is known to have waited for it. */
		.flags = (read.flags & READ_BLOCKED ? 0 : LINK_INFERRED) |
			 (read.flags & READ_OPENS ? LINK_OPENS : 0),
	};
	set_message(graph, link, &read);
	link->arrived = time_of_delivery(graph, &read);
	if (unlikely(read.flags & READ_GAVE_UP))
		link->evidence =
			evidence_of_no_reply(graph, timeline_object(graph->timeline, read.object));
	return true;
}

struct served_request graph_request_at(struct graph *graph, u32 actor, u64 time)
{
	struct write_record write;

	if (!series_at(messages_writes(graph->messages, actor), time, &write) || time > write.end)
		return NO_REQUEST;
	return write.request;
}

struct served_request graph_request_before(struct graph *graph, u32 actor, u32 object, u64 time)
{
	struct series *reads = messages_reads(graph->messages, actor);
	struct served_request request = graph_request_at(graph, actor, time);
	u64 index = series_count_until(reads, time) - 1;
	struct read_record read;

	/* Of several reads in a row from one object, only the first is kept. */
	if (!series_get(reads, index, &read) ||
	    (read.time != time &&
	     (read.object != object || request.taken_up_by.thread != NO_INDEX)))
		return request;
	request = NO_REQUEST;
	request.taken_up_by = (struct read_ref){ actor, index };
	return request;
}

u64 graph_time_of_read(struct graph *graph, struct read_ref read, bool *opens)
{
	struct read_record record = {};

	series_get(messages_reads(graph->messages, read.thread), read.index, &record);
	*opens = record.flags & READ_OPENS;
	return record.time;
}

bool link_ends_sleep(const struct link *link, const struct interval *sleep)
{
	return !(sleep->flags & INTERVAL_FORKED) &&
	       (sleep->waker == link->source || sleep->state == STATE_NETWORK);
}

/* On loopback a packet is delivered inside the sender's own write, and is never in transit. */
bool link_in_transit(const struct graph *graph, const struct link *link, u64 time)
{
	const struct thread *sender, *receiver;
	struct interval interval;

	if (link->sent >= time)
		return false;
	sender = timeline_thread(graph->timeline, link->source);
	receiver = timeline_thread(graph->timeline, link->target);
	return sender->host != receiver->host ||
	       !timeline_state_at(graph->timeline, sender, time - 1, &interval) ||
	       interval.state != STATE_RUNNING || interval.start > link->sent;
}

bool graph_read_after(struct graph *graph, const struct thread *thread,
		      const struct interval *sleep, struct read_record *read)
{
	struct series *reads = messages_reads(graph->messages, thread->index);

	return sleep->end && series_get(reads, series_count_until(reads, sleep->end - 1), read) &&
	       !sleeps_between(graph, thread, sleep->end, read->time);
}

static bool has_other_sender(const struct graph *graph, const struct sleep *sleep,
			     const struct read_record *read)
{
	return graph_has_history(graph, read->message.sender) &&
	       read->message.sender != sleep->thread->index;
}

/* A wake-up by a packet from another host names no sender, but the packet's data may. */
bool link_to_packet(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	struct series *wakeups = messages_packet_wakeups(graph->messages, sleep->thread->index);
	u64 end = sleep->interval->end;
	struct read_record read;

	if (!(series_at(wakeups, end, &read) && read.time == end) &&
	    !graph_read_after(graph, sleep->thread, sleep->interval, &read))
		return false;
	/* A goroutine's wait for a pipe is taken to end as the write begins. */
	if (!has_other_sender(graph, sleep, &read) ||
	    (read.message.sent > end && !(sleep->interval->flags & INTERVAL_PARKED)))
		return false;
	set_message(graph, link, &read);
	link->sent = MIN(link->sent, end);
	return true;
}

static bool waited_for_data(struct graph *graph, const struct sleep *sleep)
{
	const struct object *object = timeline_object(graph->timeline, sleep->syscall.object);

	if (sleep->interval->flags & INTERVAL_BY_PACKET)
		return true;
	if (sleep->syscall.ret < 0)
		return false;
	if (syscall_reads(sleep->kind) || sleep->kind == SYSCALL_ACCEPT)
		return object && object->kind != WL_OBJECT_FILE;
	return syscall_polls(sleep->kind);
}

bool provide_message(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct interval *interval = sleep->interval;
	bool follows_data = !sleep->context->stated_only;
	struct served_request request = NO_REQUEST;

	if (follows_data && interval->state == STATE_NETWORK &&
	    (!graph_has_history(graph, interval->waker) ||
	     interval->waker == sleep->thread->index) &&
	    link_to_packet(graph, sleep, link))
		return true;
	if (follows_data && interval->waker != NO_INDEX)
		request = graph_request_at(graph, interval->waker,
					   interval->end - interval->woken_ago);
	if ((request.taken_up_by.thread == NO_INDEX && !waited_for_data(graph, sleep)) ||
	    !link_to_waker(sleep, link))
		return false;
	link->kind = LINK_MESSAGE;
	link->request = request;
	return true;
}

/* Whether the syscall's own arguments say that it waited for what was then read. */
static bool names_channel(const struct sleep *sleep, const struct read_record *read)
{
	if (syscall_polls(sleep->kind))
		return syscall_polled_set(&sleep->syscall) >> read->descriptor & 1;
	return sleep->syscall.object == read->object;
}

/*
 * Data that was there already did not interest the thread. But a packet is seen a little before
 * its socket has it, and a time-out may fall in between.
 */
static bool slept_through(const struct interval *sleep, u64 arrived)
{
	return arrived < sleep->start || arrived + MAX_WAKEUP_DELAY_NS < sleep->end;
}

/* Beside this sleep or, if the thread was held up, beside all the parts of its wait. */
static bool reads_promptly(struct graph *graph, const struct sleep *sleep, u64 read_at)
{
	const struct interval *interval = sleep->interval;
	u64 busy = busy_between(graph, sleep->thread, interval->end, read_at,
				brief_work(interval->end));

	return busy <= brief_work(interval->end - interval->start) ||
	       busy <= brief_work(interval->end -
				  graph_start_of_wait(graph, sleep->thread->index, interval->end));
}

/*
 * The data came just after a time-out, before the thread could sleep again. No
 * wake-up shows it, yet that is what the thread had been waiting for.
 */
bool provide_late_message(struct graph *graph, const struct sleep *sleep, struct link *link)
{
	const struct interval *interval = sleep->interval;
	const struct object *object;
	struct read_record read;
	bool is_known;

	if (sleep->context->serving ||
	    !(syscall_polls_descriptors(sleep->kind, &sleep->syscall) ||
	      syscall_reads(sleep->kind)) ||
	    !graph_read_after(graph, sleep->thread, interval, &read) ||
	    read.time > sleep->context->acted_at ||
	    messages_sent_between(graph->messages, sleep->thread->index, read.object, interval->end,
				  read.time) ||
	    !reads_promptly(graph, sleep, read.time))
		return false;

	is_known = has_other_sender(graph, sleep, &read);
	if (is_known && slept_through(interval, read.message.arrived))
		return false;
	if (!names_channel(sleep, &read) &&
	    !(is_known && read.flags & READ_OF_REPLY && syscall_polls(sleep->kind) &&
	      !syscall_polled_set(&sleep->syscall)))
		return false;

	object = timeline_object(graph->timeline, read.object);
	if (is_known)
		set_message(graph, link, &read);
	else if (object->kind != WL_OBJECT_TCP && object->kind != WL_OBJECT_UDP)
		return false;
	link->kind = LINK_MESSAGE;
	link->state = STATE_NETWORK;
	link->object = read.object;
	link->arrived = link->resumed = read.time;
	link->flags |= LINK_INFERRED;
	return true;
}
