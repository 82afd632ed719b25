/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes and functions that some binaries offer. */
#ifndef OUTPUT_OFFERS_H
#define OUTPUT_OFFERS_H

#include "symbols/image.h"

struct offers_query {
	const char *glob; /* for a function's name, a probe's, or PROVIDER:NAME */
	bool probes;
	bool functions;
};

/* Returns whether there was anything to print. */
bool offers_print(const GPtrArray *images, const struct offers_query *query);
void offers_print_json(const GPtrArray *images, const struct offers_query *query);

#endif
