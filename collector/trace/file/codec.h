/* SPDX-License-Identifier: GPL-2.0-only */
/* Between a batch of events and a chunk's compressed columns. */
#ifndef TRACE_FILE_CODEC_H
#define TRACE_FILE_CODEC_H

#include "trace/file/batch.h"

struct encoder;

struct encoder *encoder_create(void);
void encoder_destroy(struct encoder *encoder);

/*
 * Returns the payload, valid until the next call, and fills in the header but
 * for what depends on its place in a file. The batch must not be empty.
 */
const u8 *encode_batch(struct encoder *encoder, const struct batch *batch, enum chunk_kind kind,
		       struct chunk_header *header);

struct event_choice {
	struct event_types wanted;
	struct event_types bare; /* their columns are passed over, and read as zero */
};

struct decoder;

struct decoder *decoder_create(void);
void decoder_destroy(struct decoder *decoder);

/* Replaces the batch's events with the chunk's wanted ones. False if it is malformed. */
bool decode_batch(struct decoder *decoder, const struct chunk_header *header, const u8 *payload,
		  const struct event_choice *choice, struct batch *batch);

#endif
