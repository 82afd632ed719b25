// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples are kept by their time. A sleep's stack comes at any time until the next sleep,
 * and is kept by the time at which its own began:
 *
 *	thread  ==*====*==|............|==*==|..|====
 *	events    a    b                w c
 *	kept      a    b  w               c
 */
#include "analysis/samples/samples.h"

#include "analysis/goroutines/goroutines.h"
#include "analysis/samples/frames.h"

/* How many states a thread may pass between a sleep's end and the event with its stack. */
#define MAX_STATES_AFTER_SLEEP 64
/* Chance and a hypervisor can cost some running time half its samples, and a few more. */
#define MAX_STRETCH 2
#define SAMPLES_MISSED_BY_CHANCE 4

struct stored_stack {
	u64 time;
	u64 serial;
	u32 stack;
	u32 period_ns;
};

/* A path has far more segments than there are stacks, so most searches end in the same gap. */
struct stack_series {
	struct series *series;
	u64 gap_from;
	u64 gap_to;
};

struct actor_stacks {
	struct stack_series running;
	struct stack_series asleep;
	const struct full_stack *first_sleep; /* of the one that a window's start cuts */
};

struct samples {
	struct timeline *timeline;
	GPtrArray *stacks; /* struct full_stack, by index */
	GHashTable *by_parts;
	struct slots actors;
	u64 count;
};

u64 time_covered_by_samples(u64 ran_ns, u64 sampled_ns, u64 samples)
{
	u64 period = sampled_ns / MAX(samples, 1);

	/* Beyond that, sampling was off for a while or samples were lost. */
	if (ran_ns > MAX_STRETCH * sampled_ns + SAMPLES_MISSED_BY_CHANCE * period)
		return sampled_ns;
	return ran_ns;
}

static guint parts_hash(const void *key)
{
	const struct full_stack *stack = key;

	return (stack->user ? stack->user->index : 0) * 40503U +
	       (stack->kernel ? stack->kernel->index : 0);
}

static gboolean parts_equal(const void *left, const void *right)
{
	const struct full_stack *a = left, *b = right;

	return a->user == b->user && a->kernel == b->kernel;
}

const struct full_stack *samples_join(struct samples *samples, const struct stack *user,
				      const struct stack *kernel)
{
	struct full_stack key = { samples->stacks->len, user && user->depth ? user : NULL,
				  kernel && kernel->depth ? kernel : NULL };
	struct full_stack *stack;

	if (!key.user && !key.kernel)
		return NULL;
	stack = g_hash_table_lookup(samples->by_parts, &key);
	if (stack)
		return stack;
	stack = g_memdup2(&key, sizeof(key));
	stack->running_in = key.user ? frame_running(key.user) : NULL;
	stack->known_as = key.user ? frame_known_as(key.user) : NULL;
	g_ptr_array_add(samples->stacks, stack);
	g_hash_table_add(samples->by_parts, stack);
	return stack;
}

bool stack_outdoes_native(const struct full_stack *stack)
{
	return stack && stack->user && stack_interpreter(stack->user);
}

const struct full_stack *samples_stack_of(struct samples *samples, const struct event *ev)
{
	struct catalog *catalog = samples->timeline->catalog;

	/* The two events begin with the same fields. */
	return samples_join(samples, catalog_stack(catalog, ev->host, ev->cpu_sample.stack),
			    catalog_stack(catalog, ev->host, ev->cpu_sample.kernel_stack));
}

static struct actor_stacks *stacks_of(struct samples *samples, const struct thread *actor)
{
	struct actor_stacks *own = slots_get(&samples->actors, actor->index);

	return own ?: slots_set(&samples->actors, actor->index, g_new0(struct actor_stacks, 1));
}

static void append(struct samples *samples, struct stack_series *to,
		   const struct stored_stack *stored)
{
	series_add(&to->series, samples->timeline->spool, stored, sizeof(*stored));
	to->gap_from = to->gap_to = 0;
}

static void on_sample(void *context, const struct event *ev)
{
	struct samples *samples = context;
	const struct full_stack *stack = samples_stack_of(samples, ev);
	const struct thread *goroutine = goroutines_current(samples->timeline, ev->thread);
	struct stored_stack stored;

	if (!stack || ev->flags & EVENT_CONTEXT)
		return;
	stored = (struct stored_stack){ ev->time, ++samples->count, stack->index,
					sample_period_ns(ev) };
	append(samples, &stacks_of(samples, ev->thread)->running, &stored);
	if (goroutine != ev->thread)
		append(samples, &stacks_of(samples, goroutine)->running, &stored);
}

static bool find_last_sleep(const struct timeline *timeline, const struct thread *thread,
			    u64 *start)
{
	const struct life *life = states_life(timeline->states, thread);
	struct series *states = timeline_states(timeline, thread);
	u64 count = series_count(states);
	struct interval interval;

	if (life && state_is_sleep(states_current(timeline->states, thread))) {
		*start = series_get(states, count - 1, &interval) ? interval.end : life->start;
		return true;
	}
	for (u64 back = 1;
	     back <= MAX_STATES_AFTER_SLEEP && series_get(states, count - back, &interval);
	     back++) {
		*start = interval.start;
		if (state_is_sleep(interval.state) && interval.start < interval.end)
			return true;
		if (interval.state == STATE_UNKNOWN)
			break;
	}
	return false;
}

