/* SPDX-License-Identifier: GPL-2.0-only */
/* What the samples within some running time say of it. */
#ifndef ANALYSIS_SAMPLES_BREAKDOWN_H
#define ANALYSIS_SAMPLES_BREAKDOWN_H

#include "analysis/samples/hot_functions.h"

#define BREAKDOWN_CALLERS 3

struct breakdown {
	struct hot_functions *functions; /* in the samples' own time: only their shares count */
	u64 samples;
	u64 ns;
	u64 covered_ns; /* the part of that which the samples speak for */
	/* The innermost callers that most of the time is under, innermost first. */
	const struct symbol *under[BREAKDOWN_CALLERS];
	u32 nr_under;
	/* If only one function can be named. NULL if none has most, or samples are too few to say. */
	const struct symbol *mostly_in;
};

/* stacks holds the samples' periods by struct full_stack. NULL if it is empty. */
struct breakdown *breakdown_create(const struct tally *stacks, u64 samples, u64 ns);
void breakdown_destroy(struct breakdown *breakdown);

#endif
