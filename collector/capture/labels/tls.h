/* SPDX-License-Identifier: GPL-2.0-only */
/* Ties what goes through a TLS library's calls to the sockets that carry it. */
#ifndef CAPTURE_LABELS_TLS_H
#define CAPTURE_LABELS_TLS_H

#include "capture/labels/sockets.h"

struct tls;

struct tls *tls_create(struct sockets *sockets);
void tls_destroy(struct tls *tls);

/* The entry or return of a call: see WL_DATA_PLAINTEXT. */
void tls_take_call(struct tls *tls, u32 pid, struct transfer *call);
/* Returns whether the socket's bytes are a known session's, and so are not to be parsed. */
bool tls_take_transfer(struct tls *tls, const struct transfer *transfer);
/* Some calls may have been missed. */
void tls_interrupt(struct tls *tls);
void tls_close(struct tls *tls, u64 object);

/* Whether it starts with the header of a TLS record. */
bool starts_tls_record(const struct transfer *transfer);
/* How many sockets have carried TLS that was tied to no session. */
u64 tls_count_unlabelled(const struct tls *tls);

#endif
