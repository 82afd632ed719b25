/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace file that is still being written, as a stream that waits for more. */
#ifndef TRACE_FOLLOW_H
#define TRACE_FOLLOW_H

#include "trace/stream.h"

/*
 * Goes on in the file that takes the path's place after a rotation, and ends
 * when nothing writes to the last one. idle() is called before each wait.
 */
int follow_create(const char *path, void (*idle)(void), struct stream **stream);

#endif
