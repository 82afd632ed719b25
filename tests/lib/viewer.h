/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs "wakeline view", and talks to it as a browser would. */
#ifndef TESTS_VIEWER_H
#define TESTS_VIEWER_H

#include "helpers.h"

struct viewer {
	struct child *child;
	char *url;
	int port;
	char *path; /* "/TOKEN/" */
};

/* args start with "view". It may still be reading the trace. */
struct viewer viewer_spawn(const char *const args[]);
#define VIEWER_SPAWN(...) viewer_spawn(ARGV("view", ##__VA_ARGS__))
/* It must end cleanly. */
void viewer_stop(struct viewer viewer);

/* A connection on which the text has been sent. */
int viewer_send(struct viewer viewer, const char *text);
/* The whole response, with its headers. */
char *viewer_request(struct viewer viewer, const char *method, const char *target,
		     const char *host);
/* The answer to "NAME?ARGUMENTS", once the trace has been read. */
json_t *viewer_ask(struct viewer viewer, const char *question);

#endif
