/* SPDX-License-Identifier: GPL-2.0-only */
/* The heap, as text and as JSON. */
#ifndef OUTPUT_HEAP_REPORT_H
#define OUTPUT_HEAP_REPORT_H

#include "analysis/heap/heap.h"
#include "output/format/json.h"

struct heap_report {
	struct heap *heap;
	GPtrArray *sites; /* numbered from 1 */
	u64 since; /* if not 0, the report is about the change from here to the end */
	u64 end;

	u64 only_stack; /* 0 for all */
	bool blocks;
	/* For text; 0 for no limit. */
	u64 max_stacks;
	u64 max_frames;
};

/* The sites that hold or held something, in the order to show them. The caller frees it. */
GPtrArray *heap_report_sites(const struct heap *heap, u64 since);

void heap_report_print(const struct heap_report *report);
/* Members of the open object. limit is the most stacks; 0 for all. */
void heap_report_json(struct json *json, const struct heap_report *report, u64 limit);

/* "growing", "steady" or "incomplete". */
const char *heap_trend_name(enum heap_trend trend);

#endif
