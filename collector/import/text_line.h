/* SPDX-License-Identifier: GPL-2.0-only */
/* One line of ftrace's, trace-cmd's or perf script's output, as a tracepoint. */
#ifndef IMPORT_TEXT_LINE_H
#define IMPORT_TEXT_LINE_H

#include "import/source.h"

enum text_dialect {
	DIALECT_FTRACE,
	DIALECT_PERF,
	NR_DIALECTS
};

enum line_kind {
	LINE_TRACEPOINT,
	LINE_SAMPLE, /* of a counter, or of the function tracer */
	LINE_LOSS, /* the tracepoint has the CPU and the field "lost", and perhaps a time */
	LINE_EMPTY, /* also comments and call chains */
	LINE_UNKNOWN,
};

#define MAX_TEXT_FIELDS 32

struct text_field {
	const char *name;
	const char *value;
};

struct text_line {
	struct tracepoint tp;
	/* Of a perf sample; counter is NULL otherwise. */
	const char *counter;
	const char *place; /* what follows on its line */
	u64 period; /* 0 if it is not shown */
	bool time_has_no_unit;
	bool hexadecimal; /* numbers are, with or without 0x */
	size_t nr_fields;
	struct text_field fields[MAX_TEXT_FIELDS];
	char name[96];
};

/* Cuts the text up in place: the line points into it. */
enum line_kind text_line_parse(struct text_line *line, enum text_dialect dialect, char *text);

/* Whether it may be a line of a call chain: those are indented, and have no time. */
bool text_line_is_frame(const char *text);

/* text_fields.c: what follows the event's name, which is in line->tp. */
void text_fields_parse(struct text_line *line, char *payload);
void text_fields_add(struct text_line *line, const char *name, const char *value);
extern const struct tracepoint_ops text_field_ops;

/* Compiles a pattern once. */
GRegex *text_pattern(GRegex **cached, const char *pattern);
/* Ends each group's text with a NUL, in place. Those that took no part are NULL. */
bool text_match(const GRegex *regex, char *text, char **groups, size_t count);

#endif
