// SPDX-License-Identifier: GPL-2.0-only
/*
 * A request is named by the channel that it came in on. A thread works for the
 * request that it last read for; a connection that it then writes to as a
 * client works for the same one, so reading the answer turns the thread back to
 * it. A reply is caused by the latest turn to its own request, whatever else the
 * thread has read since.
 */
#include <sys/socket.h>

#include "analysis/messages_private.h"

#define FIRST_EPHEMERAL_PORT 32768
#define TIMER_SLACK_NS NSEC_PER_MSEC

static bool is_one_way(const struct object *object)
{
	return object->kind == WL_OBJECT_PIPE || object->kind == WL_OBJECT_OTHER;
}

static bool is_datagram(const struct object *object)
{
	return object->kind == WL_OBJECT_UDP || object->kind == WL_OBJECT_UNIX_DGRAM ||
	       object->kind == WL_OBJECT_OTHER;
}

/* NULL for what carries no messages. */
static inline struct channel *channel_of(struct messages *messages, const struct object *object)
{
	struct channel *channel;

	if (!object || object->kind == WL_OBJECT_FILE)
		return NULL;
	channel = slots_get(&messages->channels, object->index);
	if (likely(channel) ||
	    (object->kind == WL_OBJECT_OTHER && !strstr(object->name, "eventfd")))
		return channel;
	channel = slots_set(&messages->channels, object->index, g_new0(struct channel, 1));
	channel->object = object;
	channel->last_turn = NO_RECEIPT;
	channel->unread_request = true;
	messages->has_objects[object->host] = true;
	return channel;
}

/* Every client of a UDP server uses one socket, so a request is named by its port too. */
struct channel *caller_of(struct messages *messages, const struct channel *socket, u16 port)
{
	void *key = INT_KEY((u64)socket->object->index << 16 | port);
	struct channel *caller = g_hash_table_lookup(messages->callers, key);

	if (!caller) {
		caller = g_new0(struct channel, 1);
		caller->last_turn = NO_RECEIPT;
		g_hash_table_insert(messages->callers, key, caller);
	}
	return caller;
}

static struct lane *lane_out(struct messages *messages, struct channel *channel)
{
	const struct object *object = channel->object;

	if (!channel->out && object->kind != WL_OBJECT_UDP)
		channel->out = object->kind == WL_OBJECT_TCP ?
				       lane_from_socket(messages->lanes, object) :
				       lane_create(messages->lanes);
	return channel->out;
}

static struct lane *lane_in(struct messages *messages, struct channel *channel)
{
	const struct object *object = channel->object;
	struct channel *peer;

	if (likely(channel->in))
		return channel->in;
	if (is_one_way(object)) {
		channel->in = lane_out(messages, channel);
	} else if (object->kind == WL_OBJECT_TCP || object->kind == WL_OBJECT_UDP) {
		channel->in = lane_to_socket(messages->lanes, object,
					     object->local_port ?: channel->port);
	} else if (object->peer) {
		peer = slots_get(&messages->channels, object->peer->index);
		channel->in = peer ? peer->out : NULL;
	}
	return channel->in;
}

/* For a connection that was open before the trace: by its ports, else by who speaks first. */
static void guess_role(struct channel *channel, enum role by_first_move)
{
	const struct object *object = channel->object;
	bool local_fixed = object->local_port < FIRST_EPHEMERAL_PORT;
	bool remote_fixed = object->remote_port < FIRST_EPHEMERAL_PORT;

	if (likely(channel->role != ROLE_UNKNOWN))
		return;
	channel->role = by_first_move;
	if (object->local_port && object->remote_port && local_fixed != remote_fixed)
		channel->role = local_fixed ? ROLE_SERVER : ROLE_CLIENT;
}

static bool is_helper(const struct messages *messages, u32 sender, const struct process *process)
{
	const struct thread *thread = timeline_thread(messages->timeline, sender);

	return thread && (thread->process == process || thread->process->parent == process);
}

