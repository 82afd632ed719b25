/* SPDX-License-Identifier: GPL-2.0-only */
/* Times, sizes and counts as people type and read them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "base/base.h"

/* "250ms", "1.5s", "2min"; a bare number is seconds. */
int parse_duration(const char *text, u64 *ns);
/* "8M", "512KiB"; a bare number is bytes. */
int parse_size(const char *text, u64 *bytes);
/* "50000", "50k". */
int parse_count(const char *text, u64 *count);

struct short_text {
	char text[32];
};

struct short_text format_duration(u64 ns);
struct short_text format_size(u64 bytes);
struct short_text format_count(u64 count);
struct short_text format_missed_switches(u64 count);

/* For use as arguments: the text lives until the end of the statement. */
#define DURATION(ns) (format_duration(ns).text) /* 185.6 ms */
#define SIZE(bytes) (format_size(bytes).text) /* 1.2 MiB */
#define COUNT(count) (format_count(count).text) /* 48,211 */
/* To follow the number of lost events: ", 3 switches missed", or nothing. */
#define MISSED_SWITCHES(count) (format_missed_switches(count).text)

#endif
