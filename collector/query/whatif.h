/* SPDX-License-Identifier: GPL-2.0-only */
/* What a change would gain the recorded command, or a thread. */
#ifndef QUERY_WHATIF_H
#define QUERY_WHATIF_H

#include "query/subject.h"

struct whatif {
	struct subject subject;
	struct scenario scenario; /* with its targets resolved */
	struct prediction *prediction; /* NULL unless it was asked for */
	GArray *candidates; /* struct candidate; empty if the scenario changes anything */
};

/* The query has NEED_PREDICTIONS, and must outlive the result. So must the scenario's speed-ups. */
int whatif_create(struct query *query, struct speedup *speedups, u32 nr_speedups, u32 cpus,
		  struct whatif **out);
/* Only the first few candidates, for a report. NULL if they would take long, or there are none. */
struct whatif *whatif_create_brief(struct query *query, const struct subject *subject);
void whatif_destroy(struct whatif *whatif);

#endif
