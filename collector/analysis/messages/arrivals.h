/* SPDX-License-Identifier: GPL-2.0-only */
/* When the unread bytes of one direction of a TCP connection arrived, whoever sent them. */
#ifndef ANALYSIS_MESSAGES_ARRIVALS_H
#define ANALYSIS_MESSAGES_ARRIVALS_H

#include "trace/event.h"

struct arrival {
	u64 time; /* 0 if unknown */
	u32 seq;
	u32 end;
};

/* Starts as all zeroes. */
struct arrivals {
	struct arrival *unread; /* in the order in which they came */
	u16 count;
	u16 capacity;
	u32 next_read; /* the sequence number of the first unread byte, if is_placed */
	u32 received; /* the end of all that has arrived, if has_received */
	u32 syn_seq; /* if has_syn */
	u64 syn_time; /* of a SYN that opens the connection, as against one that answers; or 0 */
	bool has_syn;
	bool has_received;
	bool is_placed;
	bool is_exact; /* every byte since the SYN has been counted */
	bool was_read;
};

void arrivals_release(struct arrivals *arrivals);
/* Events were lost. */
void arrivals_forget(struct arrivals *arrivals);

/* Whether the segment is the first SYN of another connection. */
bool arrivals_is_new_syn(const struct arrivals *arrivals, const struct wl_net_dev_queue *segment);
void arrivals_add(struct arrivals *arrivals, const struct wl_net_dev_queue *segment, u64 time);
/* For a segment that the reader's own end sends. */
void arrivals_note_answer(struct arrivals *arrivals, const struct wl_net_dev_queue *segment);

/* When the first unread byte came, or 0. */
u64 arrivals_first(const struct arrivals *arrivals);
void arrivals_read(struct arrivals *arrivals, u64 bytes);
/* All that had come by then has been read. */
void arrivals_were_read(struct arrivals *arrivals, u64 time);

#endif
