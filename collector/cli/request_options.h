/* SPDX-License-Identifier: GPL-2.0-only */
/* --request and --requests, which several verbs take. */
#ifndef CLI_REQUEST_OPTIONS_H
#define CLI_REQUEST_OPTIONS_H

#include "query/subject.h"

/* Each sets a struct request_question. */
int option_request(void *member, const char *value);
int option_requests(void *member, const char *value);

#endif
