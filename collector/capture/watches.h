/* SPDX-License-Identifier: GPL-2.0-only */
/* The descriptors that the collector sleeps on, each with a handler. See capture_watch(). */
#ifndef CAPTURE_WATCHES_H
#define CAPTURE_WATCHES_H

#include "capture/capture.h"

/* Sleeps until one is readable, or for this long, and runs the handlers. */
void watches_serve(struct capture *capture, u64 timeout);
GArray *watches_create(void);

#endif