static inline u64 sleeps_of(const struct messages *messages, struct party *party,
			    const struct thread *thread)
{
	if (unlikely(!party->life))
		party->life = states_life(messages->timeline->states, thread);
	return party->life ? party->life->sleeps : 0;
}

static void keep_receipt(struct messages *messages, const struct thread *thread,
			 struct channel *request, const struct receipt *receipt)
{
	struct party *party = party_of(messages, thread);

	if (receipt->flags & RECEIPT_TURN) {
		request->last_turn =
			(struct receipt_ref){ thread->index, series_count(party->receipts) };
		request->last_turn_time = receipt->time;
	}
	series_add(&party->receipts, messages->timeline->spool, receipt, sizeof(*receipt));
}

/* Two pipes make a connection if a process writes to one and gets its answer from the other. */
static void pair_pipes(struct channel *requests, struct channel *replies)
{
	if (requests != replies && requests->object && requests->object->kind == WL_OBJECT_PIPE &&
	    replies->object->kind == WL_OBJECT_PIPE && !requests->answers)
		replies->answers = requests;
}

static struct channel *request_on_pipe(struct channel *pipe, const struct process *reader)
{
	if (pipe->works_for && pipe->works_for->writer == reader && pipe->writer != reader)
		pair_pipes(pipe->works_for, pipe);
	return pipe->answers && pipe->answers->works_for ? pipe->answers->works_for : pipe;
}

static void on_read(struct messages *messages, const struct thread *thread,
		    const struct syscall_span *span, struct channel *channel, bool peek)
{
	struct party *party = party_of(messages, thread);
	const struct object *object = channel->object;
	struct receipt receipt = { span->end, NO_MESSAGE, object->index };
	struct lane *lane = lane_in(messages, channel);
	bool slept = sleeps_of(messages, party, thread) != party->sleeps;
	struct lane_read read = {
		.start = span->start,
		.bytes = span->ret,
		.empty_at = object->kind == WL_OBJECT_UDP ? party->idle_since : 0,
		.waited = slept || party->idle_since,
		.datagram = is_datagram(object),
		.peek = peek,
	};
	struct channel *request = channel;
	bool is_new = false;

	/* What was written to a TCP socket may still be on its way. */
	if (slept && object->kind != WL_OBJECT_TCP)
		read.empty_at = span->start;
	/* One read of an eventfd takes every write. */
	if (object->kind == WL_OBJECT_OTHER)
		read.empty_at = span->end;
	if (lane)
		receipt.message = lane_read(lane, &read);
	if (!is_one_way(object)) {
		guess_role(channel, ROLE_SERVER);
		is_new = channel->role == ROLE_SERVER && (channel->unread_request || read.datagram);
		request = channel->works_for ?: channel;
		if (is_new && receipt.message.port)
			request = caller_of(messages, channel, receipt.message.port);
	} else {
		request = request_on_pipe(channel, thread->process);
	}
	if (request != party->request || party->idle_since || is_new)
		receipt.flags |= RECEIPT_TURN;
	if (slept)
		receipt.flags |= RECEIPT_BLOCKED;
	if (receipt.flags)
		keep_receipt(messages, thread, request, &receipt);

	if (is_new && !read.datagram)
		channel->asked = span->end;
	party->handed_back = NULL;
	if (is_one_way(object) && is_helper(messages, receipt.message.sender, thread->process))
		party->handed_back = channel;
	party->request = request;
	party->idle_since = 0;
	channel->reader = thread->process;
	channel->unread_request = false;
}

static void on_accept(struct messages *messages, const struct thread *thread,
		      const struct syscall_span *span, struct channel *channel)
{
	struct receipt receipt = { span->end, NO_MESSAGE, channel->object->index, RECEIPT_TURN };

	channel->role = ROLE_SERVER;
	keep_receipt(messages, thread, channel, &receipt);
	party_of(messages, thread)->request = channel;
}

/* The request that a write to this channel is made for; may be NULL. */
static struct channel *request_served(const struct party *party, const struct thread *thread,
				      struct channel *channel)
{
	struct channel *request = party->request;

