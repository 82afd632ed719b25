/* SPDX-License-Identifier: GPL-2.0-only */
/* Times the requests that the chosen processes serve as their events pass. */
#ifndef CAPTURE_RECORDING_REQUEST_TIMER_H
#define CAPTURE_RECORDING_REQUEST_TIMER_H

#include "trace/event.h"

#define REQUEST_TIMER_TYPES                                                            \
	WL_EV_OBJECT, WL_EV_SYS_ENTER, WL_EV_SYS_EXIT, WL_EV_IO_URING_SUBMIT,          \
		WL_EV_IO_URING_COMPLETE, WL_EV_NETIF_RECEIVE_SKB, WL_EV_NET_DEV_QUEUE, \
		WL_EV_TRANSLATED_FROM, WL_EV_MESSAGE, WL_EV_LOST

/* A reply that has been silent for this long is taken to be over. */
#define REPLY_QUIET_NS (100 * NSEC_PER_MSEC)

struct request_timer_config {
	u64 threshold;
	const char *(*syscall_name)(u64 id);
	/* Once for each request that took longer than the threshold. */
	void (*slow)(void *context, u64 start, u64 end);
	void *context;
};

struct request_timer;

struct request_timer *request_timer_create(const struct request_timer_config *config);
void request_timer_destroy(struct request_timer *timer);

void request_timer_follow(struct request_timer *timer, const struct event *ev);
/* All events up to this time have been followed. UINT64_MAX at the end. */
void request_timer_advance(struct request_timer *timer, u64 now);
/* Events went unrecorded: a request that seems unanswered may not be. */
void request_timer_forget(struct request_timer *timer);

/* No request that is unanswered as of the latest advance, or that comes later, began before this. */
u64 request_timer_oldest(const struct request_timer *timer);
/* How many it has seen. */
u64 request_timer_count(const struct request_timer *timer);

#endif
