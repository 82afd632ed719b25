/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a change would gain: the recording is played forwards again, with each thread doing what
 * it did and waiting for what it waited for, but with some of that taking less time.
 *
 *	exchanges = exchanges_create(timeline);
 *	err = timeline_load(timeline) ?: predictor_create(paths, exchanges, &span, &predictor);
 *	prediction = predict(predictor, &scenario);
 */
#ifndef ANALYSIS_PREDICTION_PREDICTION_H
#define ANALYSIS_PREDICTION_PREDICTION_H

#include "analysis/path/path.h"
#include "analysis/prediction/exchanges.h"

enum target_kind {
	TARGET_FUNCTION, /* with its callees, and its waits for timers, disks and outsiders */
	TARGET_THREAD, /* by name, id, or both as in "cc1/42" */
	TARGET_WAIT, /* by its syscall or its state */
	TARGET_COMMAND, /* the processes with this text in their command line, and their descendants */
	NR_TARGET_KINDS
};

extern const char *const target_kind_names[NR_TARGET_KINDS];

struct target {
	enum target_kind kind; /* NR_TARGET_KINDS until predictor_resolve() has chosen */
	const char *name;
};

struct speedup {
	struct target target;
	double factor; /* 2 halves its time */
};

struct scenario {
	const struct speedup *speedups;
	u32 nr_speedups;
	u32 cpus; /* 0 for as many as there were */
	const struct target *removed; /* a part of the path, which then takes no time; or NULL */
};

/* A part of the critical path. */
struct critical_part {
	struct target target;
	const char *comm;
	enum state state;
	u64 ns;
	bool is_whole; /* all that the threads of this name do, whatever their functions */
};

/* Reasons not to trust a prediction. */
enum doubt {
	DOUBT_SHARED_WORK, /* threads that ended together no longer do; they may share work out */
	DOUBT_SIZED_BY_CPUS, /* it has a thread for each CPU, and may have more */
	DOUBT_SAME_JOBS, /* on more CPUs, make or its like is taken to run no more jobs at once */
	DOUBT_GOROUTINES,
	DOUBT_POLLING,
	DOUBT_OUTSIDERS, /* much of the time is waiting for what was not recorded */
	DOUBT_GAPS,
	DOUBT_FEW_SAMPLES,
	DOUBT_POOR_REPLAY, /* with no change, the replay is far from the recording */
	NR_DOUBTS
};

struct prediction {
	u64 wall_ns;
	u64 replayed_ns; /* with no change; the prediction is corrected by wall_ns over this */
	u64 predicted_ns;
	u32 recorded_cpus;
	GArray *critical; /* struct critical_part, the largest first */
	const char *
		doubts[NR_DOUBTS]; /* the thread or function that each is about, or ""; else NULL */
};

struct candidate {
	struct critical_part part; /* ns is its time on the path as it was */
	u64 ns; /* that, or if it is not on the path, its CPU time */
	u64 max_gain_ns; /* if it took no time at all */
};

struct predictor;

/* The span is one thread's. It fails if that has more than about this many states. */
int predictor_create(struct paths *paths, const struct exchanges *exchanges,
		     const struct path_query *span, u64 max_states, struct predictor **out);
void predictor_destroy(struct predictor *predictor);

/* Gives the target the first kind in which it has any time, unless it has one. False if none. */
bool predictor_resolve(struct predictor *predictor, struct target *target);

struct prediction *predict(struct predictor *predictor, const struct scenario *scenario);
void prediction_destroy(struct prediction *prediction);

/* struct candidate, the most promising first. The caller frees the array. */
GArray *predictor_candidates(struct predictor *predictor, u32 count);

#endif
