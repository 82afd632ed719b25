// SPDX-License-Identifier: GPL-2.0-only
/*
 * A call is added to its branch of the tree only; functions are summed from those at the end.
 *
 *   main > a       1 call    10 ms
 *   main > a > a   2 calls    6 ms    recursive, so inside the 10 ms
 *   main > b > a   1 call     3 ms
 *   a              4 calls   13 ms
 */
#include "analysis/calls/call_stats.h"

const char *const call_order_names[NR_CALL_ORDERS] = {
	"wall", "self", "cpu",	"self-cpu", "runnable", "blocked", "calls",	"probes",
	"name", "min",	"mean", "p50",	    "p99",	"max",	   "deviation",
};

struct call_stats {
	struct thread_filter filter;
	bool per_thread;
	bool summed;
	GPtrArray *functions;
	GPtrArray *branches; /* callers before callees */
	GHashTable *function_of; /* by thread and symbol */
	GHashTable *branch_of; /* by thread and node */
	struct slots recent; /* by node: the branch that was used last */
};

static void *key_of(const struct thread *thread, u32 index)
{
	/* GLib hashes a pointer's lower half, which must therefore depend on both. */
	u32 owner = thread ? thread->index : 0;

	return INT_KEY((u64)owner << 32 | (u32)(index + owner * 0x9e3779b1U));
}

static struct function_stats *get_function(struct call_stats *stats, const struct thread *thread,
					   const struct symbol *symbol)
{
	void *key = key_of(thread, symbol->index);
	struct function_stats *function = g_hash_table_lookup(stats->function_of, key);

	if (function)
		return function;
	function = g_new0(struct function_stats, 1);
	function->totals.symbol = symbol;
	function->totals.thread = thread;
	g_hash_table_insert(stats->function_of, key, function);
	g_ptr_array_add(stats->functions, function);
	return function;
}

/* Adds the missing callers too: they end, and so are reported, later. */
static struct branch_stats *get_branch(struct call_stats *stats, const struct thread *thread,
				       const struct call_node *node)
{
	struct branch_stats *branch = NULL;
	GSList *missing = NULL;

	for (; node && !branch; node = node->parent) {
		branch = g_hash_table_lookup(stats->branch_of, key_of(thread, node->index));
		if (!branch)
			missing = g_slist_prepend(missing, (void *)node);
	}
	for (; missing; missing = g_slist_delete_link(missing, missing)) {
		struct branch_stats *parent = branch;

		branch = g_new0(struct branch_stats, 1);
		branch->node = missing->data;
		branch->parent = parent;
		branch->totals.symbol = branch->node->symbol;
		branch->totals.thread = thread;
		branch->function = get_function(stats, thread, branch->node->symbol);
		g_hash_table_insert(stats->branch_of, key_of(thread, branch->node->index), branch);
		g_ptr_array_add(stats->branches, branch);
	}
	return branch;
}

static void count_flags(struct call_totals *totals, u32 flags)
{
	totals->is_span |= !!(flags & CALL_SPAN);
	totals->unwound += !!(flags & CALL_UNWOUND);
	totals->cut += !!(flags & CALL_CUT);
	totals->across_loss += !!(flags & CALL_ACROSS_LOSS);
	totals->jumped += !!(flags & CALL_JUMPED);
}

static inline void add_call(struct branch_stats *branch, const struct call *call)
{
	struct function_stats *function = branch->function;
	u64 wall = call->end - call->start;

	branch->totals.calls += !(call->flags & CALL_CUT_START);
	for_each_call_part(part, call->parts) {
		branch->totals.total.ns[part] += call->total.ns[part];
		branch->totals.self.ns[part] += call->self.ns[part];
	}
	if (unlikely(wall > function_max_ns(function) || !function->slowest_thread)) {
		function->slowest_start = call->start;
		function->slowest_thread = call->thread;
	}
	histogram_add(call->flags & CALL_CUT ? &function->cut : &function->whole, wall);
}

static __attribute__((noinline)) void on_any_call(struct call_stats *stats, const struct call *call)
{
	const struct thread *thread = stats->per_thread ? call->thread : NULL;
	struct branch_stats *branch = slots_get(&stats->recent, call->node->index);

	if (!thread_filter_wants(&stats->filter, call->thread))
		return;
	if (!branch || branch->totals.thread != thread)
		branch = slots_set(&stats->recent, call->node->index,
				   get_branch(stats, thread, call->node));
	count_flags(&branch->totals, call->flags);
	add_call(branch, call);
}

static void on_call(void *context, const struct call *call)
{
	struct call_stats *stats = context;
	struct branch_stats *branch = slots_get(&stats->recent, call->node->index);

	if (likely(branch && !call->flags && !stats->per_thread && !stats->filter.wants))
		add_call(branch, call);
	else
		on_any_call(stats, call);
}

static void on_stray_exit(void *context, const struct thread *thread, const struct symbol *symbol)
{
	struct call_stats *stats = context;

	if (symbol && thread_filter_wants(&stats->filter, thread))
		get_function(stats, stats->per_thread ? thread : NULL, symbol)->stray_exits++;
}

static void function_destroy(void *data)
{
	struct function_stats *function = data;

	histogram_release(&function->whole);
	histogram_release(&function->cut);
	g_free(function);
}

