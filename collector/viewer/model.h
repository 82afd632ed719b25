/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the viewer keeps of a trace: enough to draw any span at once. Statistics are not kept,
 * but come from another pass over the span in question (pass.h).
 */
#ifndef VIEWER_MODEL_H
#define VIEWER_MODEL_H

#include "query/explanation.h"
#include "viewer/meters.h"

struct viewer_source {
	const char *title;
	struct query_scope scope;
	/* Optional: polled while reading, which ends if it returns true. */
	bool (*interrupted)(void);
};

struct model {
	struct viewer_source source;
	struct query *query;
	struct timeline *timeline; /* the query's */
	struct meters *meters;
	struct explanation *path; /* the last whose segments were asked for */
	GHashTable *totals; /* by series; made when first drawn */
	bool loaded;
	double progress;

	/* private */
	u32 nr_events;
	GMutex turns;
	GCond turn_changed;
	u64 next_ticket;
	u64 now_serving;
	GMutex pass_lock;
};

/* The trace is not yet read from, and must outlive the model. */
struct model *model_create(struct trace *trace, const struct viewer_source *source);
void model_destroy(struct model *model);

/* Other threads may use the model meanwhile, and see the part that has been read. */
int model_load(struct model *model);

/* Even reading the model changes caches, so every use needs this. First come, first served. */
void model_lock(struct model *model);
void model_unlock(struct model *model);

/* Until the trace has been read. The model is not locked. */
void model_wait(struct model *model);
/*
 * Passes share the symbol files with the load and each other, so they take turns,
 * after it. A pass never locks the model, but one may begin while it is locked.
 */
void model_begin_pass(struct model *model);
void model_end_pass(struct model *model);

/* Whether the thread gets rows. */
bool model_shows(const struct model *model, const struct thread *thread);

#endif
