/* SPDX-License-Identifier: GPL-2.0-only */
/* The words for throttled, steal, page_fault, swap, reclaim and writeback. See reasons.h. */
#ifndef OUTPUT_REASONS_KERNEL_REASONS_H
#define OUTPUT_REASONS_KERNEL_REASONS_H

#include "output/reasons/reasons.h"

void kernel_evidence_append(GString *text, const struct evidence *evidence, u64 occurrences);
const char *kernel_evidence_advice(const struct evidence *evidence);
/* The members that only some reasons have, such as "quota_ns". */
void kernel_evidence_json(struct json *json, const struct evidence *evidence);

#endif
