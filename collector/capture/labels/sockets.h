/* SPDX-License-Identifier: GPL-2.0-only */
/* The connections that are being followed, within a bound on memory, and their message events. */
#ifndef CAPTURE_LABELS_SOCKETS_H
#define CAPTURE_LABELS_SOCKETS_H

#include "capture/labels/transfers.h"

struct sockets;

/* emit() gets events that lack only their time. */
struct sockets *sockets_create(size_t max_memory, void (*emit)(void *context, struct event *ev),
			       void *context);
void sockets_destroy(struct sockets *sockets);

/* The socket has carried the bytes of data from one offset up to the other, as a part of by. */
void sockets_add(struct sockets *sockets, u64 object, const struct transfer *by,
		 const struct transfer *data, u64 from, u64 to);
/* Some of the socket's transfers were missed, or were not what they seemed. */
void sockets_interrupt(struct sockets *sockets, u64 object, const struct transfer *by);
/* The same for all sockets. Each says so at its next transfer. */
void sockets_interrupt_all(struct sockets *sockets);
/* One of its descriptors was closed, so it is probably finished. */
void sockets_close(struct sockets *sockets, u64 object);

#endif
