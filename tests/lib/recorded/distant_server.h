/* SPDX-License-Identifier: GPL-2.0-only */
/* In the VM: the web workload at 10.77.0.2:80, behind a link that delays its packets. */
#ifndef TESTS_DISTANT_SERVER_H
#define TESTS_DISTANT_SERVER_H

#include "helpers.h"

/* delay is as tc takes it: "200ms". */
struct child *start_distant_server(const char *delay);
void remove_distant_link(void);

#endif
