/* SPDX-License-Identifier: GPL-2.0-only */
/* What a trace says about the machine that made it. */
#ifndef CAPTURE_RECORDING_PROPERTIES_H
#define CAPTURE_RECORDING_PROPERTIES_H

#include "capture/capture.h"

void properties_write(struct capture *capture);
void properties_write_groups(struct capture *capture, u32 groups);
/* Ties the trace's present time to the wall clock, which may be set at any moment. */
void properties_sync_clock(struct capture *capture);

#endif
