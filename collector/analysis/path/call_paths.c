// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/path/call_paths.h"

#include "analysis/path/path_private.h"

struct call_spans {
	struct call_store *calls;
	const struct call_paths_query *query;
	span_fn visit;
	void *context;
};

static bool visit_call(void *context, const struct stored_call *call)
{
	const struct call_spans *spans = context;
	struct path_query query = {
		.thread = call->thread,
		.from = MAX(call->start, spans->query->from),
		.to = MIN(call->end, spans->query->to),
		.wakeups_only = spans->query->wakeups_only,
		.called_at = call->start,
		.is_cut = call->end > spans->query->to || call->flags & CALL_CUT_END,
	};

	if (!call->node->recursive && query.from <= query.to)
		spans->visit(spans->context, &query, false);
	return true;
}

static void each_call(const void *source, span_fn visit, void *context)
{
	struct call_spans spans = *(const struct call_spans *)source;

	spans.visit = visit;
	spans.context = context;
	call_store_each_named(spans.calls, &spans.query->calls, visit_call, &spans);
}

struct path_bands *paths_of_calls(struct paths *paths, const struct call_paths_query *query)
{
	return path_bands_create(paths, each_call, &(struct call_spans){ paths->calls, query });
}
