// SPDX-License-Identifier: GPL-2.0-only
/*
 * A write's messages belong before its sys_enter, but only its sys_exit says which there were:
 *
 *	ring	socket_data, 9 MB offered | sys_enter | ... | sys_exit, 2 MB taken
 *	trace	message: a reply begins   | sys_enter | ... | sys_exit
 *
 * So a write keeps its place in the trace. Reads line up behind it, since another thread may read
 * the reply before the request's write has returned. A write that blocks for longer than the trace
 * can wait is taken to be whole, as nearly all such writes are, and is corrected if it was not.
 */
#include "capture/labels/transfers.h"

#include "capture/pipeline.h"

/* Any client can make a write block, and the transfers of all others then pile up behind it. */
#define MAX_WAITING_BYTES (32U << 20)
#define MAX_BYTES (WL_DATA_BUDGET + WL_DATA_MAX_BUFFERS * (WL_DATA_HEAD + WL_DATA_TAIL))

struct pending {
	struct transfer transfer;
	struct transfers *transfers;
	struct trace_place place;
	bool is_current; /* its thread's: more pieces, or its result, may come */
	bool is_placed; /* it is in the pipeline */
	bool was_taken;
};

struct transfers {
	struct capture *capture;
	GHashTable *current; /* by thread: struct pending */
	u64 lossy_until;
	size_t waiting_bytes; /* of the transfers that have yet to be taken */
	void (*take)(void *context, struct transfer *transfer);
	void *context;
};

u32 transfer_pieces(const struct transfer *transfer, u64 from, u64 to,
		    struct piece pieces[MAX_PIECES])
{
	const u8 *bytes = transfer->bytes;
	u32 count = 0;

	for (u32 i = 0; i < transfer->nr_stretches; bytes += transfer->stretches[i++].size) {
		const struct stretch *stretch = &transfer->stretches[i];
		u64 start = MAX(from, stretch->offset);
		u64 end = MIN(to, (u64)stretch->offset + stretch->size);

		if (start >= end)
			continue;
		if (from < start)
			pieces[count++] = (struct piece){ NULL, start - from };
		pieces[count++] = (struct piece){ bytes + (start - stretch->offset), end - start };
		from = end;
	}
	if (from < to)
		pieces[count++] = (struct piece){ NULL, to - from };
	return count;
}

static void drop_bytes(struct pending *pending)
{
	pending->transfers->waiting_bytes -= pending->transfer.nr_bytes;
	pending->transfer.nr_bytes = 0;
	g_clear_pointer(&pending->transfer.bytes, g_free);
}

static void free_if_done(struct pending *pending)
{
	if (pending->is_current || pending->is_placed)
		return;
	drop_bytes(pending);
	g_free(pending);
}

static void fill(struct capture *capture, struct trace_place *place)
{
	struct pending *pending = container_of(place, struct pending, place);
	struct transfers *transfers = pending->transfers;

	if (!place->is_ready)
		pending->transfer.size = pending->transfer.offered;
	transfers->take(transfers->context, &pending->transfer);
	drop_bytes(pending);
	pending->is_placed = false;
	pending->was_taken = true;
	free_if_done(pending);
}

static struct pending *pending_create(struct transfers *transfers, enum transfer_kind kind,
				      u64 object, const struct event *ev)
{
	struct pending *pending = g_malloc(sizeof(*pending));

	/* The stretches are many, and are set as they come. */
	memset(&pending->transfer, 0, offsetof(struct transfer, stretches));
	pending->transfer.kind = kind;
	pending->transfer.object = object;
	pending->transfer.tid = ev->tid;
	pending->transfer.cpu = ev->cpu;
	pending->transfers = transfers;
	pending->place = (struct trace_place){ .fill = fill };
	pending->is_current = pending->is_placed = pending->was_taken = false;
	return pending;
}

static void keep_place(struct pending *pending, bool is_ready)
{
	pending->is_placed = true;
	pending->place.is_ready = is_ready;
	capture_keep_place(pending->transfers->capture, &pending->place);
}

/* What is still to come of it never will. */
static void abandon(void *pointer)
{
	struct pending *pending = pointer;

	pending->is_current = false;
	if (!pending->is_placed) {
		free_if_done(pending);
		return;
	}
	pending->transfer.size = pending->transfer.offered;
	capture_place_is_ready(pending->transfers->capture, &pending->place);
}

struct transfers *transfers_create(struct capture *capture,
				   void (*take)(void *context, struct transfer *transfer),
				   void *context)
{
	struct transfers *transfers = g_new(struct transfers, 1);

	*transfers = (struct transfers){ capture, g_hash_table_new_full(NULL, NULL, NULL, abandon),
					 .take = take, .context = context };
	return transfers;
}

void transfers_destroy(struct transfers *transfers)
{
	g_hash_table_unref(transfers->current);
	g_free(transfers);
}

void transfers_flush(struct transfers *transfers)
{
	g_hash_table_remove_all(transfers->current);
}

