/* SPDX-License-Identifier: GPL-2.0-only */
/* Requests as points, by when they started and how long they took: few enough to draw. */
#ifndef ANALYSIS_REQUESTS_REQUEST_PLOT_H
#define ANALYSIS_REQUESTS_REQUEST_PLOT_H

#include "analysis/requests/request_list.h"

struct request_point {
	u64 start;
	u64 ns;
	u32 id;
	u32 index; /* in the list's whole ones */
	u32 stands_for; /* itself, and the others in its cell */
};

/* struct request_point, the earliest first, and no more than this. The caller frees the array. */
GArray *request_plot(const struct request_list *list, u32 max_points);

#endif
