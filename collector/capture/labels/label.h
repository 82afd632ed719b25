/* SPDX-License-Identifier: GPL-2.0-only */
/* The text that names a request. It is all that reaches a trace of what a socket carried. */
#ifndef CAPTURE_LABELS_LABEL_H
#define CAPTURE_LABELS_LABEL_H

#include "base/base.h"

#define MAX_LABEL 200
#define TRACEPARENT_LENGTH 55

/* Valid UTF-8 with no control characters, whatever was added. All zeroes is an empty one. */
struct label {
	u16 length;
	bool is_cut; /* it ends in "...", and takes no more */
	char text[MAX_LABEL + 1];
	char traceparent[TRACEPARENT_LENGTH + 1];
};

void label_clear(struct label *label);
void label_add_bytes(struct label *label, const void *bytes, size_t size);
void label_cut(struct label *label);
/* Does nothing unless the text is a valid one, as W3C Trace Context defines it. */
void label_set_traceparent(struct label *label, const char *text, size_t size);

static inline void label_add(struct label *label, const char *text)
{
	label_add_bytes(label, text, strlen(text));
}

static inline bool is_among(int c, const char *set)
{
	return c && strchr(set, c);
}

/* Adds an HTTP request's target without its query, and with ":id" for each id: see http_path.c. */
void label_add_path(struct label *label, const char *target, size_t size);
/* Adds a statement, which may have been cut anywhere, without its values: see sql.c. */
void label_add_sql(struct label *label, const char *text, size_t size, bool is_whole);
/* Whether that was SQL at all. In any other text, the words that were kept would be values. */
bool starts_with_command(const struct label *label);

#endif
