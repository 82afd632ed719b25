/* SPDX-License-Identifier: GPL-2.0-only */
/* The data that went through sockets, pipes and files, and through network interfaces. */
#ifndef ANALYSIS_IO_TRANSFER_STATS_H
#define ANALYSIS_IO_TRANSFER_STATS_H

#include "analysis/graph/graph.h"
#include "analysis/stats/histogram.h"
#include "analysis/thread_filter.h"
#include "analysis/timeline.h"
#include "analysis/stats/trend.h"

enum direction {
	INWARD,
	OUTWARD,
	NR_DIRECTIONS
};

/* One end of a connection, a pipe or a file. */
struct channel {
	const char *name;
	u16 host;
	enum wl_object_kind kind;
	const struct thread *thread; /* the last to use it; NULL if only its packets were seen */
	u64 bytes[NR_DIRECTIONS]; /* by syscalls; if none was seen, by packets */
	u64 unsized_messages; /* not among those bytes: the trace does not have their size */
	u64 calls;
	u64 wall_ns; /* in those calls */

	/* TCP only. */
	u64 packets[NR_DIRECTIONS];
	u64 retransmitted; /* segments, SYNs and FINs too */

	u64 unanswered; /* questions that were given up; peer_latency has how long each had waited */

	/*
	 * Sockets only: from a send to the arrival of the next data, which for a client is
	 * the response time; and the reverse, which for a server is its requests' length.
	 */
	struct histogram peer_latency;
	struct histogram own_latency;
};

/* All the sockets of one process. */
struct socket_user {
	const struct thread *thread; /* the first seen */
	u64 connections;
	u64 bytes[NR_DIRECTIONS];
	struct histogram peer_latency;
	struct histogram own_latency;
};

/* Counts every recorded packet, whatever the filter. */
struct interface {
	u16 host;
	u32 ifindex;
	u64 packets[NR_DIRECTIONS];
	u64 bytes[NR_DIRECTIONS]; /* of payload */
	struct trend throughput;
};

struct transfer_stats_private;

/* Once the timeline is loaded, each has the most bytes first. */
struct transfer_stats {
	GPtrArray *connections; /* struct channel */
	GPtrArray *files; /* struct channel: pipes too */
	GPtrArray *socket_users;
	GPtrArray *interfaces;
	struct transfer_stats_private *private;
};

/* Joins the pass of the graph's timeline. */
struct transfer_stats *transfer_stats_create(struct graph *graph, struct thread_filter filter);
void transfer_stats_destroy(struct transfer_stats *stats);

#endif