	/* An event loop comes back to a connection once it is established. */
	if (channel->opened_for && channel->opened_for == channel->works_for->asked)
		return channel->works_for;
	if (channel->role == ROLE_SERVER && !is_datagram(channel->object))
		request = channel;
	else if (channel->answers && channel->answers->reader == thread->process)
		request = channel->answers;
	/* A thread pool or a child that has just reported back did the work. */
	if (request && party->handed_back && channel->role == ROLE_SERVER &&
	    party->handed_back->last_turn_time > request->last_turn_time)
		return party->handed_back;
	return request;
}

static void note_reply(struct messages *messages, const struct event *ev, struct channel *channel)
{
	struct reply *slowest = &messages->slowest;

	slowest->nr_replies++;
	if (ev->time - channel->asked > slowest->answered - slowest->asked)
		*slowest = (struct reply){ ev->thread, channel->object, channel->asked, ev->time,
					   slowest->nr_replies };
	channel->asked = 0;
}

static void begin_write(struct messages *messages, const struct event *ev, struct channel *channel,
			bool closing)
{
	struct party *party = party_of(messages, ev->thread);
	struct lane *lane = lane_out(messages, channel);
	struct channel *request;

	if (!is_one_way(channel->object) && !closing)
		guess_role(channel, ROLE_CLIENT);
	request = request_served(party, ev->thread, channel);
	party->writing = channel;
	party->write = (struct message){
		.sent = ev->time,
		.sender = ev->thread->index,
		.flags = party->timer_due <= ev->time + TIMER_SLACK_NS ? MESSAGE_AFTER_TIMER : 0,
		.cause = request ? request->last_turn : NO_RECEIPT,
	};
	if (lane)
		(closing ? lane_close : lane_write_begins)(lane, &party->write);
	if (closing)
		return;
	if (channel->role != ROLE_SERVER)
		channel->works_for = request;
	channel->writer = ev->thread->process;
	if (channel->asked)
		note_reply(messages, ev, channel);
	party->last_pipe_written = channel->object->kind == WL_OBJECT_PIPE ? channel : NULL;
	channel->unread_request = true;
	channel->opened_for = 0;
}

static void end_write(struct messages *messages, struct party *party,
		      const struct syscall_span *span)
{
	struct dispatch dispatch = { span->start, span->end, party->write.cause,
				     party->write.flags };

	if (party->writing->out)
		lane_write_ends(party->writing->out, &party->write, span->end, MAX(span->ret, 0));
	if (dispatch.cause.thread != NO_INDEX)
		series_add(&party->dispatches, messages->timeline->spool, &dispatch,
			   sizeof(dispatch));
	party->writing = NULL;
}

static void on_sys_enter(void *context, const struct event *ev)
{
	struct messages *messages = context;
	enum syscall_kind kind = syscall_kind(messages->kinds, ev->host, ev->sys_enter.id);
	const struct syscall_span *span;
	struct channel *channel;
	struct party *party;

	if (kind == SYSCALL_OTHER || kind > SYSCALL_POLL_MS)
		return;
	party = party_of(messages, ev->thread);
	party->sleeps = sleeps_of(messages, party, ev->thread);
	span = syscall_spans_latest(messages->timeline->syscalls, ev->thread);
	channel = channel_of(messages, timeline_object(messages->timeline, span->object));
	if (!channel)
		return;
	if (kind == SYSCALL_WRITE || kind == SYSCALL_SPLICE || kind == SYSCALL_CLOSE) {
		begin_write(messages, ev, channel, kind == SYSCALL_CLOSE);
	} else if (kind == SYSCALL_READ && party->last_pipe_written && !party->polls) {
		pair_pipes(party->last_pipe_written, channel);
		party->last_pipe_written = NULL;
	}
}

