// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each thread has a row for each depth, and a list of when its innermost call changed:
 *
 *   time      0    10     20     30     40
 *   depth 0   |------------ main -------|
 *   depth 1        |parse-|      |write-|
 *   changes   main parse  main   write  none
 *
 * The rows draw a flame chart; one look-up in the changes gives the stack at any time.
 */
#include "analysis/calls/call_store.h"

#include "analysis/goroutines/goroutines.h"

/* Beyond this many rows of spans, the few bytes of a row would outweigh its use. */
#define MAX_SPAN_ROWS 256

/* Series are ordered by their first member, and calls arrive as they end. */
struct record {
	u64 end;
	u64 duration;
	u64 cpu_ns;
	u32 node;
	u32 flags;
};

/* From this time on, this node was the innermost. */
struct change {
	u64 time;
	u32 node; /* its index plus 1; 0 if there is none */
	u32 reserved;
};

/* A call that a row does not hold in one piece. */
struct whole {
	struct record record;
	u32 thread;
	u32 reserved;
};

#define IN_WHOLES 0x80000000U

struct row {
	struct series *series;
	u64 start; /* of the stretch that is open */
	u64 end; /* of the last one */
};

struct thread_rows {
	struct series *changes;
	GArray *depths; /* struct row */
	GArray *spans;
};

struct call_store {
	const struct call_tree *tree;
	struct timeline *timeline;
	struct slots threads; /* struct thread_rows */
	struct series *wholes;
};

static void rows_destroy(void *data)
{
	struct thread_rows *rows = data;

	g_array_unref(rows->depths);
	g_array_unref(rows->spans);
	g_free(rows);
}

static struct thread_rows *find_rows(const struct call_store *store, const struct thread *thread)
{
	return slots_get(&store->threads, thread->index);
}

static struct thread_rows *get_rows(struct call_store *store, const struct thread *thread)
{
	struct thread_rows *rows = find_rows(store, thread);

	if (likely(rows))
		return rows;
	rows = g_new0(struct thread_rows, 1);
	rows->changes = series_create(store->timeline->spool, sizeof(struct change));
	rows->depths = g_array_new(FALSE, TRUE, sizeof(struct row));
	rows->spans = g_array_new(FALSE, TRUE, sizeof(struct row));
	return slots_set(&store->threads, thread->index, rows);
}

static struct row *get_row(struct call_store *store, GArray *rows, u32 index)
{
	while (unlikely(index >= rows->len)) {
		struct row row = { series_create(store->timeline->spool, sizeof(struct record)) };

		g_array_append_val(rows, row);
	}
	return &g_array_index(rows, struct row, index);
}

static struct record record_of(const struct call *call)
{
	return (struct record){ call->end, call->end - call->start, call->total.ns[CALL_CPU],
				call->node->index, call->flags };
}

static void add_span(struct call_store *store, const struct call *call)
{
	GArray *spans = get_rows(store, call->thread)->spans;
	struct record record = record_of(call);
	u32 index = call->node->depth;
	struct row *row;

	while (index < spans->len && g_array_index(spans, struct row, index).end > call->start)
		index++;
	if (index >= MAX_SPAN_ROWS)
		return;
	row = get_row(store, spans, index);
	record.flags |= IN_WHOLES;
	series_append(row->series, &record);
	row->end = call->end;
}

static void on_call(void *context, const struct call *call)
{
	struct call_store *store = context;

	if (call->flags & CALL_SPAN)
		add_span(store, call);
	if (call->flags & (CALL_SPAN | CALL_IN_PIECES))
		series_append(store->wholes,
			      &(struct whole){ record_of(call), call->thread->index });
}

static void on_push(void *context, const struct thread *thread, const struct call_node *node,
		    u64 time)
{
	struct thread_rows *rows = get_rows(context, thread);

	get_row(context, rows->depths, node->depth)->start = time;
	series_append(rows->changes, &(struct change){ time, node->index + 1 });
}

