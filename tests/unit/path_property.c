// SPDX-License-Identifier: GPL-2.0-only
/*
 * A seeded scheduler is simulated one microsecond at a time, and notes each
 * thread's state and waker as it goes. The critical path is then worked out for
 * each microsecond on its own, and must be what the walk finds.
 */
#include "test.h"
#include "written/schedule.h"

#define SEEDS 60
#define THREADS 7 /* with the idle task, 0 */
#define CPUS 3
#define TICKS 1500

struct simulation {
	struct schedule *schedule;
	GRand *random;
	u32 drop_percent;
	u32 on_cpu[CPUS];
	enum state now[THREADS];
	u32 asleep_since[THREADS];
	bool has_run[THREADS]; /* for a whole tick since it got its CPU */
	u8 state[THREADS][TICKS];
	u8 waker[THREADS][TICKS];
};

static u32 pick(struct simulation *sim, u32 count)
{
	return g_rand_int_range(sim->random, 0, (gint32)count);
}

static void record(struct simulation *sim, const struct event *ev)
{
	if (pick(sim, 100) >= sim->drop_percent)
		schedule_add(sim->schedule, ev);
}

static void wake_someone(struct simulation *sim, u32 tick, u32 cpu)
{
	static const enum state states[] = { STATE_BLOCKED, STATE_TIMER, STATE_DISK, STATE_NETWORK,
					     STATE_INTERRUPT };
	u32 current = sim->on_cpu[cpu], target = 1 + pick(sim, THREADS - 1);
	enum wl_cause cause = sim->has_run[current] && pick(sim, 4) ? WL_CAUSE_TASK :
								      1 + pick(sim, 4);

	if (sim->now[target] != STATE_BLOCKED)
		return;
	record(sim, EV(SCHED_WAKING, tick, cpu, current, .sched_waking = { target, cpu, cause }));
	for (u32 t = sim->asleep_since[target]; t < tick; t++) {
		sim->state[target][t] = states[cause];
		sim->waker[target][t] = cause == WL_CAUSE_TASK ? current : 0;
	}
	sim->now[target] = STATE_RUNNABLE;
}

static void reschedule(struct simulation *sim, u32 tick, u32 cpu)
{
	u32 previous = sim->on_cpu[cpu], next = pick(sim, THREADS), other = (cpu + 1) % CPUS;
	bool sleeps = previous && pick(sim, 3);
	bool woken_early = sleeps && sim->has_run[sim->on_cpu[other]] && !pick(sim, 8);

	if (sim->now[next] != STATE_RUNNABLE)
		next = 0;
	if (next == previous)
		return;
	if (woken_early)
		record(sim, EV(SCHED_WAKING, tick, other, sim->on_cpu[other],
			       .sched_waking = { previous, cpu }));
	record(sim, EV(SCHED_SWITCH, tick, cpu, previous,
		       .sched_switch = { next, sleeps ? WL_STATE_SLEEPING : WL_STATE_RUNNABLE }));
	sim->now[previous] = sleeps && !woken_early ? STATE_BLOCKED : STATE_RUNNABLE;
	sim->asleep_since[previous] = tick;
	sim->has_run[previous] = false;
	sim->now[next] = STATE_RUNNING;
	sim->on_cpu[cpu] = next;
}

static struct simulation *simulate(u32 seed, u32 drop_percent)
{
	struct simulation *sim = g_new0(struct simulation, 1);

	sim->schedule = schedule_create();
	sim->random = g_rand_new_with_seed(seed);
	sim->drop_percent = drop_percent;
	for (u32 tid = 1; tid < THREADS; tid++) {
		schedule_asleep(sim->schedule, tid, "thread");
		sim->now[tid] = STATE_BLOCKED;
	}
	for (u32 tick = 0; tick < TICKS; tick++) {
		for (u32 cpu = 0; tick && cpu < CPUS; cpu++) {
			if (!pick(sim, 6))
				wake_someone(sim, tick, cpu);
			if (!pick(sim, 5))
				reschedule(sim, tick, cpu);
		}
		for (u32 tid = 1; tid < THREADS; tid++) {
			sim->state[tid][tick] = sim->now[tid];
			sim->has_run[tid] = sim->now[tid] == STATE_RUNNING;
		}
	}
	/* Each runs once more, or one that was woken early would seem to sleep on. */
	for (u32 tid = 1; tid < THREADS; tid++)
		if (sim->now[tid] == STATE_RUNNABLE)
			schedule_switch(sim->schedule, TICKS, CPUS + tid, 0, WL_STATE_RUNNABLE,
					tid);
	schedule_add(sim->schedule, EV(CPU_FREQUENCY, TICKS, 0, WL_TID_OTHER));
	schedule_load(sim->schedule);
	return sim;
}

