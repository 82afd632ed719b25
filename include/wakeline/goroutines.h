/* SPDX-License-Identifier: GPL-2.0-only */
/* The values in the events of events/goroutines.def. They are stored in files: only append. */
#ifndef WAKELINE_GOROUTINES_H
#define WAKELINE_GOROUTINES_H

/* Who made a goroutine ready. Unless it is GOROUTINE, the record's thread is a bystander. */
enum wl_go_cause {
	WL_GO_BY_GOROUTINE, /* the one that the thread is running */
	WL_GO_BY_TIMER,
	WL_GO_BY_RUNTIME,
};

/* Why a goroutine left its thread. After the first two, it is parked and this is on what. */
enum wl_go_why {
	WL_GO_YIELD, /* or it was preempted, or came back from a syscall and found no free slot */
	WL_GO_EXIT,
	WL_GO_OTHER,
	WL_GO_NETWORK, /* any descriptor that the netpoller watches */
	WL_GO_SLEEP,
	WL_GO_CHANNEL,
	WL_GO_SELECT,
	WL_GO_SEMAPHORE, /* a WaitGroup, mostly */
	WL_GO_CONDITION,
	WL_GO_MUTEX, /* or RWMutex */
	WL_NR_GO_STOPS
};

#endif
