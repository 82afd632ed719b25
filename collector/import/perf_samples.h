/* SPDX-License-Identifier: GPL-2.0-only */
/* The samples in perf script's text. One is whole only when a line follows that is not its frame. */
#ifndef IMPORT_PERF_SAMPLES_H
#define IMPORT_PERF_SAMPLES_H

#include "import/text_line.h"

struct perf_samples;

struct perf_samples *perf_samples_create(void);
void perf_samples_destroy(struct perf_samples *samples);

/* For a LINE_SAMPLE. False if its counter is no measure of time, or not that of the first. */
bool perf_samples_begin(struct perf_samples *samples, const struct text_line *line);
bool perf_samples_are_open(const struct perf_samples *samples);
/* To the open one; false if the text is no frame. */
bool perf_samples_add_frame(struct perf_samples *samples, const char *text);
/* Closes the open sample; NULL if there is none. Valid until the next one begins. */
const struct tracepoint *perf_samples_take(struct perf_samples *samples);

/* Whether their times had to be worked out from a count of cycles. */
bool perf_samples_are_estimated(const struct perf_samples *samples);

#endif
