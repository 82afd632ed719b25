// SPDX-License-Identifier: GPL-2.0-only
/*
 * How long each stretch takes in a scenario. A timed function's part of it is known exactly.
 * Another's is that of the samples in its pool:
 *
 *	parse=2    samples  parse parse parse write    the stretch takes 3/8 + 1/4 of its time
 */
#include "analysis/prediction/playback.h"

const char *const target_kind_names[NR_TARGET_KINDS] = { "function", "thread", "wait", "command" };

static bool stack_has(const struct stack *stack, const char *name)
{
	for (u32 i = 0; stack && i < stack->depth; i++)
		if (symbol_has_name(stack->frames[i], name))
			return true;
	return false;
}

static bool has_function(const struct full_stack *stack, const char *name)
{
	return stack && (stack_has(stack->user, name) || stack_has(stack->kernel, name));
}

double scenario_weight(const struct scenario *scenario, const struct full_stack *stack)
{
	const struct target *removed = scenario->removed;
	double weight = !removed || removed->kind != TARGET_FUNCTION ||
			removed->name != sampled_function(stack);

	for (u32 i = 0; i < scenario->nr_speedups; i++)
		if (scenario->speedups[i].target.kind == TARGET_FUNCTION &&
		    has_function(stack, scenario->speedups[i].target.name))
			weight /= scenario->speedups[i].factor;
	return weight;
}

double *sample_times(const struct script *script, const struct scenario *scenario, const double *ns)
{
	g_autofree double *pool_ns = g_new0(double, script->nr_pools);
	g_autofree double *weights = g_new0(double, script->nr_pools);
	double *times = g_new(double, script->samples->len);

	for (guint i = 0; i < script->stretches->len; i++)
		if (stretch_at(script, i)->kind == STRETCH_CPU)
			pool_ns[stretch_at(script, i)->pool] += ns[i];
	for (guint i = 0; i < script->samples->len; i++) {
		times[i] = scenario_weight(scenario, sample_at(script, i)->stack);
		weights[stretch_at(script, sample_at(script, i)->stretch)->pool] += times[i];
	}
	for (guint i = 0; i < script->samples->len; i++) {
		u32 pool = stretch_at(script, sample_at(script, i)->stretch)->pool;

		times[i] *= weights[pool] > 0 ? pool_ns[pool] / weights[pool] : 0;
	}
	return times;
}

static bool is_timed(const struct script *script, const char *name)
{
	const struct call_tree *tree = paths_call_tree(script->paths);

	for (u32 i = 0; tree && i < tree->nodes->len; i++)
		if (symbol_has_name(call_tree_node(tree, i)->symbol, name))
			return true;
	return false;
}

u64 samples_of_function(const struct script *script, const char *name)
{
	u64 count = 0;

	if (is_timed(script, name))
		return UINT64_MAX;
	for (guint i = 0; i < script->samples->len; i++)
		count += has_function(sample_at(script, i)->stack, name);
	return count;
}

static bool is_thread(const struct thread *thread, const char *name)
{
	g_autofree char *label = g_strdup_printf("%s/%u", thread->comm, thread->tid);

	return !strcmp(name, thread->comm) || !strcmp(name, label) ||
	       !strcmp(name, strrchr(label, '/') + 1);
}

/* The recorded command's own line may well name all of its steps, so that one does not count. */
static bool runs_command(const struct script *script, const struct thread *thread, const char *text)
{
	const struct process *subject = actor_at(script, script->subject)->thread->process;

	for (const struct process *at = thread->process; at && at != subject; at = at->parent)
		if (strstr(at->command_line, text) &&
		    !(at->parent && at->parent->command_line == at->command_line))
			return true;
	return false;
}

static bool has_actor(const struct script *script, const struct target *target,
		      const struct actor *actor)
{
	if (target->kind == TARGET_THREAD)
		return is_thread(actor->thread, target->name);
	return target->kind == TARGET_COMMAND && runs_command(script, actor->thread, target->name);
}

