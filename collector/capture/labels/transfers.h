/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the pieces that a back end copied together again, and learns how much of a write was taken. */
#ifndef CAPTURE_LABELS_TRANSFERS_H
#define CAPTURE_LABELS_TRANSFERS_H

#include <wakeline/socket_data.h>

#include "capture/capture.h"
#include "capture/labels/connection.h"

#define MAX_STRETCHES (WL_DATA_MAX_BUFFERS + 1)
#define MAX_PIECES (2 * MAX_STRETCHES + 1)

/* Bytes that were seen. */
struct stretch {
	u32 offset;
	u32 size;
};

enum transfer_kind {
	TRANSFER_MADE,
	/* The rest of a write that had blocked for so long that it was taken to be whole: */
	TRANSFER_WAS_LONGER,
	TRANSFER_WAS_SHORTER,
	/* No transfers, but they have their place among them. */
	TRANSFER_CLOSE,
	TRANSFER_LOSS,
};

struct transfer {
	enum transfer_kind kind;
	u64 object;
	u32 flags; /* WL_DATA_* */
	u32 tid;
	u16 cpu;
	u32 size; /* that was moved */
	u32 offered; /* as far as the pieces reach */
	u32 record_offset; /* of plaintext that was read: where its record was in the socket's read */

	u8 *bytes; /* of all stretches */
	u32 nr_bytes;
	u32 nr_stretches;
	struct stretch stretches[MAX_STRETCHES];
};

/* Returns how many pieces the bytes from one offset up to the other are. */
u32 transfer_pieces(const struct transfer *transfer, u64 from, u64 to,
		    struct piece pieces[MAX_PIECES]);

struct transfers;

/*
 * take() gets each transfer, in the order in which writes began and reads ended. What it emits goes
 * to that place in the trace. It may keep the bytes, if it sets the transfer's pointer to NULL.
 */
struct transfers *transfers_create(struct capture *capture,
				   void (*take)(void *context, struct transfer *transfer),
				   void *context);
/* No transfer may be waiting in the pipeline any more. */
void transfers_destroy(struct transfers *transfers);

/* These take a socket_data, a sys_exit, the sys_enter of a close(), and a lost event. */
void transfers_add_piece(struct transfers *transfers, const struct event *ev);
void transfers_end_syscall(struct transfers *transfers, const struct event *ev);
void transfers_close(struct transfers *transfers, const struct event *ev);
void transfers_lose(struct transfers *transfers, const struct event *ev);
/* Waits for no write any longer. */
void transfers_flush(struct transfers *transfers);

#endif
