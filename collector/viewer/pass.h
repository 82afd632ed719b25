/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads the selected span again, as a verb does for --time and -t, and so gets the verb's
 * numbers. The model stays free for drawing meanwhile.
 */
#ifndef VIEWER_PASS_H
#define VIEWER_PASS_H

#include "viewer/query.h"

struct pass {
	struct trace *trace;
	struct timeline *timeline; /* analyses join it before pass_read() */
	struct thread_filter filter;

	/* private */
	struct model *model;
	const struct query *query;
	const struct thread *only; /* of the model's catalog, not this pass's */
};

/* Takes the arguments "span" and "thread". After success, pass_end() must follow. */
int pass_begin(struct pass *pass, struct model *model, const struct query *query);
/* Fails with -ECANCELED once nobody waits for the answer. */
int pass_read(struct pass *pass);
void pass_end(struct pass *pass);

#endif
