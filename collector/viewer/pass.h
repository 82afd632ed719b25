/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads the selected span again, as a verb does for --time and -t, and so gets the verb's
 * numbers. The model stays free for drawing meanwhile.
 */
#ifndef VIEWER_PASS_H
#define VIEWER_PASS_H

#include "viewer/params.h"

struct pass {
	struct trace *trace;
	struct query *query; /* listeners may join its timeline before pass_read() */

	/* private */
	struct model *model;
	const struct params *params;
	const struct thread *only; /* of the model's catalog, not this pass's */
	GPtrArray *model_threads; /* a copy, as the model cannot be locked during the pass */
};

struct pass_options {
	struct query_needs needs;
	bool reads_on; /* past the span's end, to the trace's */
};

/* Takes the arguments "span" and "thread", and NEED_* parts. If it succeeds, pass_end() follows. */
int pass_begin(struct pass *pass, struct model *model, const struct params *params, u32 parts);
int pass_begin_with(struct pass *pass, struct model *model, const struct params *params,
		    const struct pass_options *options);
/* Fails with -ECANCELED once nobody waits for the answer. */
int pass_read(struct pass *pass);
void pass_end(struct pass *pass);

/* The index by which the page knows a thread of this pass; -1 if it does not. */
int pass_thread_index(const struct pass *pass, const struct thread *thread);

#endif
