/* SPDX-License-Identifier: GPL-2.0-only */
/* Both sides' times, gathered in the lines that will be compared. */
#ifndef ANALYSIS_DIFF_LINES_H
#define ANALYSIS_DIFF_LINES_H

#include "analysis/diff/changes.h"

struct part {
	const struct spent *spent;
	enum side side;
	guint run;
	double weight; /* makes its sums a share of its side's mean */
	bool counts; /* its count is its line's */
};

struct line {
	struct meaning key;
	GArray *parts; /* struct part */
	double ns[NR_SIDES];
	double count[NR_SIDES];
	double stackless_ns[NR_SIDES];
	u32 nr_functions; /* if it was joined from their lines */
};

struct diff_lines {
	GPtrArray *const *runs;
	GArray *parts; /* all of them */
	GHashTable *lines; /* a set of struct line */
	GHashTable *helpers; /* functions whose time is put down to their callers */
	bool all_sampled; /* else no run's samples are used */
};

void diff_lines_init(struct diff_lines *all, GPtrArray *const runs[NR_SIDES]);
void diff_lines_release(struct diff_lines *all);

/* One line for all the running time in these, which are of one program. It is not yet in a set. */
struct line *lines_joined(const GPtrArray *lines);
void line_destroy(struct line *line);

/* The function that it was in, and the one that it is put down to. Either may be NULL. */
const char *innermost_of(const struct diff_lines *all, const struct meaning *meaning);
const char *function_of(const struct diff_lines *all, const struct meaning *meaning);

#endif
