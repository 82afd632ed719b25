/* SPDX-License-Identifier: GPL-2.0-only */
/* The answers about requests that the HTML report carries. */
#ifndef VIEWER_HTML_REQUESTS_H
#define VIEWER_HTML_REQUESTS_H

#include "viewer/model.h"

/* Nothing, if the trace has none. */
int html_append_requests(GString *page, struct model *model);

#endif
