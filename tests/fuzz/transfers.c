// SPDX-License-Identifier: GPL-2.0-only
/*
 * The pieces of transfers, and the ends of their syscalls, in any order: a ring may drop any of
 * them. An input is a row of struct step. Each byte of a piece tells its own offset, so that one
 * which is put in the wrong place, or was never read from the program, is noticed.
 */
#include <stdlib.h>

#include "capture/labels/transfers.h"
#include "capture/pipeline.h"

#define NR_THREADS 3
#define BYTE_AT(offset) ((offset) % 251)
#define NOT_READ 0xff

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

struct step {
	u8 action, thread, flags, readable;
	u16 skipped, length, size;
};

static void check_transfer(void *context, struct transfer *transfer)
{
	struct piece pieces[MAX_PIECES];
	u32 count = transfer_pieces(transfer, 0, transfer->size, pieces);
	u64 at = 0;

	for (u32 i = 0; i < count; at += pieces[i++].size) {
		const u8 *bytes = pieces[i].bytes;
		u64 last = pieces[i].size - 1;

		if (!pieces[i].size || (i && !bytes == !pieces[i - 1].bytes))
			abort();
		if (bytes && (bytes[0] != BYTE_AT(at) || bytes[last] != BYTE_AT(at + last)))
			abort();
	}
	if (at != transfer->size)
		abort();
}

/* *offset is where the thread's last piece ended. */
static void add_piece(struct transfers *transfers, const struct step *step, struct event *ev,
		      u32 *offset)
{
	u32 flags = step->flags & (WL_DATA_SENT | WL_DATA_FIRST | WL_DATA_UNREADABLE);
	u32 length = step->length % (WL_DATA_BUDGET + 1) >> (step->flags >> 4);
	u32 start = flags & WL_DATA_FIRST ? 0 : MAX((int)*offset + (int16_t)step->skipped, 0);
	g_autofree u8 *bytes = g_malloc(length);

	for (u32 i = 0; i < length; i++)
		bytes[i] = flags & WL_DATA_UNREADABLE && i >= step->readable ? NOT_READ :
									       BYTE_AT(start + i);
	ev->size = length;
	ev->data = bytes;
	ev->socket_data =
		(struct wl_socket_data){ 1, flags | step->readable << WL_DATA_READABLE_SHIFT, start,
					 flags & WL_DATA_SENT ? WL_DATA_ANY_SIZE : step->size };
	*offset = start + length;
	transfers_add_piece(transfers, ev);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	struct capture capture = { .pipeline = pipeline_create(&capture) };
	struct transfers *transfers = transfers_create(&capture, check_transfer, NULL);
	u32 offsets[NR_THREADS] = {};
	struct step step;

	for (size_t at = 0; at + sizeof(step) <= size; at += sizeof(step)) {
		struct event ev = { .time = at + 1 };

		memcpy(&step, bytes + at, sizeof(step));
		ev.tid = step.thread % NR_THREADS;
		switch (step.action % 8) {
		case 0:
			ev.sys_exit.ret = (int16_t)step.size;
			transfers_end_syscall(transfers, &ev);
			break;
		case 1:
			transfers_close(transfers, &ev);
			break;
		case 2:
			ev.lost.duration_ns = step.readable;
			transfers_lose(transfers, &ev);
			break;
		case 3:
			pipeline_fill_places(capture.pipeline);
			break;
		default:
			add_piece(transfers, &step, &ev, &offsets[ev.tid]);
		}
	}
	transfers_flush(transfers);
	transfers_destroy(transfers);
	pipeline_destroy(capture.pipeline);
	return 0;
}
