/* SPDX-License-Identifier: GPL-2.0-only */
/* One [BINARY:]GLOB, as -F takes it. */
#ifndef CAPTURE_PROBES_PATTERN_H
#define CAPTURE_PROBES_PATTERN_H

#include "symbols/image.h"

struct pattern {
	char *text;
	char *binary; /* NULL for the chosen programs; absolute if it was given as a path */
	const char *glob;
	GPtrArray *images; /* those that it has been applied to */
	char *obstacle; /* the first reason why a file or a function could not be probed */
	bool matched;
	bool found_its_target; /* it has matched in a program that the user pointed at */
	bool probed; /* some match could be probed */
};

int pattern_create(const char *text, struct pattern **result);
void pattern_destroy(struct pattern *pattern);

/* By path, or by base name: libc stands for libc.so.6 too. */
bool pattern_names_file(const struct pattern *pattern, const char *path);
bool pattern_matches(const struct pattern *pattern, struct names *names, struct name *name);
bool pattern_matches_in(const struct pattern *pattern, struct image *image);

/* Why it matches nothing in its images, and what might. Sets *has_near. The caller frees it. */
char *pattern_explain(const struct pattern *pattern, bool *has_near);

#endif
