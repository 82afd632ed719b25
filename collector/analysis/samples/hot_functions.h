/* SPDX-License-Identifier: GPL-2.0-only */
/* Stacks added up by function: what each took itself and with its callees, and where. */
#ifndef ANALYSIS_SAMPLES_HOT_FUNCTIONS_H
#define ANALYSIS_SAMPLES_HOT_FUNCTIONS_H

#include "analysis/calls/call_tree.h"
#include "analysis/samples/samples.h"
#include "analysis/store/tally.h"

struct hot_function {
	const struct symbol *symbol; /* any of its frames; NULL for the time that has no stack */
	enum state state; /* of that time */
	u64 self_ns;
	u64 total_ns; /* a recursion counts once */
	u64 waiting_ns; /* the part of self_ns that was not on a CPU */
	u64 self_samples;
	u64 samples; /* those that have it anywhere in their stack */
	/* What the kernel did when this function called it, or was interrupted. */
	u64 kernel_ns;
	struct tally kernel_work; /* by the innermost struct hot_function */
	struct tally callers; /* by struct hot_function, like the next */
	struct tally callees;
	struct tally lines; /* by struct symbol, one for each line: self_ns and kernel_ns */

	/* private */
	u64 called_ns; /* the part of a kernel function's self_ns that is another's kernel_ns */
	u64 last_added;
};

/* Its time if the kernel's work counts for the function that it was done for. */
static inline u64 hot_function_own_ns(const struct hot_function *function)
{
	return function->self_ns - function->called_ns + function->kernel_ns;
}

/* Time that was spent at one place. Either part of its stack may be NULL. */
struct stack_time {
	const struct full_stack *stack;
	const struct call_node *call;
	enum state state;
	u64 ns;
	u64 samples;
};

struct hot_functions {
	u64 ns;
	u64 kernel_ns;
	u64 samples;
	u64 truncated_samples;
	struct tally unnamed; /* self time in functions with no name, by struct binary */

	/* private */
	bool native;
	GPtrArray *all;
	GHashTable *by_identity;
	GHashTable *by_line;
	struct hot_function *stackless[NR_STATES];
	u64 nr_added;
};

/* Unless native, what Python's interpreter does for a function counts as that function's own. */
struct hot_functions *hot_functions_create(bool native);
void hot_functions_destroy(struct hot_functions *functions);

static inline void hot_functions_cleanup(struct hot_functions **functions)
{
	hot_functions_destroy(*functions);
}
#define __autohot __attribute__((cleanup(hot_functions_cleanup)))

void hot_functions_add(struct hot_functions *functions, const struct stack_time *time);
struct hot_function *hot_function_of(struct hot_functions *functions, const struct symbol *frame);

enum hot_order {
	HOT_BY_SELF,
	HOT_BY_TOTAL,
	HOT_BY_OWN,
	NR_HOT_ORDERS
};

/* The caller frees the array, but not the functions. */
GPtrArray *hot_functions_ranked(const struct hot_functions *functions, enum hot_order order);

#endif
