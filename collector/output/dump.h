/* SPDX-License-Identifier: GPL-2.0-only */
/* Events on stdout, one a line, with names in place of ids. */
#ifndef OUTPUT_DUMP_H
#define OUTPUT_DUMP_H

#include "trace/catalog.h"

struct dump;

struct dump *dump_create(bool json);
void dump_destroy(struct dump *dump);

void dump_event(struct dump *dump, struct catalog *catalog, const struct event *ev);

#endif
