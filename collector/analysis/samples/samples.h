/* SPDX-License-Identifier: GPL-2.0-only */
/* The stacks that were sampled while threads ran, and those that were taken for long sleeps. */
#ifndef ANALYSIS_SAMPLES_SAMPLES_H
#define ANALYSIS_SAMPLES_SAMPLES_H

#include "analysis/timeline.h"

/* With fewer, a share can be off by more than 20 points. */
#define MIN_TELLING_SAMPLES 25

/* Equal ones are one pointer. */
struct full_stack {
	u32 index;
	const struct stack *user; /* either may be NULL, but not both */
	const struct stack *kernel;
	/* Of the user's part, or NULL: see frames.h. */
	const struct symbol *running_in;
	const struct symbol *known_as;
};

struct cpu_sample {
	u64 time;
	u64 period_ns; /* the CPU time that it stands for */
	u64 serial; /* from 1 */
	const struct full_stack *stack;
};

/* Of a cpu_sample event. A damaged file cannot make it nothing, or overflow a sum. */
static inline u32 sample_period_ns(const struct event *ev)
{
	return CLAMP(ev->cpu_sample.period_ns, 1, UINT32_MAX);
}

/* How much of the time that threads ran these samples of it can speak for. */
u64 time_covered_by_samples(u64 ran_ns, u64 sampled_ns, u64 samples);

struct samples;

/*
 * With keep it joins the pass of the timeline, which must keep KEEP_STATES. Without, it is
 * of use only for its full stacks.
 */
struct samples *samples_create(struct timeline *timeline, bool keep);
void samples_destroy(struct samples *samples);

/* NULL if both are. It lives as long as samples. */
const struct full_stack *samples_join(struct samples *samples, const struct stack *user,
				      const struct stack *kernel);
/* Whether it has Python's frames, which a stack from --stacks lacks. It may be NULL. */
bool stack_outdoes_native(const struct full_stack *stack);
/* Of a cpu_sample or a wait_stack event. */
const struct full_stack *samples_stack_of(struct samples *samples, const struct event *ev);

typedef void (*cpu_sample_fn)(void *context, const struct cpu_sample *sample);

/* Those of a thread, or of a goroutine, with from <= time < to. */
void samples_each(struct samples *samples, const struct thread *actor, u64 from, u64 to,
		  cpu_sample_fn visit, void *context);
/* The one nearest to this time, if it is in the same interval and within its period. */
bool samples_near(struct samples *samples, const struct thread *thread,
		  const struct interval *running, u64 time, struct cpu_sample *sample);
/* The stack that was taken because this sleep was long; else NULL. */
const struct full_stack *samples_of_sleep(struct samples *samples, const struct thread *thread,
					  const struct interval *sleep);

#endif
