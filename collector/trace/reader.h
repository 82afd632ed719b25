/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace file as a stream. Most callers want stream_open(), which reads any format. */
#ifndef TRACE_READER_H
#define TRACE_READER_H

#include "trace/stream.h"

/* Whether a file that starts with these bytes is one. */
bool reader_recognises(const u8 *head, size_t size);

/* Both take over the descriptor; the path is for messages. */
int reader_create(int fd, const char *path, struct stream **stream);

/* For a file that is still being written: next() gives -EAGAIN when it has caught up. */
int reader_create_following(int fd, const char *path, struct stream **stream);

#endif
