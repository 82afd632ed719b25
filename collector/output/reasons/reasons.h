/* SPDX-License-Identifier: GPL-2.0-only */
/* A reason in words: its evidence, and what one would change. */
#ifndef OUTPUT_REASONS_REASONS_H
#define OUTPUT_REASONS_REASONS_H

#include "analysis/reasons/reasons.h"
#include "output/format/json.h"

/* Appends, say, "2,000 page faults on index.bin". occurrences is 0 where none were counted. */
void evidence_append(GString *text, struct catalog *catalog, const struct evidence *evidence,
		     u64 occurrences);
/* What one would change, in a line; NULL if there is nothing to suggest. */
const char *evidence_advice(const struct evidence *evidence);
/* The member "evidence". */
void evidence_json(struct json *json, struct catalog *catalog, const struct evidence *evidence,
		   u64 occurrences);

#endif