static void on_wait_stack(void *context, const struct event *ev)
{
	struct samples *samples = context;
	const struct full_stack *stack = samples_stack_of(samples, ev);
	struct actor_stacks *own;
	u64 start;

	if (!stack || !find_last_sleep(samples->timeline, ev->thread, &start))
		return;
	own = stacks_of(samples, ev->thread);
	if (ev->time == samples->timeline->trace->from)
		own->first_sleep = stack;
	else
		append(samples, &own->asleep, &(struct stored_stack){ start, 0, stack->index });
}

/* All events before a window come at its start, so only their order tells the sleeps apart. */
static void forget_earlier_sleep(void *context, const struct event *ev)
{
	struct samples *samples = context;
	struct actor_stacks *own = ev->time == samples->timeline->trace->from ?
					   slots_get(&samples->actors, ev->thread->index) :
					   NULL;

	if (own)
		own->first_sleep = NULL;
}

struct samples *samples_create(struct timeline *timeline, bool keep)
{
	struct samples *samples = g_new0(struct samples, 1);

	samples->timeline = timeline;
	samples->stacks = g_ptr_array_new_with_free_func(g_free);
	samples->by_parts = g_hash_table_new(parts_hash, parts_equal);
	if (!keep)
		return samples;
	timeline_listen_to(timeline, WL_EV_CPU_SAMPLE, on_sample, samples);
	timeline_listen_to(timeline, WL_EV_WAIT_STACK, on_wait_stack, samples);
	if (timeline->trace->from)
		timeline_listen_to(timeline, WL_EV_SCHED_SWITCH, forget_earlier_sleep, samples);
	return samples;
}

void samples_destroy(struct samples *samples)
{
	if (!samples)
		return;
	slots_release(&samples->actors, g_free);
	g_hash_table_unref(samples->by_parts);
	g_ptr_array_unref(samples->stacks);
	g_free(samples);
}

/* The index of the first with from <= time < to; false if there is none. */
static bool find_first(struct stack_series *stacks, u64 from, u64 to, u64 *index)
{
	struct stored_stack stored;

	if (!stacks->series || (from >= stacks->gap_from && to <= stacks->gap_to))
		return false;
	*index = from ? series_count_until(stacks->series, from - 1) : 0;
	stacks->gap_from = series_get(stacks->series, *index - 1, &stored) ? stored.time + 1 : 0;
	stacks->gap_to = series_get(stacks->series, *index, &stored) ? stored.time : UINT64_MAX;
	return stacks->gap_to < to;
}

void samples_each(struct samples *samples, const struct thread *actor, u64 from, u64 to,
		  cpu_sample_fn visit, void *context)
{
	struct actor_stacks *own = slots_get(&samples->actors, actor->index);
	struct stored_stack stored;
	u64 index;

	if (!own || !find_first(&own->running, from, to, &index))
		return;
	while (series_get(own->running.series, index++, &stored) && stored.time < to)
		visit(context, &(struct cpu_sample){ stored.time, stored.period_ns, stored.serial,
						     samples->stacks->pdata[stored.stack] });
}

bool samples_near(struct samples *samples, const struct thread *thread,
		  const struct interval *running, u64 time, struct cpu_sample *sample)
{
	const struct actor_stacks *own = slots_get(&samples->actors, thread->index);
	struct series *series = own ? own->running.series : NULL;
	u64 next = series_count_until(series, time), nearest = UINT64_MAX;
	struct stored_stack stored;

	for (u64 index = next - 1; index != next + 1; index++) {
		u64 distance;

		if (!series_get(series, index, &stored) || stored.time < running->start ||
		    stored.time >= running->end)
			continue;
		distance = MAX(stored.time, time) - MIN(stored.time, time);
		if (distance > stored.period_ns || distance >= nearest)
			continue;
		nearest = distance;
		*sample = (struct cpu_sample){ stored.time, stored.period_ns, stored.serial,
					       samples->stacks->pdata[stored.stack] };
	}
	return nearest != UINT64_MAX;
}

const struct full_stack *samples_of_sleep(struct samples *samples, const struct thread *thread,
					  const struct interval *sleep)
{
	struct actor_stacks *own = slots_get(&samples->actors, thread->index);
	struct stored_stack stored;
	u64 index;

	if (!own || sleep->start >= sleep->end)
		return NULL;
	if (find_first(&own->asleep, sleep->start, sleep->start + 1, &index) &&
	    series_get(own->asleep.series, index, &stored))
		return samples->stacks->pdata[stored.stack];
	return sleep->start == samples->timeline->trace->from ? own->first_sleep : NULL;
}
