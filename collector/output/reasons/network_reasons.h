/* SPDX-License-Identifier: GPL-2.0-only */
/* The words for the network's reasons, as reasons.h describes them. */
#ifndef OUTPUT_REASONS_NETWORK_REASONS_H
#define OUTPUT_REASONS_NETWORK_REASONS_H

#include "analysis/reasons/reasons.h"

void network_evidence_append(GString *text, struct catalog *catalog,
			     const struct evidence *evidence, u64 occurrences);
const char *network_advice(const struct evidence *evidence);

#endif
