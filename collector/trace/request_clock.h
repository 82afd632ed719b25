/* SPDX-License-Identifier: GPL-2.0-only */
/* What the recorder's trigger and the analysis must agree on, to give a request the same length. */
#ifndef TRACE_REQUEST_CLOCK_H
#define TRACE_REQUEST_CLOCK_H

#include "base/base.h"

/* A client that sends this soon after its connection was accepted had been waiting to. */
#define PROMPT_SEND_NS NSEC_PER_MSEC
/* What a protocol says for itself, such as TLS's farewell, is no longer than this. */
#define MAX_CHATTER_BYTES 80
#define MIN_IDLE_NS (900 * NSEC_PER_MSEC) /* keep-alive time-outs start at a second */
#define FIRST_EPHEMERAL_PORT 32768

#endif
