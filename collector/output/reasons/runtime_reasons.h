/* SPDX-License-Identifier: GPL-2.0-only */
/* The words for the reasons gc and gil; see output/reasons/reasons.h. */
#ifndef OUTPUT_REASONS_RUNTIME_REASONS_H
#define OUTPUT_REASONS_RUNTIME_REASONS_H

#include "analysis/reasons/reasons.h"

void runtime_evidence_append(GString *text, struct catalog *catalog,
			     const struct evidence *evidence, u64 occurrences);
const char *runtime_evidence_advice(const struct evidence *evidence);

#endif
