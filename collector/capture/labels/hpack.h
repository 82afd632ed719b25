/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes labels of the compressed header blocks that an HTTP/2 client sends. */
#ifndef CAPTURE_LABELS_HPACK_H
#define CAPTURE_LABELS_HPACK_H

#include "capture/labels/label.h"

struct hpack;

/* NULL without libnghttp2. The connection's earlier blocks need not have been seen. */
struct hpack *hpack_create(void);
void hpack_destroy(struct hpack *hpack);
/* Why hpack_create() has failed, or NULL if it never has. */
const char *hpack_failure(void);

/* Takes more of a block. After false, it is good only for hpack_end_block() and to be destroyed. */
bool hpack_add(struct hpack *hpack, const u8 *bytes, size_t size);
/* Gives as much of the label as is known. Returns false like hpack_add(). */
bool hpack_end_block(struct hpack *hpack, struct label *label);

size_t hpack_memory(const struct hpack *hpack);

#endif
