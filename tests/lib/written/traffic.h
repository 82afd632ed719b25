/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A seeded simulation of clients, an event loop that proxies for them, and a pool
 * of back ends. It knows who had each request at every microsecond.
 */
#ifndef TESTS_TRAFFIC_H
#define TESTS_TRAFFIC_H

#include "written/schedule.h"

#define TRAFFIC_US 50000
#define TRAFFIC_CLIENTS 4
/* Thread ids: the clients from 1, then the proxy, then a back end for each client. */
#define TRAFFIC_PROXY (TRAFFIC_CLIENTS + 1)
#define TRAFFIC_THREADS (TRAFFIC_PROXY + TRAFFIC_CLIENTS + 1)

struct traffic_message {
	u32 sender;
	u32 receiver;
	u32 sent;
};

struct traffic {
	struct schedule *schedule;
	u8 state[TRAFFIC_THREADS][TRAFFIC_US]; /* enum state; every wait for data is blocked */
	/* By client: the thread that its critical path is with. */
	u8 holder[TRAFFIC_PROXY][TRAFFIC_US];
	u32 last_reply[TRAFFIC_PROXY]; /* when the client read it */
	GArray *messages; /* struct traffic_message: those that a server has read */
	u32 timeouts; /* that clients went back from */
	u32 late_replies; /* that came between a time-out and the next sleep */
};

/* The seed also chooses the transport. The schedule is not yet loaded. */
struct traffic *traffic_simulate(u32 seed);

#endif
