// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which goroutine handles a stream of HTTP/2? Go's servers read and write a connection in
 * goroutines that all of its streams share, and start one more for each stream:
 *
 *	reader      read(1) ready            read(3) ready
 *	dispatcher               == go A ...              == go B ......... == write(3) ... write(1)
 *	A                              ================ sleep ===================== send
 *	B                                                      ======= send
 *
 * The history of the one that writes is that of every stream. So the next goroutine to be
 * started after a read, by the reader or by the one that it has just met on a channel, takes the
 * request up as if it had read it, and the reply is its doing. gRPC's reader starts it itself.
 */
#include "analysis/messages/messages_private.h"

struct awaiting {
	struct channel *request;
	u32 id;
};

void await_handler(struct thread_io *reader, struct channel *request)
{
	struct awaiting added = { request, request_id(request) };

	if (!reader->awaiting)
		reader->awaiting = g_array_new(FALSE, FALSE, sizeof(added));
	/* It does not read on until those of its last read have been passed on. */
	if (!reader->messages_in_read)
		g_array_set_size(reader->awaiting, 0);
	g_array_append_val(reader->awaiting, added);
	request->open->is_relayed = true;
}

static const struct awaiting *first_awaiting(const struct thread_io *reader)
{
	return reader && reader->awaiting && reader->awaiting->len ?
		       (void *)reader->awaiting->data :
		       NULL;
}

void note_meeting(struct thread_io *reader, struct thread_io *other)
{
	if (!first_awaiting(reader))
		return;
	other->dispatches_for = reader;
	other->dispatched_id = first_awaiting(reader)->id;
}

/* The reader's, if the parent is to pass one of its requests on; else NULL. */
static struct thread_io *reader_behind(struct thread_io *parent)
{
	struct thread_io *reader = g_steal_pointer(&parent->dispatches_for);

	if (first_awaiting(parent))
		return parent;
	return first_awaiting(reader) && first_awaiting(reader)->id == parent->dispatched_id ?
		       reader :
		       NULL;
}

void note_go_statement(struct messages *messages, struct thread_io *parent,
		       const struct thread *child, u64 time)
{
	struct thread_io *reader = reader_behind(parent), *handler;
	struct awaiting first;
	struct read_ref read;

	if (!reader)
		return;
	first = *first_awaiting(reader);
	g_array_remove_index(reader->awaiting, 0);
	handler = io_of(messages, child);
	read = first.request->taken_up_by;
	if (request_id(first.request) != first.id || !is_unanswered(first.request) ||
	    !series_get(messages_reads(messages, read.thread), read.index, &handler->last_read))
		return;
	/* Just after its birth, so that a walk that has gone on to its parent is past this. */
	handler->last_read.time = handler->last_read_start = time + 1;
	handler->last_read.flags &= ~READ_BLOCKED;
	keep_read(messages, handler, &handler->last_read);
	take_up(messages, handler, first.request, READ_KIND_REQUEST);
	first.request->open->handler = first.request->taken_up_by;
}

void credit_handler(const struct thread_io *writer, const struct channel *request,
		    struct served_request *served)
{
	struct read_ref handler = request->open->handler;
	bool is_writers = handler.thread == writer->thread->index;

	/* The writer may have got the number of a handler that has ended. */
	if (handler.thread == NO_INDEX || (is_writers && writer->request != request)) {
		if (request->open->reader != writer->thread->index)
			served->relay = RELAY_OF_UNKNOWN;
		return;
	}
	served->taken_up_by = handler;
	served->relay = is_writers ? RELAY_NONE : RELAY_OF_HANDLER;
}
