// SPDX-License-Identifier: GPL-2.0-only
/* The life of a channel: which queues it has, which end of a connection it is, and its close. */
#include "analysis/messages/messages_private.h"
#include "trace/request_clock.h"

/* Both ends of a Unix connection go by its listener's path; a socketpair() has none. */
static bool has_address(const struct object *object)
{
	return object->local_port || object->role || g_str_has_prefix(object->name, "unix ");
}

struct channel *channel_create(struct messages *messages, const struct object *object)
{
	struct channel *channel;

	if (object->kind == WL_OBJECT_OTHER && !strstr(object->name, "eventfd"))
		return NULL;
	channel = slots_set(&messages->channels, object->index, g_new0(struct channel, 1));
	channel->object = object;
	channel->taken_up_by = NO_READ;
	channel->unread_request = true;
	messages->has_objects[object->host] = true;
	return channel;
}

void channel_destroy(void *channel)
{
	open_request_destroy(((struct channel *)channel)->open);
	g_free(((struct channel *)channel)->streams);
	g_free(channel);
}

/* Every client of a UDP server uses one socket, so a request is named by its port too. */
struct channel *caller_of(struct messages *messages, const struct channel *socket, u16 port)
{
	void *key = INT_KEY((u64)socket->object->index << 16 | port);
	struct channel *caller = g_hash_table_lookup(messages->callers, key);

	if (!caller) {
		caller = g_new0(struct channel, 1);
		caller->object = socket->object;
		caller->port = port;
		caller->taken_up_by = NO_READ;
		g_hash_table_insert(messages->callers, key, caller);
	}
	return caller;
}

struct data_queue *queue_out(struct messages *messages, struct channel *channel)
{
	const struct object *object = channel->object;

	if (!channel->out && object->kind != WL_OBJECT_UDP)
		channel->out = object->kind == WL_OBJECT_TCP ?
				       data_queue_from_socket(messages->queues, object) :
				       data_queue_create(messages->queues);
	return channel->out;
}

struct data_queue *queue_in(struct messages *messages, struct channel *channel)
{
	const struct object *object = channel->object;
	struct channel *peer;

	if (likely(channel->in))
		return channel->in;
	if (is_one_way(object)) {
		channel->in = queue_out(messages, channel);
	} else if (object->kind == WL_OBJECT_TCP || object->kind == WL_OBJECT_UDP) {
		channel->in = data_queue_to_socket(messages->queues, object,
						   object->local_port ?: channel->port);
	} else if (object->peer) {
		peer = slots_get(&messages->channels, object->peer->index);
		channel->in = peer ? peer->out : NULL;
	}
	if (channel->in)
		*data_queue_reader(channel->in) = channel;
	return channel->in;
}

/*
 * For a connection that was open before the trace. Where that does not say which end it is, as an
 * older or imported one does not, go by the ports, and else by who speaks first.
 */
void guess_role(struct channel *channel, enum wl_socket_role by_first_move)
{
	const struct object *object = channel->object;
	bool local_fixed = object->local_port < FIRST_EPHEMERAL_PORT;
	bool remote_fixed = object->remote_port < FIRST_EPHEMERAL_PORT;

	/* What it read as a server, it had in fact asked for. */
	if (object->role == WL_ROLE_CLIENT && channel->open)
		channel->open->record.served.id = 0;
	channel->role = by_first_move;
	channel->role_is_guess = !object->role;
	if (object->role)
		channel->role = object->role;
	else if (object->local_port && object->remote_port && local_fixed != remote_fixed)
		channel->role = local_fixed ? WL_ROLE_SERVER : WL_ROLE_CLIENT;
	channel->is_service = channel->role == WL_ROLE_SERVER && has_address(object);
}

static void let_go(struct messages *messages, struct channel *channel)
{
	streams_close(messages, channel);
	close_request(messages, channel);
	if (channel->object->kind != WL_OBJECT_TCP)
		return;
	g_clear_pointer(&channel->in, data_queue_release);
	g_clear_pointer(&channel->out, data_queue_release);
}

/*
 * A close ends nothing at once: the reply may still be in the kernel, and a child may have the
 * socket too. So what it holds is let go only after many more closes, if it was not used since.
 */
void note_close(struct messages *messages, struct channel *channel, u64 time)
{
	struct channel **oldest = &messages->closed[messages->nr_closed % RECENTLY_CLOSED];

	if (channel->is_closed || is_one_way(channel->object))
		return;
	if (*oldest && (*oldest)->is_closed)
		let_go(messages, *oldest);
	*oldest = channel;
	messages->nr_closed++;
	channel->is_closed = true;
	channel->closed_at = time;
}
