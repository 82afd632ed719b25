/* SPDX-License-Identifier: GPL-2.0-only */
/* One playing of a script, with some of it faster. */
#ifndef ANALYSIS_PREDICTION_PLAYBACK_H
#define ANALYSIS_PREDICTION_PLAYBACK_H

#include "analysis/prediction/script.h"

/* Times count from the script's start. Each array is by stretch. */
struct playback {
	const struct script *script;
	const struct scenario *scenario;
	double *ns; /* what it takes now */
	double *started;
	u32 *held_by; /* the stretch whose start it had to wait for, or NO_INDEX */
	double end; /* of the subject */
	/* What a lock adds to that, and a function that holds it. */
	double lock_ns;
	const struct placed_sample *lock_holder;
};

/* NULL for one in the kernel alone. */
static inline const char *sampled_function(const struct full_stack *stack)
{
	return stack->user ? (stack->known_as ?: stack->running_in)->name : NULL;
}

/* speedups.c */
void set_lengths(struct playback *playback);
/* What is left of a sample's time. */
double scenario_weight(const struct scenario *scenario, const struct full_stack *stack);
/* Each sample's part of its pool's time, by these lengths of the stretches. The caller frees it. */
double *sample_times(const struct script *script, const struct scenario *scenario,
		     const double *ns);
bool target_has_time(const struct script *script, const struct target *target);
/* Those that have the function; UINT64_MAX if it was timed, and so needs none. */
u64 samples_of_function(const struct script *script, const char *name);
/* Whose own time a stretch is that has no samples. The shares sum to 1. */
void each_unsampled_part(const struct script *script, const struct stretch *stretch,
			 void (*visit)(void *context, struct target target, double share),
			 void *context);

/* playback.c */
void play(struct playback *playback, u32 cpus);

/* locks.c */
GPtrArray *find_locks(const struct script *script);
void apply_locks(struct playback *playback, const GPtrArray *locks);

/* critical.c */
/* By stretch: how long it took, with its waits for a CPU, if it is on the path. The caller frees it. */
double *critical_times(const struct playback *playback);
/* struct critical_part, the largest first. With off_path, of all CPU time instead. */
GArray *critical_parts(const struct playback *playback, bool off_path);
/* Likewise, of the path's running time by the name of its threads. */
GArray *critical_programs(const struct playback *playback);

/* doubts.c */
void find_doubts(const struct playback *playback, struct prediction *prediction);

#endif