static u64 ticks_in(const struct simulation *sim, u32 tid, enum state state)
{
	u64 count = 0;

	for (u32 tick = 0; tick < TICKS; tick++)
		count += sim->state[tid][tick] == state;
	return count;
}

/* The first microsecond at which the path is wrong, or -1. */
static s64 first_mistake(const struct simulation *sim, u32 root, json_t *path)
{
	json_t *segment;
	size_t i;

	json_array_foreach(j_array(path, "segments"), i, segment) {
		for (s64 tick = j_int(segment, "start_ns") / 1000;
		     tick < j_int(segment, "end_ns") / 1000; tick++) {
			u32 tid = root;

			while (sim->waker[tid][tick])
				tid = sim->waker[tid][tick];
			if (tid != j_int(segment, "tid") ||
			    strcmp(state_names[sim->state[tid][tick]], j_str(segment, "state")) !=
				    0)
				return tick;
		}
	}
	return -1;
}

TEST(every_thread_spends_in_each_state_what_was_simulated)
{
	for (u32 seed = 1; seed <= SEEDS; seed++) {
		struct simulation *sim = simulate(seed, 0);

		for (u32 tid = 1; tid < THREADS; tid++) {
			for (int state = 0; state < NR_STATES; state++) {
				ASSERT_EQ(ticks_in(sim, tid, state),
					  schedule_time_in(sim->schedule, tid, state))
				TH_LOG("seed %u, thread %u, %s", seed, tid, state_names[state]);
			}
		}
	}
}

TEST(every_microsecond_of_a_path_is_the_simulated_one)
{
	for (u32 seed = 1; seed <= SEEDS; seed++) {
		struct simulation *sim = simulate(seed, 0);
		u32 root = 1 + pick(sim, THREADS - 1), from = pick(sim, TICKS / 3);
		u32 to = TICKS - pick(sim, TICKS / 3);

		ASSERT_EQ(-1, first_mistake(sim, root,
					    schedule_path(sim->schedule, root, from, to, seed % 2)))
		TH_LOG("seed %u", seed);
	}
}

TEST(paths_walked_together_sum_to_what_they_do_apart)
{
	for (u32 seed = 1; seed <= SEEDS / 4; seed++) {
		struct schedule *s = simulate(seed, 0)->schedule;

		ASSERT_STREQ(schedule_sum_of_spans(s, seed, false),
			     schedule_sum_of_spans(s, seed, true));
	}
}

TEST(with_events_missing_every_nanosecond_is_still_accounted_for)
{
	u64 unknown = 0;

	for (u32 seed = 1; seed <= SEEDS; seed++) {
		struct schedule *s = simulate(seed, 1 + seed % 30)->schedule;

		for (u32 tid = 1; tid < THREADS; tid++) {
			u64 total = 0;

			for (int state = 0; state < NR_STATES; state++)
				total += schedule_time_in(s, tid, state);
			ASSERT_EQ(TICKS, total);
			unknown += schedule_time_in(s, tid, STATE_UNKNOWN);
		}
		for (u32 cpu = 0; cpu < CPUS; cpu++) {
			struct occupancy occupancy;
			u64 at = 0;

			for (u64 i = 0;
			     series_get(timeline_cpu(s->timeline, 0, cpu), i, &occupancy);
			     i++, at = occupancy.end)
				ASSERT_EQ(at, occupancy.start);
			ASSERT_EQ(US(TICKS), at);
		}
		schedule_path(s, 1 + seed % (THREADS - 1), 0, TICKS, false);
	}
	EXPECT_GT(unknown, 0);
}

TEST_HARNESS_MAIN
