/* SPDX-License-Identifier: GPL-2.0-only */
/* Events on stdout, one a line, with names in place of ids. */
#ifndef OUTPUT_DUMP_H
#define OUTPUT_DUMP_H

#include "trace/catalog.h"
#include "trace/schema.h"

struct dump;

struct dump *dump_create(bool json);
void dump_destroy(struct dump *dump);

void dump_event(struct dump *dump, struct catalog *catalog, const struct event *ev);

/* Appends " key=value" for each of its fields, fit for a terminal. */
void dump_details(GString *text, struct catalog *catalog, const struct event *ev);

/* Whether the type stands for another tracer's events, which carry their names. */
static inline bool names_itself(u8 type)
{
	return g_str_has_suffix(event_schemas[type].name, "_other");
}

/* Its type's name, or for an imported event that has no type here, its own. */
const char *dump_event_name(struct catalog *catalog, const struct event *ev);

#endif
