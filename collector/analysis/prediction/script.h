/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The recording as a script that can be played at other speeds. Each thread's time is cut into
 * stretches wherever it waits for another, or another for it:
 *
 *	A  |== cpu ==|== cpu ==|-- fixed --|.. free ..|== cpu ==|
 *	             v                                ^ needs
 *	B  |.. free .|========== cpu =================|
 *
 * A free stretch takes no time of its own. The one after it cannot start until its needs are met.
 */
#ifndef ANALYSIS_PREDICTION_SCRIPT_H
#define ANALYSIS_PREDICTION_SCRIPT_H

#include "analysis/prediction/prediction.h"

enum stretch_kind {
	STRETCH_CPU, /* running and runnable */
	STRETCH_FIXED, /* a wait for a timer, a device or an outsider */
	STRETCH_FREE,
};

/* What happens at a stretch's start. */
#define MARK_NEEDS 0x1
#define MARK_IS_NEEDED 0x2

struct stretch {
	u64 start;
	u64 ns; /* of a CPU, or of waiting */
	u64 work_ns; /* the part of that which faster code would shorten */
	const struct full_stack *stack; /* of a fixed one */
	u32 waking_ns; /* the part of ns that it would not take if it had not had to sleep */
	u32 actor;
	u32 pool; /* of a CPU one: those whose samples stand for each other */
	u32 first_need;
	u8 kind; /* enum stretch_kind */
	u8 marks; /* MARK_* */
	u8 state; /* enum state */
};

/* Actors and times at first; the stretches that start at those times once they are known. */
struct need {
	u64 at;
	u64 met_at;
	u64 latency;
	u32 target;
	u32 source;
	u32 children; /* if not 0, it is met once that many of the target's jobs have ended */
};

struct free_span {
	u64 start;
	u64 end;
};

struct actor {
	const struct thread *thread;
	u64 start; /* within the script's span */
	u64 end;
	u32 first; /* stretches; the last has no length */
	u32 last;
	u32 found; /* by the latest script_find() */
	u32 dispatcher; /* the actor whose job it is, or NO_INDEX */
	bool is_awaited; /* something needs its end */
	GArray *free_spans; /* by their ends; these two only while the script is made */
	GArray *cuts;
};

struct placed_sample {
	const struct full_stack *stack;
	u32 stretch;
};

/* A thread slept on a futex until another let it go on. */
struct handoff {
	u64 since;
	u64 sent;
	u64 resumed;
	u32 source;
	u32 target;
};

struct script {
	struct paths *paths;
	struct timeline *timeline;
	u64 from;
	u64 to;
	u32 subject;
	u32 cpus;
	GArray *actors;
	u32 *actor_of; /* by thread; NO_INDEX for those that play no part */
	GArray *stretches;
	GArray *needs; /* by their target */
	GArray *handoffs;
	GArray *samples; /* struct placed_sample, by their stretch */
	u32 nr_pools;
	u64 period_ns;
};

#define actor_at(script, index) (&g_array_index((script)->actors, struct actor, index))
#define stretch_at(script, index) (&g_array_index((script)->stretches, struct stretch, index))
#define need_at(script, index) (&g_array_index((script)->needs, struct need, index))
#define sample_at(script, index) (&g_array_index((script)->samples, struct placed_sample, index))

int script_init(struct script *script, struct paths *paths, const struct exchanges *exchanges,
		const struct path_query *span, u64 max_states);
void script_release(struct script *script);
/* Of the actor with this index, the last stretch that starts at or before this time. */
u32 script_find(const struct script *script, u32 index, u64 time);

/* needs.c: fills in the needs, the handoffs and the actors' free spans. */
void find_needs(struct script *script, const struct exchanges *exchanges);
/* Leaves out one that the recording contradicts. */
void add_need(struct script *script, struct need need);
bool hands_out_jobs(const struct thread *thread);

/* unseen_needs.c: those that no event shows, since nobody had to wait. */
void add_unseen_joins(struct script *script);
void add_queue_bounds(struct script *script);

/* crowding.c. It also sets the script's CPUs. */
struct crowding;
struct crowding *crowding_create(struct script *script);
void crowding_destroy(struct crowding *crowding);
/* How much of this wait for a CPU was not due to the script's own threads. */
u64 wait_for_outsiders(struct crowding *crowding, u64 from, u64 to);

#endif