static void on_poll(struct messages *messages, const struct thread *thread,
		    const struct syscall_span *span, enum syscall_kind kind)
{
	struct party *party = party_of(messages, thread);
	s32 timeout_ms = (s32)span->extra;

	if (sleeps_of(messages, party, thread) != party->sleeps || span->flags & SYSCALL_NO_ENTRY)
		party->idle_since = MAX(span->start, 1);
	party->polls = true;
	party->handed_back = NULL;
	party->timer_due = UINT64_MAX;
	if (!span->ret)
		party->timer_due = 0;
	else if (kind == SYSCALL_POLL_MS && timeout_ms >= 0)
		party->timer_due = span->start + timeout_ms * NSEC_PER_MSEC;
}

static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct messages *messages = context;
	enum syscall_kind kind = syscall_kind(messages->kinds, thread->host, span->id);
	struct party *party = slots_get(&messages->parties, thread->index);
	const struct object *object;
	struct channel *channel;

	if (party && party->writing)
		end_write(messages, party, span);
	if (kind == SYSCALL_OTHER || kind == SYSCALL_WRITE || kind == SYSCALL_CLOSE ||
	    kind > SYSCALL_POLL_MS || span->flags & SYSCALL_NO_EXIT)
		return;
	if (syscall_polls(kind)) {
		on_poll(messages, thread, span, kind);
		return;
	}
	party = party_of(messages, thread);
	object = kind == SYSCALL_SPLICE ?
			 catalog_object(messages->timeline->catalog, thread->host, span->extra) :
			 timeline_object(messages->timeline, span->object);
	channel = channel_of(messages, object);
	if (!channel) {
		if (object && object->kind == WL_OBJECT_OTHER && strstr(object->name, "timerfd"))
			party->timer_due = 0;
	} else if (kind == SYSCALL_CONNECT) {
		channel->role = ROLE_CLIENT;
		channel->works_for = party->request;
		channel->opened_for = party->request ? party->request->asked : 0;
	} else if (span->ret >= 0 && kind == SYSCALL_ACCEPT) {
		on_accept(messages, thread, span, channel);
	} else if (span->ret >= 0) {
		on_read(messages, thread, span, channel,
			kind == SYSCALL_RECEIVE && span->extra & MSG_PEEK);
	}
}

static void on_loss(void *context, const struct event *ev)
{
	struct messages *messages = context;

	if (ev->lost.cause != WL_LOSS_RECURSION)
		lanes_forget(messages->lanes);
}

struct messages *messages_create(struct timeline *timeline, struct syscall_kinds *kinds)
{
	struct messages *messages = g_new0(struct messages, 1);
	struct timeline_listener listener = { .syscall = on_syscall, .context = messages };

	messages->timeline = timeline;
	messages->kinds = kinds;
	messages->lanes = lanes_create();
	messages->callers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	timeline_listen(timeline, &listener);
	timeline_listen_to(timeline, WL_EV_SYS_ENTER, on_sys_enter, messages);
	messages_watch_packets(messages);
	timeline_listen_to(timeline, WL_EV_LOST, on_loss, messages);
	return messages;
}

void messages_destroy(struct messages *messages)
{
	for (int host = 0; host < MAX_HOSTS; host++)
		g_clear_pointer(&messages->last_packets[host], g_array_unref);
	slots_release(&messages->parties, g_free);
	slots_release(&messages->channels, g_free);
	g_hash_table_unref(messages->callers);
	lanes_destroy(messages->lanes);
	g_free(messages);
}

const struct reply *messages_slowest_reply(const struct messages *messages)
{
	return &messages->slowest;
}

struct series *messages_receipts(const struct messages *messages, u32 thread)
{
	const struct party *party = slots_get(&messages->parties, thread);

	return party ? party->receipts : NULL;
}

struct series *messages_dispatches(const struct messages *messages, u32 thread)
{
	const struct party *party = slots_get(&messages->parties, thread);

	return party ? party->dispatches : NULL;
}

struct series *messages_packet_wakeups(const struct messages *messages, u32 thread)
{
	const struct party *party = slots_get(&messages->parties, thread);

	return party ? party->packet_wakeups : NULL;
}
