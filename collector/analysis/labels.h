/* SPDX-License-Identifier: GPL-2.0-only */
/* How threads and hosts are named to the user. */
#ifndef ANALYSIS_LABELS_H
#define ANALYSIS_LABELS_H

#include "trace/catalog.h"

/* "nginx/12", with "@hostname" if the trace has several hosts. The caller frees it. */
char *thread_label(struct catalog *catalog, const struct thread *thread);
/* The host's name, or "hostN". */
const char *host_label(struct catalog *catalog, u16 host);

#endif
