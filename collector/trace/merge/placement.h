/* SPDX-License-Identifier: GPL-2.0-only */
/* Which machine each trace comes from, and how its clock relates to the first one's. */
#ifndef TRACE_MERGE_PLACEMENT_H
#define TRACE_MERGE_PLACEMENT_H

#include "trace/merge/clock_fit.h"

struct placement {
	const char *path;
	u16 host;
	s64 to_host_clock; /* added to its times, gives those of its host's first trace */
	u64 first_time; /* its own */

	/* What it says of itself; the texts are interned, or NULL. */
	const char *boot_id;
	const char *hostname;
	const char *clock;
	bool has_realtime;
	s64 to_realtime;
};

struct placements {
	struct placement *traces;
	size_t nr_traces;
	struct clock_fit *hosts; /* the first changes nothing */
	u32 nr_hosts;
	GPtrArray *notes; /* for the user: what was fitted and what was assumed */
};

/* Call placements_release() even if it fails. */
int placements_find(struct placements *placements, const char *const *paths, size_t count);
void placements_release(struct placements *placements);

/* A trace's own time on the clock of host 0. */
static inline s64 placed_time(const struct placements *placements, const struct placement *trace,
			      u64 time)
{
	return clock_map_apply(&placements->hosts[trace->host].map, time + trace->to_host_clock);
}

#endif
