/* SPDX-License-Identifier: GPL-2.0-only */
/* What view and report --html share. */
#ifndef CLI_READING_VIEW_H
#define CLI_READING_VIEW_H

#include "cli/reading.h"
#include "viewer/model.h"

/* The inputs as the viewer takes them. The reading must outlive the result. */
struct viewer_source view_source(const struct reading *reading);

#endif
