/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs before a change against runs after it. Each is read and let go of in its turn:
 *
 *	comparison = comparison_create(&question);
 *	query = comparison_query(comparison, trace, &scope);    for each run
 *	err = query_load(query) ?: comparison_add(comparison, BEFORE, query);
 *	comparison_finish(comparison);
 */
#ifndef QUERY_COMPARISON_H
#define QUERY_COMPARISON_H

#include "analysis/diff/changes.h"
#include "analysis/diff/outcomes.h"
#include "analysis/profile/flame.h"
#include "query/subject.h"

/* With neither a function nor requests, it is of what subject_of_thread() chooses. */
struct comparison_question {
	const char *function;
	struct request_question requests; /* only of many */
	bool wants_flame;
};

struct comparison_side {
	const char *name; /* for the caller to set */
	const char *command; /* of its first run; NULL for calls and requests */
	GPtrArray *runs; /* struct run_times */
	u64 nr_paths;
	u64 nr_failed; /* runs */
	bool is_cut_short; /* a command's trace is incomplete, so it may have taken longer */

	/* private: those of its first run that passed, and of its first that failed */
	struct outcomes *outcomes[2];
};

struct comparison {
	struct comparison_question question;
	struct comparison_side sides[NR_SIDES];
	/* The rest is set by comparison_finish(). */
	struct change total;
	GArray *changes;
	struct flame *flame; /* NULL unless it is wanted */
	/* If one side has a run that failed and the other one that passed; else NULL. */
	GArray *partings[NR_SIDES];
	enum side failing;

	/* private */
	struct outcomes *next_outcomes;
	struct flame *side_flames[NR_SIDES];
};

struct comparison *comparison_create(const struct comparison_question *question);
void comparison_destroy(struct comparison *comparison);

struct query *comparison_query(struct comparison *comparison, struct trace *trace,
			       const struct query_scope *scope);
int comparison_add(struct comparison *comparison, enum side side, struct query *query);
/* Each side must have a run. */
void comparison_finish(struct comparison *comparison);

/* By more than this, and where that can be told, by more than noise. */
bool comparison_is_slower(const struct comparison *comparison, double percent);

#endif
