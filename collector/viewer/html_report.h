/* SPDX-License-Identifier: GPL-2.0-only */
/* The report as one page: the viewer's own panels, with the answers that they need inside. */
#ifndef VIEWER_HTML_REPORT_H
#define VIEWER_HTML_REPORT_H

#include "viewer/model.h"

/* Reads the trace, and appends the page. */
int html_report_create(struct trace *trace, const struct viewer_source *source, GString *page);

#endif
