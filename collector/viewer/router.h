/* SPDX-License-Identifier: GPL-2.0-only */
/* From a request to its response, with no socket in sight. */
#ifndef VIEWER_ROUTER_H
#define VIEWER_ROUTER_H

#include "viewer/params.h"

struct http_request {
	const char *method;
	const char *target; /* "/TOKEN/api/lanes?span=0,9", as it came */
	const char *host; /* the header; NULL if there was none */
	struct params params; /* with no arguments yet */
};

struct response {
	unsigned int status;
	const char *content_type;
	char *body; /* text, which the caller frees */
};

/* May be called from several threads at once. */
struct response route(struct model *model, const char *token, struct http_request *request);

#endif
