// SPDX-License-Identifier: GPL-2.0-only
/*
 * A question got no reply if its sender waited for one until a time-out, and then asked again or
 * hung up. Much else looks like that, and is not:
 *
 *	resolver    send  poll .. time-out  send  poll  recv         no reply, once
 *	client      send  poll .. time-out  poll .. time-out  close  no reply
 *	slow peer   send  poll .. time-out  poll ..... recv          only late
 *	idle        recv  poll .. time-out  poll .. time-out  close  nothing was asked
 *	metrics     send  epoll . time-out  send  epoll . time-out   nothing is expected
 *
 * The last two lines of a heartbeat are the first of a resolver. So on a socket that has never
 * had a reply, tries are set aside until one comes promptly, or the sender gives up after a few.
 */
#include "analysis/network/network_private.h"

#define DNS_PORT 53

static bool is_dns(const struct socket *socket)
{
	return socket->object->kind == WL_OBJECT_UDP && socket->connection &&
	       socket->connection->flow.destination_port == DNS_PORT;
}

/* A log line before a sleep in an event loop, or a few heartbeats, make the same syscalls. */
static bool may_be_one_way(const struct socket *socket)
{
	return !socket->is_connect && !socket->gets_replies && !is_dns(socket) &&
	       !(socket->object->kind == WL_OBJECT_TCP && socket->expects_reply);
}

static void add_no_reply(struct network *network, struct socket *socket,
			 const struct question *question)
{
	if (socket->connection)
		add_delay(network, socket->connection,
			  (struct delay){ question->asked_at, question->timed_out_at,
					  .reason = REASON_NO_REPLY, .side = socket->side,
					  .occurrences = 1,
					  .may_be_one_way = may_be_one_way(socket) });
}

static void settle_tries(struct network *network, struct socket *socket, bool were_questions)
{
	for (guint i = 0; were_questions && socket->tries && i < socket->tries->len; i++)
		add_no_reply(network, socket, &g_array_index(socket->tries, struct question, i));
	g_clear_pointer(&socket->tries, g_array_unref);
}

/* TCP resends for itself, so to write again with no reply is to expect none. */
static void note_retry(struct network *network, struct socket *socket)
{
	if (socket->object->kind == WL_OBJECT_TCP ||
	    (socket->tries && socket->tries->len == MAX_TRIES)) {
		socket->is_one_way = true;
		settle_tries(network, socket, false);
	} else if (socket->gets_replies || is_dns(socket)) {
		add_no_reply(network, socket, &socket->question);
	} else if (!socket->is_one_way) {
		socket->tries = socket->tries ?: g_array_new(FALSE, FALSE, sizeof(struct question));
		g_array_append_val(socket->tries, socket->question);
	}
}

void note_question(struct network *network, struct socket *socket, const struct thread *thread,
		   const struct syscall_span *span)
{
	if (socket->question.time_outs && !socket->is_connect)
		note_retry(network, socket);
	if (!socket->question.asked_at || socket->question.time_outs || socket->is_connect) {
		socket->question = (struct question){ MAX(span->start, 1) };
		socket->awaited_replies = 0;
		socket->is_connect = false;
	}
	socket->awaited_replies += syscall_span_messages(span);
	socket->asker = thread;
	actor_of(network, thread)->last_asked = socket->object->index + 1;
}

void note_answer(struct network *network, struct socket *socket)
{
	bool is_prompt = !socket->question.time_outs;

	if (!socket->question.asked_at)
		return;
	socket->gets_replies |= is_prompt && !socket->is_one_way;
	if (unlikely(socket->tries))
		settle_tries(network, socket, is_prompt);
	/* A resolver asks for a name's IPv4 and IPv6 addresses at once, and waits for both. */
	if (socket->awaited_replies > 1 && is_dns(socket))
		socket->awaited_replies--;
	else
		socket->question = (struct question){};
}

bool awaits_answer(struct socket *socket)
{
	if (socket->is_connect && !(socket->connection && socket->connection->is_connecting))
		socket->question = (struct question){};
	return socket->question.asked_at;
}

void note_time_out(struct socket *socket, u64 time, bool is_stated)
{
	if (!awaits_answer(socket))
		return;
	socket->question.timed_out_at = time;
	socket->question.time_outs++;
	socket->expects_reply |= is_stated;
}

/* An epoll that times out once, and a connection that is then closed, belong together. */
static bool expected_reply(const struct socket *socket)
{
	if (socket->is_one_way)
		return false;
	return socket->is_connect || socket->expects_reply || socket->gets_replies ||
	       is_dns(socket) ||
	       (socket->object->kind == WL_OBJECT_TCP && socket->question.time_outs == 1);
}

void give_up(struct network *network, struct socket *socket)
{
	bool was_in_vain = awaits_answer(socket) && socket->question.time_outs &&
			   actor_of(network, socket->asker)->timed_out && expected_reply(socket);

	settle_tries(network, socket, was_in_vain);
	if (was_in_vain)
		add_no_reply(network, socket, &socket->question);
	socket->question = (struct question){};
}
