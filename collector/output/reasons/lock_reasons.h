/* SPDX-License-Identifier: GPL-2.0-only */
/* The words for file_lock and kernel_lock, as reasons.h describes them. */
#ifndef OUTPUT_REASONS_LOCK_REASONS_H
#define OUTPUT_REASONS_LOCK_REASONS_H

#include "analysis/reasons/reasons.h"

void lock_evidence_append(GString *text, struct catalog *catalog, const struct evidence *evidence,
			  u64 occurrences);
const char *lock_advice(const struct evidence *evidence);

#endif
