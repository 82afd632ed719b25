/* SPDX-License-Identifier: GPL-2.0-only */
/* Stock servers in the scratch directory. Each is listening when its function returns. */
#ifndef TESTS_SERVERS_H
#define TESTS_SERVERS_H

#include "helpers.h"

#define PSQL(port) "psql", "-XAtq", "-h", "127.0.0.1", "-p", port, "-U", "postgres"

/* One process. servers is the rest of its http block. */
struct child *start_nginx(const char *servers);
struct child *start_postgres(const char *port);

#endif
