/* SPDX-License-Identifier: GPL-2.0-only */
/* Shared by the catalog's two halves: threads, and everything else. */
#ifndef TRACE_CATALOG_PRIVATE_H
#define TRACE_CATALOG_PRIVATE_H

#include "trace/catalog.h"

#define RECENT_THREADS 1024

struct catalog_host {
	struct thread *recent[RECENT_THREADS]; /* spares most events a hash look-up */
	GHashTable *threads; /* by id; idle tasks by CPU, above every id */
	GHashTable *threads_by_key;
	GHashTable *processes;
	GHashTable *variables; /* by process, each a table by address */
	GHashTable *properties;
	u8 wakeup_flags; /* that its wake-ups by a packet with a sender lack in the file */
	GHashTable *defined[WL_MAX_TYPES]; /* by the type that defines them, then by id */
};

struct catalog_host *catalog_add_host(struct catalog *catalog, u16 index);

static inline struct catalog_host *catalog_host(struct catalog *catalog, u16 host)
{
	return likely(catalog->hosts[host]) ? catalog->hosts[host] :
					      catalog_add_host(catalog, host);
}

void catalog_define(struct catalog *catalog, const struct event *ev);

#endif
