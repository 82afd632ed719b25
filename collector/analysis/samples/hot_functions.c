// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stack's time is the total of every function in it, and the self time of one:
 *
 *	                                                           self  total
 *	main > parse > read > copy_to_user   3 ms    copy_to_user     3      3
 *	main > parse                         5 ms    parse            5      8
 *	main > retry > nanosleep, asleep     9 ms    retry            9      9
 *
 * On a CPU that one is the innermost. A sleep goes to the caller by which it is known.
 */
#include "analysis/samples/hot_functions.h"

#include "analysis/samples/frames.h"
#include "base/ranking.h"

/* Names, paths and files are interned. Code with no binary is told apart by its source file. */
static const void *home_of(const struct symbol *frame)
{
	if (frame->binary && frame->kind == WL_FRAME_NATIVE)
		return frame->binary->path;
	return *frame->file ? frame->file : NULL;
}

static guint identity_hash(const void *key)
{
	return g_direct_hash(((const struct symbol *)key)->name);
}

static gboolean identity_equal(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->name == b->name && a->kind == b->kind && home_of(a) == home_of(b);
}

static guint line_hash(const void *key)
{
	return identity_hash(key) + ((const struct symbol *)key)->line;
}

static gboolean line_equal(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return identity_equal(a, b) && a->file == b->file && a->line == b->line;
}

static void function_destroy(void *object)
{
	struct hot_function *function = object;

	tally_release(&function->kernel_work);
	tally_release(&function->callers);
	tally_release(&function->callees);
	tally_release(&function->lines);
	g_free(function);
}

struct hot_functions *hot_functions_create(bool native)
{
	struct hot_functions *functions = g_new0(struct hot_functions, 1);

	functions->native = native;
	functions->all = g_ptr_array_new_with_free_func(function_destroy);
	functions->by_identity = g_hash_table_new(identity_hash, identity_equal);
	functions->by_line = g_hash_table_new(line_hash, line_equal);
	return functions;
}

void hot_functions_destroy(struct hot_functions *functions)
{
	if (!functions)
		return;
	tally_release(&functions->unnamed);
	g_hash_table_unref(functions->by_line);
	g_hash_table_unref(functions->by_identity);
	g_ptr_array_unref(functions->all);
	g_free(functions);
}

static struct hot_function *add_function(struct hot_functions *functions,
					 const struct symbol *frame, enum state state)
{
	struct hot_function *function = g_new0(struct hot_function, 1);

	function->symbol = frame;
	function->state = state;
	g_ptr_array_add(functions->all, function);
	return function;
}

struct hot_function *hot_function_of(struct hot_functions *functions, const struct symbol *frame)
{
	struct hot_function *function = g_hash_table_lookup(functions->by_identity, frame);

	if (!function) {
		function = add_function(functions, frame, STATE_RUNNING);
		g_hash_table_insert(functions->by_identity, (void *)frame, function);
	}
	return function;
}

static struct hot_function *stackless(struct hot_functions *functions, enum state state)
{
	if (!functions->stackless[state])
		functions->stackless[state] = add_function(functions, NULL, state);
	return functions->stackless[state];
}

/* False if this stack has counted for it already. */
static bool add_total(struct hot_functions *functions, struct hot_function *function,
		      const struct stack_time *time)
{
	if (function->last_added == functions->nr_added)
		return false;
	function->last_added = functions->nr_added;
	function->total_ns += time->ns;
	function->samples += time->samples;
	return true;
}

/* A stack's frames as they are gone through, from the innermost outwards. */
struct climb {
	struct hot_function *callee;
	bool callee_is_new;
};

/* A recursion counts by its innermost call, so neither list sums to more than the total. */
static void add_frame(struct hot_functions *functions, struct climb *climb,
		      const struct symbol *frame, const struct stack_time *time)
{
	struct hot_function *function = hot_function_of(functions, frame);
	bool is_new = add_total(functions, function, time);

	if (function == climb->callee)
		return;
	if (climb->callee_is_new)
		tally_add(&climb->callee->callers, function, time->ns);
	if (is_new)
		tally_add(&function->callees, climb->callee, time->ns);
	*climb = (struct climb){ function, is_new };
}

