// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hottest functions are often helpers, and what explains the time is the caller that they share:
 *
 *	main > call > keysCommand > dictNext          45%
 *	main > call > keysCommand > stringmatchlen    40%     under main > call > keysCommand
 *	main > readQueryFromClient                    15%
 */
#include "analysis/samples/breakdown.h"

#include "analysis/samples/frames.h"

/* Over a half, so that all such callers can lie in one stack. */
#define MOST_PERCENT 60
/* That takes fewer samples than to rank many functions does. */
#define MIN_SAMPLES_TO_NAME_ONE 5

static bool has_most(struct hot_functions *functions, const struct symbol *frame)
{
	return hot_function_of(functions, frame)->total_ns >= functions->ns / 100 * MOST_PERCENT;
}

/* The highest rank among the shared callers. */
static enum frame_rank best_rank(struct hot_functions *functions)
{
	g_autoptr(GPtrArray) ranked = hot_functions_ranked(functions, HOT_BY_TOTAL);
	enum frame_rank best = RANK_NATIVE;

	for (guint i = 0; i < ranked->len; i++) {
		const struct symbol *symbol = ((struct hot_function *)ranked->pdata[i])->symbol;

		if (!has_most(functions, symbol))
			break;
		best = MAX(best, frame_rank(symbol));
	}
	return best;
}

/* Each counts once, or a rare recursion, such as Python's imports, would have the most. */
static u32 count_shared_callers(struct hot_functions *functions, const struct stack *stack,
				enum frame_rank rank)
{
	g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);

	for (u32 i = 0; stack && i < stack->depth; i++)
		if (has_most(functions, stack->frames[i]) && frame_rank(stack->frames[i]) == rank)
			g_hash_table_add(shared, hot_function_of(functions, stack->frames[i]));
	return g_hash_table_size(shared);
}

/* Of those that go through the most of the shared callers of this rank, the heaviest. */
static const struct stack *typical_stack(struct hot_functions *functions, const GArray *stacks,
					 enum frame_rank rank)
{
	const struct stack *typical = NULL;
	u32 most = 0;

	for (guint i = 0; i < stacks->len; i++) {
		const struct full_stack *stack = g_array_index(stacks, struct tally_entry, i).key;
		u32 count = count_shared_callers(functions, stack->user, rank);

		if (count > most) {
			most = count;
			typical = stack->user;
		}
	}
	return typical;
}

static bool takes_most_itself(struct hot_functions *functions, const struct symbol *frame)
{
	return hot_function_own_ns(hot_function_of(functions, frame)) >=
	       functions->ns / 100 * MOST_PERCENT;
}

static void find_shared_callers(struct breakdown *breakdown, const GArray *stacks)
{
	enum frame_rank best = best_rank(breakdown->functions);
	const struct stack *stack = typical_stack(breakdown->functions, stacks, best);
	const char *last = NULL;

	for (u32 i = 0; stack && i < stack->depth && breakdown->nr_under < BREAKDOWN_CALLERS; i++) {
		const struct symbol *frame = stack->frames[i];

		if (frame_rank(frame) != best || !has_most(breakdown->functions, frame))
			continue;
		if (!breakdown->mostly_in && breakdown->samples >= MIN_SAMPLES_TO_NAME_ONE)
			breakdown->mostly_in = frame;
		if (!takes_most_itself(breakdown->functions, frame) && frame->name != last)
			breakdown->under[breakdown->nr_under++] = frame;
		last = frame->name;
	}
}

struct breakdown *breakdown_create(const struct tally *stacks, u64 samples, u64 ns)
{
	g_autoptr(GArray) ranked = tally_ranked(stacks);
	struct breakdown *breakdown;

	if (!ranked->len)
		return NULL;
	breakdown = g_new0(struct breakdown, 1);
	breakdown->functions = hot_functions_create(false);
	breakdown->samples = samples;
	for (guint i = 0; i < ranked->len; i++) {
		const struct tally_entry *entry = &g_array_index(ranked, struct tally_entry, i);

		hot_functions_add(breakdown->functions,
				  &(struct stack_time){ entry->key, .ns = entry->amount });
	}
	breakdown->ns = ns;
	breakdown->covered_ns = time_covered_by_samples(ns, breakdown->functions->ns, samples);
	if (breakdown->covered_ns == ns)
		find_shared_callers(breakdown, ranked);
	return breakdown;
}

void breakdown_destroy(struct breakdown *breakdown)
{
	if (!breakdown)
		return;
	hot_functions_destroy(breakdown->functions);
	g_free(breakdown);
}