struct call_stats *call_stats_create(struct calls *calls, const struct thread_filter *filter,
				     bool per_thread)
{
	struct call_stats *stats = g_new0(struct call_stats, 1);

	if (filter)
		stats->filter = *filter;
	stats->per_thread = per_thread;
	stats->functions = g_ptr_array_new_with_free_func(function_destroy);
	stats->branches = g_ptr_array_new_with_free_func(g_free);
	stats->function_of = g_hash_table_new(NULL, NULL);
	stats->branch_of = g_hash_table_new(NULL, NULL);
	calls_observe(calls, &(struct call_observer){ .context = stats,
						      .call = on_call,
						      .stray_exit = on_stray_exit });
	return stats;
}

void call_stats_destroy(struct call_stats *stats)
{
	if (!stats)
		return;
	slots_release(&stats->recent, NULL);
	g_hash_table_unref(stats->branch_of);
	g_hash_table_unref(stats->function_of);
	g_ptr_array_unref(stats->branches);
	g_ptr_array_unref(stats->functions);
	g_free(stats);
}

static void sum_up(struct call_stats *stats)
{
	for (guint i = stats->branches->len; i-- && !stats->summed;) {
		struct branch_stats *branch = stats->branches->pdata[i];
		struct call_totals *from = &branch->totals, *to = &branch->function->totals;

		from->probe_ns += from->calls * from->symbol->probe_ns;
		if (branch->parent)
			branch->parent->totals.probe_ns += from->probe_ns;
		/* Part of a trap falls outside the call: it inflates only the caller. */
		from->probe_ns = MIN(from->probe_ns,
				     from->total.ns[CALL_CPU] + from->total.ns[CALL_UNKNOWN]);
		to->is_span |= from->is_span;
		to->calls += from->calls;
		to->unwound += from->unwound;
		to->cut += from->cut;
		to->across_loss += from->across_loss;
		to->jumped += from->jumped;
		call_times_add(&to->self, &from->self);
		if (branch->node->recursive)
			continue;
		to->probe_ns += from->probe_ns;
		call_times_add(&to->total, &from->total);
	}
	stats->summed = true;
}

static u64 totals_key(const struct call_totals *totals, enum call_order order)
{
	switch (order) {
	case BY_SELF:
		return call_times_wall(&totals->self);
	case BY_CPU:
		return totals->total.ns[CALL_CPU];
	case BY_SELF_CPU:
		return totals->self.ns[CALL_CPU];
	case BY_RUNNABLE:
		return totals->total.ns[CALL_RUNNABLE];
	case BY_BLOCKED:
		return call_times_blocked(&totals->total);
	case BY_CALLS:
		return totals->calls;
	case BY_PROBES:
		return totals->probe_ns;
	case BY_NAME:
		return 0;
	default:
		return call_times_wall(&totals->total);
	}
}

static u64 function_key(const struct function_stats *function, enum call_order order)
{
	const struct histogram *durations = function_durations(function);

	switch (order) {
	case BY_MIN:
		return durations->min;
	case BY_MEAN:
		return histogram_mean(durations);
	case BY_P50:
		return histogram_percentile(durations, 50);
	case BY_P99:
		return histogram_percentile(durations, 99);
	case BY_MAX:
		return function_max_ns(function);
	case BY_DEVIATION:
		return histogram_deviation(durations);
	default:
		return totals_key(&function->totals, order);
	}
}

static int compare_keys(const struct call_totals *a, u64 a_key, const struct call_totals *b,
			u64 b_key)
{
	if (a->thread != b->thread)
		return a->thread->index < b->thread->index ? -1 : 1;
	if (a_key != b_key)
		return a_key > b_key ? -1 : 1;
	return strcmp(a->symbol->name, b->symbol->name);
}

static int compare_functions(const void *a, const void *b, void *order)
{
	const struct function_stats *x = *(void *const *)a, *y = *(void *const *)b;

	return compare_keys(&x->totals, function_key(x, KEY_INT(order)), &y->totals,
			    function_key(y, KEY_INT(order)));
}

static int compare_branches(const void *a, const void *b, void *order)
{
	const struct branch_stats *x = *(void *const *)a, *y = *(void *const *)b;

	return compare_keys(&x->totals, totals_key(&x->totals, KEY_INT(order)), &y->totals,
			    totals_key(&y->totals, KEY_INT(order)));
}

static GPtrArray *sorted(struct call_stats *stats, GPtrArray *all, GCompareDataFunc compare,
			 enum call_order order)
{
	GPtrArray *copy = g_ptr_array_sized_new(all->len);

	sum_up(stats);
	g_ptr_array_extend(copy, all, NULL, NULL);
	g_ptr_array_sort_with_data(copy, compare, INT_KEY(order));
	return copy;
}

GPtrArray *call_stats_functions(struct call_stats *stats, enum call_order order)
{
	return sorted(stats, stats->functions, compare_functions, order);
}

GPtrArray *call_stats_branches(struct call_stats *stats, enum call_order order)
{
	GPtrArray *branches = sorted(stats, stats->branches, compare_branches, order);
	struct branch_stats *roots = NULL, *at;

	for (guint i = 0; i < branches->len; i++)
		((struct branch_stats *)branches->pdata[i])->first_child = NULL;
	for (guint i = branches->len; i--;) {
		struct branch_stats **siblings;

		at = branches->pdata[i];
		siblings = at->parent ? &at->parent->first_child : &roots;
		at->next = *siblings;
		*siblings = at;
	}

	g_ptr_array_set_size(branches, 0);
	for (at = roots; at;) {
		g_ptr_array_add(branches, at);
		if (at->first_child) {
			at = at->first_child;
			continue;
		}
		while (at && !at->next)
			at = at->parent;
		at = at ? at->next : NULL;
	}
	return branches;
}