static void add_totals(struct hot_functions *functions, const struct stack_time *time)
{
	const struct stack *kernel = time->stack ? time->stack->kernel : NULL;
	const struct stack *user = time->stack ? time->stack->user : NULL;
	const struct binary *interpreter = user && !functions->native ? stack_interpreter(user) :
									NULL;
	struct climb climb = {};

	/* Every sleep ends in the scheduler, which would only crowd the list. */
	for (u32 i = 0; kernel && time->state == STATE_RUNNING && i < kernel->depth; i++)
		add_frame(functions, &climb, kernel->frames[i], time);
	for (u32 i = 0; user && i < user->depth; i++) {
		const struct symbol *frame = user->frames[i];

		if (interpreter && frame->kind == WL_FRAME_NATIVE && frame->binary == interpreter)
			add_total(functions, hot_function_of(functions, frame), time);
		else
			add_frame(functions, &climb, frame, time);
	}
	/* Beside a stack, the calls add only what that lacks, such as spans. */
	for (const struct call_node *call = time->call; call; call = call->parent) {
		if (user)
			add_total(functions, hot_function_of(functions, call->symbol), time);
		else
			add_frame(functions, &climb, call->symbol, time);
	}
}

static void add_line(struct hot_functions *functions, struct hot_function *function,
		     const struct symbol *frame, u64 ns)
{
	const struct symbol *first;

	if (!frame->line)
		return;
	first = g_hash_table_lookup(functions->by_line, frame);
	if (!first)
		g_hash_table_add(functions->by_line, (void *)frame);
	tally_add(&function->lines, first ?: frame, ns);
}

static const struct symbol *user_frame(const struct hot_functions *functions,
				       const struct stack_time *time)
{
	const struct full_stack *stack = time->stack;

	if (!stack || !stack->user)
		return NULL;
	if (time->state != STATE_RUNNING)
		return stack->known_as ?: time->call ? NULL : stack->user->frames[0];
	return functions->native ? stack->user->frames[0] : stack->running_in;
}

void hot_functions_add(struct hot_functions *functions, const struct stack_time *time)
{
	const struct symbol *frame = user_frame(functions, time);
	struct hot_function *owner = NULL, *self;

	functions->nr_added++;
	functions->ns += time->ns;
	functions->samples += time->samples;
	if (frame && time->stack->user->truncated)
		functions->truncated_samples += time->samples;
	add_totals(functions, time);

	if (frame) {
		owner = hot_function_of(functions, frame);
		add_line(functions, owner, frame, time->ns);
		if (!frame->named && time->state == STATE_RUNNING)
			tally_add(&functions->unnamed, frame->binary, time->ns);
	} else if (time->call) {
		owner = hot_function_of(functions, time->call->symbol);
	}
	if (time->state == STATE_RUNNING && time->stack && time->stack->kernel) {
		self = hot_function_of(functions, time->stack->kernel->frames[0]);
		functions->kernel_ns += time->ns;
		if (owner) {
			owner->kernel_ns += time->ns;
			tally_add(&owner->kernel_work, self, time->ns);
			self->called_ns += time->ns;
		}
	} else {
		self = owner ?: stackless(functions, time->state);
	}
	add_total(functions, self, time);
	self->self_ns += time->ns;
	self->self_samples += time->samples;
	self->waiting_ns += time->state == STATE_RUNNING ? 0 : time->ns;
}

static u64 rank_of(const struct hot_function *function, enum hot_order order)
{
	if (order == HOT_BY_OWN)
		return hot_function_own_ns(function);
	return order == HOT_BY_TOTAL ? function->total_ns : function->self_ns;
}

static int hottest_first(const void *left, const void *right, void *order)
{
	const struct hot_function *a = *(void *const *)left, *b = *(void *const *)right;

	return most_first(rank_of(a, KEY_INT(order)), rank_of(b, KEY_INT(order))) ?:
		       most_first(a->total_ns, b->total_ns);
}

GPtrArray *hot_functions_ranked(const struct hot_functions *functions, enum hot_order order)
{
	GPtrArray *ranked = g_ptr_array_new();

	g_ptr_array_extend(ranked, functions->all, NULL, NULL);
	g_ptr_array_sort_with_data(ranked, hottest_first, INT_KEY(order));
	return ranked;
}