static void on_pop(void *context, const struct thread *thread, const struct call_node *node,
		   u64 time, const struct call *call)
{
	struct thread_rows *rows = get_rows(context, thread);
	struct row *row = get_row(context, rows->depths, node->depth);
	struct record record = call ? record_of(call) :
				      (struct record){ time, .node = node->index };

	record.duration = time - row->start;
	if (!call || call->flags & CALL_IN_PIECES)
		record.flags |= IN_WHOLES | CALL_IN_PIECES;
	series_append(row->series, &record);
	series_append(rows->changes,
		      &(struct change){ time, node->parent ? node->parent->index + 1 : 0 });
}

struct call_store *call_store_create(struct calls *calls)
{
	struct call_store *store = g_new0(struct call_store, 1);

	store->tree = calls_tree(calls);
	store->timeline = calls_timeline(calls);
	store->wholes = series_create(store->timeline->spool, sizeof(struct whole));
	calls_observe(calls, &(struct call_observer){ store, on_call, on_push, on_pop });
	return store;
}

const struct call_tree *call_store_tree(const struct call_store *store)
{
	return store->tree;
}

void call_store_destroy(struct call_store *store)
{
	if (!store)
		return;
	slots_release(&store->threads, rows_destroy);
	g_free(store);
}

static const struct call_node *stack_of_thread(struct call_store *store,
					       const struct thread *thread, u64 time, u64 *since)
{
	const struct thread_rows *rows = find_rows(store, thread);
	struct change change;

	if (!rows || !series_at(rows->changes, time, &change))
		change = (struct change){};
	*since = change.time;
	return change.node ? call_tree_node(store->tree, change.node - 1) : NULL;
}

/* Calls are kept with the threads that made them. A parked goroutine is where it left off. */
const struct call_node *call_store_stack_since(struct call_store *store,
					       const struct thread *thread, u64 time, u64 *since)
{
	const struct call_node *node;
	struct stint stint;

	if (likely(!thread->goroutine))
		return stack_of_thread(store, thread, time, since);
	*since = 0;
	if (!goroutine_last_stint(store->timeline, thread, time, &stint))
		return NULL;
	node = stack_of_thread(store, timeline_thread(store->timeline, stint.other),
			       MIN(time, stint.end - 1), since);
	*since = MAX(*since, stint.start);
	return node;
}

bool call_store_has_calls(const struct call_store *store, const struct thread *actor)
{
	return actor->goroutine ? store->threads.count : call_store_rows(store, actor);
}

const struct call_node *call_store_stack_at(struct call_store *store, const struct thread *thread,
					    u64 time)
{
	u64 since;

	return call_store_stack_since(store, thread, time, &since);
}

u32 call_store_rows(const struct call_store *store, const struct thread *thread)
{
	const struct thread_rows *rows = find_rows(store, thread);

	return rows ? rows->depths->len + rows->spans->len : 0;
}

static struct stored_call unpack(const struct call_store *store, const struct thread *thread,
				 const struct record *record)
{
	return (struct stored_call){
		.node = call_tree_node(store->tree, record->node),
		.thread = thread,
		.start = record->end - record->duration,
		.end = record->end,
		.cpu_ns = record->cpu_ns,
		.flags = record->flags & ~IN_WHOLES,
	};
}

bool call_store_next(struct call_store *store, const struct thread *thread, u32 row, u64 time,
		     struct stored_call *call)
{
	const struct thread_rows *rows = find_rows(store, thread);
	struct series *series;
	struct record record;

	if (row >= call_store_rows(store, thread))
		return false;
	series = row < rows->depths->len ?
			 g_array_index(rows->depths, struct row, row).series :
			 g_array_index(rows->spans, struct row, row - rows->depths->len).series;
	if (!series_get(series, series_count_until(series, time), &record))
		return false;
	*call = unpack(store, thread, &record);
	return true;
}

struct search {
	struct call_store *store;
	const struct call_query *query;
	bool *matches; /* by node */
	GHashTable *depths; /* at which any of those lies */
	stored_call_fn visit;
	void *context;
	u64 count;
};

static bool wanted(const struct call_query *query, const struct thread *thread)
{
	return !query->wants || query->wants(query->context, thread);
}

static void offer(struct search *search, const struct thread *thread, const struct record *record)
{
	struct stored_call call = unpack(search->store, thread, record);

	search->count++;
	if (search->visit && !search->visit(search->context, &call))
		search->visit = NULL;
}

