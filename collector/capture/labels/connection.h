/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the requests and replies in the bytes of one connection. */
#ifndef CAPTURE_LABELS_CONNECTION_H
#define CAPTURE_LABELS_CONNECTION_H

#include <wakeline/messages.h>

#include "capture/labels/label.h"

/* A stretch of a transfer. Two that were seen never follow each other. */
struct piece {
	const u8 *bytes; /* NULL if they were not seen */
	u64 size; /* not 0 */
};

/* What one message event says. */
struct message {
	u32 flags;
	u64 stream;
	u32 offset; /* in the transfer, of a request that begins and is received */
	struct label label;
};

struct connection;

struct connection *connection_create(void);
void connection_destroy(struct connection *connection);

/* These two append a struct message to found for each thing that there is to tell. */
void connection_add(struct connection *connection, bool sent, const struct piece *pieces,
		    u32 nr_pieces, GArray *found);
/* Some transfers may have been missed. */
void connection_interrupt(struct connection *connection, GArray *found);

/* About how many bytes of memory it holds. */
size_t connection_memory(const struct connection *connection);

#endif
