/* SPDX-License-Identifier: GPL-2.0-only */
/* What a trace holds, on stdout. It must have been read to its end. */
#ifndef OUTPUT_INFO_H
#define OUTPUT_INFO_H

#include "trace/trace.h"

/* file_bytes: of all inputs; 0 if that means nothing. */
void info_print(struct trace *trace, u64 file_bytes, u64 missed_switches);
void info_print_json(struct trace *trace, u64 file_bytes, u64 missed_switches);

void info_print_processes(const struct trace *trace);

#endif
