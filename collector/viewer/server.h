/* SPDX-License-Identifier: GPL-2.0-only */
/* The viewer's HTTP server, on loopback and in threads of its own. */
#ifndef VIEWER_SERVER_H
#define VIEWER_SERVER_H

#include "viewer/model.h"

struct server;

/* Port 0 takes any that is free. */
int server_create(struct model *model, u16 port, struct server **out);
/* Waits for the requests in progress, so the model's load must have ended. */
void server_destroy(struct server *server);

/* The address of the page, with its secret token. */
const char *server_url(const struct server *server);

#endif