static const char *stretch_syscall(const struct script *script, const struct stretch *stretch)
{
	const struct thread *thread = actor_at(script, stretch->actor)->thread;
	struct syscall_span span;

	if (!timeline_syscall_at(script->timeline, thread, stretch->start, &span))
		return NULL;
	return catalog_name(script->timeline->catalog, thread->host, WL_EV_SYSCALL_NAME, span.id);
}

static bool is_wait(const struct script *script, const struct target *target,
		    const struct stretch *stretch)
{
	return target->kind == TARGET_WAIT && stretch->kind == STRETCH_FIXED && stretch->work_ns &&
	       (!strcmp(target->name, state_names[stretch->state]) ||
		!g_strcmp0(target->name, stretch_syscall(script, stretch)));
}

bool target_has_time(const struct script *script, const struct target *target)
{
	bool is_function = target->kind == TARGET_FUNCTION;

	if (is_function && samples_of_function(script, target->name))
		return true;
	for (guint i = 0; i < script->actors->len; i++)
		if (has_actor(script, target, actor_at(script, i)))
			return true;
	for (guint i = 0; i < script->stretches->len; i++)
		if (is_function ? has_function(stretch_at(script, i)->stack, target->name) :
				  is_wait(script, target, stretch_at(script, i)))
			return true;
	return false;
}

static struct target target_outside_calls(const struct script *script,
					  const struct stretch *stretch)
{
	if (stretch->kind == STRETCH_CPU)
		return (struct target){ TARGET_THREAD,
					actor_at(script, stretch->actor)->thread->comm };
	if (stretch->stack && stretch->stack->known_as)
		return (struct target){ TARGET_FUNCTION, stretch->stack->known_as->name };
	return (struct target){ TARGET_WAIT,
				stretch_syscall(script, stretch) ?: state_names[stretch->state] };
}

void each_unsampled_part(const struct script *script, const struct stretch *stretch,
			 void (*visit)(void *context, struct target target, double share),
			 void *context)
{
	const struct thread *thread = actor_at(script, stretch->actor)->thread;
	struct call_store *calls = paths_calls(script->paths);
	u64 start = stretch->start, length = stretch[1].start - start;

	for (u64 end = start + length, since = 0; end > start; end = since) {
		const struct call_node *call =
			calls ? call_store_stack_since(calls, thread, end - 1, &since) : NULL;

		visit(context,
		      call ? (struct target){ TARGET_FUNCTION, call->symbol->name } :
			     target_outside_calls(script, stretch),
		      (double)(end - MAX(since, start)) / (double)length);
	}
}

struct removal {
	const struct target *target;
	double *scale;
};

static void remove_if_target(void *context, struct target target, double share)
{
	const struct removal *removal = context;

	if (target.kind == removal->target->kind && target.name == removal->target->name)
		*removal->scale -= share;
}

static void scale_by_stacks(const struct script *script, const struct scenario *sampled,
			    double *scales)
{
	g_autofree double *weights = g_new0(double, script->nr_pools);
	g_autofree u32 *counts = g_new0(u32, script->nr_pools);

	for (guint i = 0; i < script->samples->len; i++) {
		u32 pool = stretch_at(script, sample_at(script, i)->stretch)->pool;

		weights[pool] += scenario_weight(sampled, sample_at(script, i)->stack);
		counts[pool]++;
	}
	for (guint i = 0; i < script->stretches->len; i++) {
		const struct stretch *stretch = stretch_at(script, i);

		scales[i] = 1;
		if (stretch->kind == STRETCH_CPU && counts[stretch->pool])
			scales[i] = weights[stretch->pool] / counts[stretch->pool];
		else if (sampled->removed && stretch->work_ns)
			each_unsampled_part(script, stretch, remove_if_target,
					    &(struct removal){ sampled->removed, &scales[i] });
		else if (stretch->stack)
			scales[i] = scenario_weight(sampled, stretch->stack);
	}
}