static void add_bytes(struct pending *pending, const struct event *ev)
{
	struct transfer *transfer = &pending->transfer;
	u32 offset = ev->socket_data.offset, count = transfer->nr_stretches;
	struct stretch *last = &transfer->stretches[count ? count - 1 : 0];
	bool continues = count && last->offset + last->size == offset;
	u32 size = ev->size;

	if (ev->socket_data.flags & WL_DATA_UNREADABLE)
		size = MIN(size, ev->socket_data.flags >> WL_DATA_READABLE_SHIFT);
	if (!size || transfer->nr_bytes + size > MAX_BYTES ||
	    (!continues && count == MAX_STRETCHES))
		return;
	transfer->bytes = g_realloc(transfer->bytes, transfer->nr_bytes + size);
	memcpy(transfer->bytes + transfer->nr_bytes, ev->data, size);
	transfer->nr_bytes += size;
	pending->transfers->waiting_bytes += size;
	if (continues)
		last->size += size;
	else
		transfer->stretches[transfer->nr_stretches++] = (struct stretch){ offset, size };
}

static void end_current(struct transfers *transfers, struct pending *pending)
{
	if (pending->is_current)
		g_hash_table_steal(transfers->current, INT_KEY(pending->transfer.tid));
	pending->is_current = false;
}

void transfers_add_piece(struct transfers *transfers, const struct event *ev)
{
	const struct wl_socket_data *piece = &ev->socket_data;
	struct pending *pending;

	if (piece->offset > WL_DATA_ANY_SIZE || piece->size > WL_DATA_ANY_SIZE)
		return;
	if (piece->flags & WL_DATA_FIRST) {
		g_hash_table_remove(transfers->current, INT_KEY(ev->tid));
		if (transfers->waiting_bytes > MAX_WAITING_BYTES)
			pipeline_fill_places(transfers->capture->pipeline);
		/*
		 * Any transfer before this one may be among those that a ring dropped. That goes
		 * for the first after the span of a loss too: the span's last drop lies before it.
		 */
		if (transfers->lossy_until)
			keep_place(pending_create(transfers, TRANSFER_LOSS, 0, ev), true);
		if (ev->time > transfers->lossy_until)
			transfers->lossy_until = 0;
		pending = pending_create(transfers, TRANSFER_MADE, piece->object, ev);
		pending->transfer.flags = piece->flags;
	} else {
		pending = g_hash_table_lookup(transfers->current, INT_KEY(ev->tid));
		if (!pending || pending->was_taken || pending->transfer.object != piece->object ||
		    piece->offset < pending->transfer.offered)
			return;
	}
	add_bytes(pending, ev);
	pending->transfer.offered = piece->offset + ev->size;

	if (piece->size != WL_DATA_ANY_SIZE && pending->transfer.offered >= piece->size &&
	    !pending->is_placed) {
		pending->transfer.size = piece->size;
		end_current(transfers, pending);
		keep_place(pending, true);
	} else if (!pending->is_current) {
		pending->is_current = true;
		g_hash_table_insert(transfers->current, INT_KEY(ev->tid), pending);
		if (piece->size == WL_DATA_ANY_SIZE)
			keep_place(pending, false);
	}
}

void transfers_end_syscall(struct transfers *transfers, const struct event *ev)
{
	struct pending *pending =
		g_hash_table_size(transfers->current) ?
			g_hash_table_lookup(transfers->current, INT_KEY(ev->tid)) :
			NULL;
	s64 size = (s64)(ev->sys_exit.bytes ?: ev->sys_exit.ret);
	struct transfer *transfer;

	if (!pending)
		return;
	size = CLAMP(size, 0, WL_DATA_ANY_SIZE);
	transfer = &pending->transfer;
	end_current(transfers, pending);
	if (pending->is_placed) {
		transfer->size = size;
		capture_place_is_ready(transfers->capture, &pending->place);
	} else if (pending->was_taken && size != transfer->size) {
		transfer->kind = size > transfer->size ? TRANSFER_WAS_LONGER : TRANSFER_WAS_SHORTER;
		transfer->size = size - MIN(size, transfer->size);
		transfer->nr_stretches = 0;
		keep_place(pending, true);
	} else {
		free_if_done(pending);
	}
}

void transfers_close(struct transfers *transfers, const struct event *ev)
{
	keep_place(pending_create(transfers, TRANSFER_CLOSE, ev->sys_enter.object, ev), true);
}

void transfers_lose(struct transfers *transfers, const struct event *ev)
{
	/* A sys_exit may be among what was lost, and the next one would be taken for it. */
	transfers_flush(transfers);
	if (ev->lost.cause != WL_LOSS_PAUSED)
		transfers->lossy_until =
			MAX(transfers->lossy_until, ev->time + ev->lost.duration_ns);
	keep_place(pending_create(transfers, TRANSFER_LOSS, 0, ev), true);
}
