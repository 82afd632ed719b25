/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CAPTURE_SCOPE_LAUNCHES_KEEP_H
#define CAPTURE_SCOPE_LAUNCHES_KEEP_H

#include "capture/recording/output.h"
#include "capture/scope/launches.h"

/* Rewrites the finished trace without the runs that passed. */
int launches_keep_failed(const struct launches *launches, struct output *file,
			 struct writer_totals *totals);

#endif
