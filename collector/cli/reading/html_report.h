/* SPDX-License-Identifier: GPL-2.0-only */
/* report --html */
#ifndef CLI_READING_HTML_REPORT_H
#define CLI_READING_HTML_REPORT_H

#include "cli/reading.h"

/* Reads reading->trace, which must not have been read from. "-" is stdout. */
int html_report_write(const struct reading *reading, const char *path);

#endif