struct timed_calls {
	const struct script *script;
	const struct scenario *timed;
	const struct speedup *speedup;
	double *scales;
};

/* What its callers' speed-ups have left of it. */
static double weight_outside(const struct timed_calls *calls, const struct call_node *node)
{
	double weight = 1;

	for (u32 i = 0; i < calls->timed->nr_speedups; i++) {
		const struct call_node *caller = node->parent;

		while (caller &&
		       !symbol_has_name(caller->symbol, calls->timed->speedups[i].target.name))
			caller = caller->parent;
		weight /= caller ? calls->timed->speedups[i].factor : 1;
	}
	return weight;
}

static bool scale_by_call(void *context, const struct stored_call *call)
{
	const struct timed_calls *calls = context;
	const struct script *script = calls->script;
	u32 actor = script->actor_of[call->thread->index];
	double saved;

	if (actor == NO_INDEX || call->node->recursive)
		return true;
	saved = weight_outside(calls, call->node) * (1 - 1 / calls->speedup->factor);
	for (u32 i = script_find(script, actor, call->start);
	     i < actor_at(script, actor)->last && stretch_at(script, i)->start < call->end; i++) {
		u64 start = stretch_at(script, i)->start, end = stretch_at(script, i + 1)->start;

		if (MAX(start, call->start) < MIN(end, call->end))
			calls->scales[i] -=
				saved * (double)(MIN(end, call->end) - MAX(start, call->start)) /
				(double)(end - start);
	}
	return true;
}

static void scale_functions(const struct playback *playback, double *scales)
{
	const struct scenario *scenario = playback->scenario;
	g_autofree struct speedup *by_samples = g_new(struct speedup, scenario->nr_speedups);
	g_autofree struct speedup *by_calls = g_new(struct speedup, scenario->nr_speedups);
	struct scenario sampled = { by_samples, .removed = scenario->removed },
			timed = { by_calls };
	const struct script *script = playback->script;

	for (u32 i = 0; i < scenario->nr_speedups; i++) {
		const struct speedup *speedup = &scenario->speedups[i];

		if (speedup->target.kind == TARGET_FUNCTION &&
		    is_timed(script, speedup->target.name))
			by_calls[timed.nr_speedups++] = *speedup;
		else if (speedup->target.kind == TARGET_FUNCTION)
			by_samples[sampled.nr_speedups++] = *speedup;
	}
	scale_by_stacks(script, &sampled, scales);
	for (u32 i = 0; i < timed.nr_speedups; i++)
		call_store_each_named(
			paths_calls(script->paths), &(struct call_query){ by_calls[i].target.name },
			scale_by_call,
			&(struct timed_calls){ script, &timed, &by_calls[i], scales });
}

static void scale_others(const struct script *script, const struct speedup *speedup, double *scales)
{
	for (guint i = 0; i < script->actors->len; i++) {
		const struct actor *actor = actor_at(script, i);
		bool is_chosen = has_actor(script, &speedup->target, actor);

		for (u32 at = actor->first; at < actor->last; at++)
			if (is_chosen || is_wait(script, &speedup->target, stretch_at(script, at)))
				scales[at] /= speedup->factor;
	}
}

void set_lengths(struct playback *playback)
{
	const struct scenario *scenario = playback->scenario;
	const struct script *script = playback->script;
	double *scales = playback->ns;

	scale_functions(playback, scales);
	for (u32 i = 0; i < scenario->nr_speedups; i++)
		if (scenario->speedups[i].target.kind != TARGET_FUNCTION)
			scale_others(script, &scenario->speedups[i], scales);
	for (guint i = 0; i < script->stretches->len; i++) {
		const struct stretch *stretch = stretch_at(script, i);

		playback->ns[i] = (double)(stretch->ns - stretch->work_ns) +
				  (double)stretch->work_ns * MAX(scales[i], 0);
	}
}