static void search_thread(struct search *search, const struct thread *thread)
{
	const struct thread_rows *rows = find_rows(search->store, thread);
	struct record record;

	if (!rows || !wanted(search->query, thread))
		return;
	for (u32 depth = 0; depth < rows->depths->len; depth++) {
		struct series *series = g_array_index(rows->depths, struct row, depth).series;

		if (!g_hash_table_contains(search->depths, INT_KEY(depth)))
			continue;
		for (u64 i = 0; series_get(series, i, &record); i++)
			if (search->matches[record.node] && !(record.flags & IN_WHOLES))
				offer(search, thread, &record);
	}
}

u64 call_store_each_named(struct call_store *store, const struct call_query *query,
			  stored_call_fn visit, void *context)
{
	bool *matches = g_new0(bool, store->tree->nodes->len + 1);
	g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL);
	struct search search = { store, query, matches, depths, visit, context };
	struct whole whole;

	for (u32 i = 0; i < store->tree->nodes->len; i++) {
		const struct call_node *node = call_tree_node(store->tree, i);

		matches[i] = symbol_has_name(node->symbol, query->name);
		if (matches[i])
			g_hash_table_add(depths, INT_KEY(node->depth));
	}
	for (u32 i = 0; i < store->threads.count; i++)
		search_thread(&search, timeline_thread(store->timeline, i));
	for (u64 i = 0; series_get(store->wholes, i, &whole); i++) {
		const struct thread *thread = timeline_thread(store->timeline, whole.thread);

		if (matches[whole.record.node] && wanted(query, thread))
			offer(&search, thread, &whole.record);
	}
	g_free(matches);
	return search.count;
}

static bool keep_slower(void *context, const struct stored_call *call)
{
	struct stored_call *best = context;
	u64 took = call->end - call->start, most = best->end - best->start;

	if (!best->node || took > most || (took == most && call->start < best->start))
		*best = *call;
	return true;
}

u64 call_store_slowest(struct call_store *store, const struct call_query *query,
		       struct stored_call *call)
{
	*call = (struct stored_call){};
	return call_store_each_named(store, query, keep_slower, call);
}

/* Narrows down the Nth entry's time, so that memory does not grow with the calls. */
#define SELECTION_BUCKETS 4096

struct selection {
	u64 from;
	u64 width; /* of a bucket */
	u64 entries;
	u64 counts[SELECTION_BUCKETS];
	GArray *tied; /* the calls that begin at from */
};

static bool count_entry(void *context, const struct stored_call *call)
{
	struct selection *selection = context;
	u64 bucket = (call->start - selection->from) / selection->width;

	if (call->flags & CALL_CUT_START)
		return true;
	selection->entries++;
	if (call->start < selection->from || bucket >= SELECTION_BUCKETS)
		return true;
	selection->counts[bucket]++;
	if (selection->tied && call->start == selection->from)
		g_array_append_vals(selection->tied, call, 1);
	return true;
}

static int outermost_first(const void *a, const void *b)
{
	return (int)((const struct stored_call *)a)->node->depth -
	       (int)((const struct stored_call *)b)->node->depth;
}

u64 call_store_nth(struct call_store *store, const struct call_query *query, u64 nth,
		   struct stored_call *call)
{
	struct selection selection = {};
	g_autoptr(GArray) tied = g_array_new(FALSE, FALSE, sizeof(*call));
	u64 span = store->timeline->end + 1;

	for (;;) {
		u32 bucket = 0;

		selection.width = (span - 1) / SELECTION_BUCKETS + 1;
		selection.tied = span == 1 ? tied : NULL;
		selection.entries = 0;
		memset(selection.counts, 0, sizeof(selection.counts));
		call_store_each_named(store, query, count_entry, &selection);
		if (!nth || nth > selection.entries)
			return selection.entries;
		if (selection.tied)
			break;
		for (; bucket < SELECTION_BUCKETS - 1 && nth > selection.counts[bucket]; bucket++)
			nth -= selection.counts[bucket];
		selection.from += bucket * selection.width;
		span = selection.width;
	}
	g_array_sort(tied, outermost_first);
	if (nth <= tied->len)
		*call = g_array_index(tied, struct stored_call, nth - 1);
	return selection.entries;
}
