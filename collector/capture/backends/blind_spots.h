/* SPDX-License-Identifier: GPL-2.0-only */
/* The reasons that this kernel and back end cannot show. For 'doctor', and for the trace. */
#ifndef CAPTURE_BACKENDS_BLIND_SPOTS_H
#define CAPTURE_BACKENDS_BLIND_SPOTS_H

#include "capture/backends/backend.h"

/* A line "REASON: why" for each, while these groups are recorded. The caller frees the text. */
char *blind_spots(struct backend *backend, u32 groups);

#endif
