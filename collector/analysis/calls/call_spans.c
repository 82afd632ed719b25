// SPDX-License-Identifier: GPL-2.0-only
/*
 * Spans as calls. One that ends where it began gets its thread's times. One that
 * moves has a wall time only, since nothing says which threads worked on it.
 *
 *   thread 1   begin 7 ---- end 7    begin 8
 *   thread 2                                  ---- end 8
 *              CPU, runnable, ...    all unknown
 */
#include "analysis/calls/call_frames.h"

struct span {
	struct span_key key;
	struct span_key outer; /* the span that was open on its thread when it began */
	const struct call_node *node; /* provided that the outer one outlasts it */
	const struct thread *thread;
	u64 start;
	u32 flags;
	bool is_orphan; /* its thread is a stand-in for one that has died */
	struct call_times clocks;
	struct call_times inner;
};

static guint span_hash(const void *key)
{
	const struct span_key *span = key;

	return (guint)((span->id * UINT64_C(0x9e3779b97f4a7c15)) >> 32) + span->probe->index;
}

static gboolean span_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct span_key));
}

GHashTable *spans_create(void)
{
	return g_hash_table_new_full(span_hash, span_equal, g_free, NULL);
}

static struct span *find_span(struct process_calls *process, const struct span_key *key,
			      const struct thread *thread)
{
	struct span *span = key->probe ? g_hash_table_lookup(process->spans, key) : NULL;

	return span && span->thread == thread ? span : NULL;
}

static void finish_span(struct calls *calls, struct process_calls *process, struct span *span,
			const struct thread *thread, u64 time)
{
	struct span *outer = find_span(process, &span->outer, thread);
	struct call_times now;
	struct call call = {
		.node = span->node,
		.thread = span->thread,
		.end_thread = thread,
		.start = span->start,
		.end = time,
		.flags = span->flags,
		.parts = ALL_CALL_PARTS,
	};

	if (thread == span->thread && !span->is_orphan) {
		thread_clocks(calls, thread, time, &now);
		charge_difference(&call.total, &now, &span->clocks, time - span->start);
		/* Inner spans may overlap each other, and so add up to more than this one. */
		for (int part = 0; part < NR_CALL_PARTS; part++)
			call.self.ns[part] = call.total.ns[part] -
					     MIN(call.total.ns[part], span->inner.ns[part]);
	} else {
		call.total.ns[CALL_UNKNOWN] = time - span->start;
		call.self.ns[CALL_UNKNOWN] =
			time - MIN(time, span->start + call_times_wall(&span->inner));
	}
	if (outer && outer->start <= span->start && thread == span->thread && !span->is_orphan)
		call_times_add(&outer->inner, &call.total);
	else
		call.node = call_tree_child(calls->tree, NULL, span->key.probe);
	report_call(calls, &call);
	g_hash_table_remove(process->spans, span);
}

void span_begin(struct calls *calls, struct thread_calls *thread, const struct event *ev)
{
	struct span_key key = { catalog_symbol(calls->trace->catalog, ev->host,
					       ev->span_begin.probe),
				ev->span_begin.span };
	struct process_calls *process = thread->process;
	struct span *span, *outer;

	if (!key.probe)
		return;
	span = g_hash_table_lookup(process->spans, &key);
	if (span && ev->flags & EVENT_CONTEXT && calls->started)
		return;
	if (span) {
		span->flags |= CALL_CUT_END;
		finish_span(calls, process, span, span->thread, ev->time);
	}

	span = g_new0(struct span, 1);
	span->key = key;
	span->thread = ev->thread;
	span->start = ev->time;
	span->flags = CALL_SPAN | (ev->flags & EVENT_CONTEXT ? CALL_CUT_START : 0);
	thread_clocks(calls, ev->thread, ev->time, &span->clocks);
	span->is_orphan = ev->flags & EVENT_INFERRED;
	outer = span->is_orphan ? NULL : find_span(process, &thread->open_span, ev->thread);
	span->node = call_tree_child(calls->tree, outer ? outer->node : NULL, key.probe);
	/* Spans of one probe that overlap are concurrent requests, not a recursion. */
	if (span->node->recursive)
		span->node = call_tree_child(calls->tree, NULL, key.probe);
	else if (outer)
		span->outer = outer->key;
	if (!span->is_orphan)
		thread->open_span = key;
	g_hash_table_add(process->spans, span);
}

void span_end(struct calls *calls, struct thread_calls *thread, const struct event *ev)
{
	struct span_key key = { catalog_symbol(calls->trace->catalog, ev->host, ev->span_end.probe),
				ev->span_end.span };
	struct span *span = key.probe ? g_hash_table_lookup(thread->process->spans, &key) : NULL;

	if (!span) {
		report_stray_exit(calls, ev, ev->span_end.probe);
		return;
	}
	if (span_equal(&thread->open_span, &key))
		thread->open_span = span->outer;
	finish_span(calls, thread->process, span, ev->thread, ev->time);
}

static int innermost_first(const void *a, const void *b)
{
	const struct span *x = a, *y = b;

	if (x->start != y->start)
		return x->start < y->start ? 1 : -1;
	return (int)y->node->depth - (int)x->node->depth;
}

void close_spans(struct calls *calls, struct process_calls *process, u64 time)
{
	g_autoptr(GList) open = g_list_sort(g_hash_table_get_keys(process->spans), innermost_first);

	for (const GList *at = open; at; at = at->next) {
		struct span *span = at->data;

		span->flags |= CALL_CUT_END;
		finish_span(calls, process, span, span->thread, time);
	}
}
