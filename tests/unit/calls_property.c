// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeded programs with threads, coroutines, exceptions and sleeps. The truth is
 * kept another way than the analysis goes: every tick is added to every open call.
 */
#include "test.h"
#include "written/call_script.h"

#define FUNCTIONS 6
#define THREADS 3
#define STACKS (THREADS + 4)
#define MAX_DEPTH 12
#define STEPS 1500

static const char *const names[FUNCTIONS] = { "a", "b", "c", "d", "e", "f" };

struct model_stack {
	int functions[MAX_DEPTH];
	int depth;
};

struct sighting {
	u64 time;
	int thread;
	struct model_stack stack;
};

struct model {
	struct script *script;
	GRand *rand;
	u64 from, to; /* only ticks and entries in this window count */
	struct model_stack stacks[STACKS];
	int running[THREADS]; /* a stack; the first ones are the threads' own */
	u64 calls[FUNCTIONS];
	struct call_times total[FUNCTIONS];
	struct call_times self[FUNCTIONS];
	GArray *entries; /* the times at which "a" was entered */
	GArray *sightings;
};

static int pick(struct model *m, int below)
{
	return g_rand_int_range(m->rand, 0, below);
}

/* All threads but the one that is given are on their CPUs. */
static void tick(struct model *m, u64 start, u64 length, int thread, enum call_part part)
{
	length = CLAMP(start + length, m->from, m->to) - CLAMP(start, m->from, m->to);
	for (int i = 0; i < STACKS; i++) {
		const struct model_stack *stack = &m->stacks[i];
		enum call_part its = CALL_SUSPENDED;
		u32 seen = 0;

		for (int t = 0; t < THREADS; t++)
			if (m->running[t] == i)
				its = t == thread ? part : CALL_CPU;
		for (int level = 0; level < stack->depth; level++)
			seen |= 1U << stack->functions[level];
		for (int f = 0; f < FUNCTIONS; f++)
			m->total[f].ns[its] += seen >> f & 1 ? length : 0;
		if (stack->depth)
			m->self[stack->functions[stack->depth - 1]].ns[its] += length;
	}
}

static u64 context_of(int stack)
{
	return stack < THREADS ? 0 : stack;
}

static u64 sp_of(int stack, int level)
{
	/* Goroutines all show the same addresses. */
	return stack < THREADS ? SP(level) - (UINT64_C(64) << 20) * stack : 9000 - 64UL * level;
}

static void switch_stack(struct model *m, int thread)
{
	int next = pick(m, 3) ? THREADS + pick(m, STACKS - THREADS) : thread;

	for (int t = 0; t < THREADS; t++)
		if (m->running[t] == next)
			return;
	m->running[thread] = next;
	script_switch_stack(m->script, 0, context_of(next));
}

static void doze(struct model *m, int thread)
{
	static const enum call_part parts[] = { CALL_TIMER, CALL_DISK, CALL_NETWORK,
						CALL_INTERRUPT };
	u64 asleep = 1 + pick(m, 500), runnable = pick(m, 20);
	int cause = pick(m, 4);

	tick(m, m->script->now, asleep, thread, parts[cause]);
	tick(m, m->script->now + asleep, runnable, thread, CALL_RUNNABLE);
	script_sleep(m->script, asleep, WL_CAUSE_TIMER + cause, runnable);
}

static void enter(struct model *m, int index)
{
	struct model_stack *stack = &m->stacks[index];
	int function = pick(m, FUNCTIONS);
	bool counts = m->script->now >= m->from && m->script->now <= m->to;

	script_enter(m->script, 0, names[function], sp_of(index, stack->depth), 0);
	stack->functions[stack->depth++] = function;
	m->calls[function] += counts;
	if (!function && counts)
		g_array_append_val(m->entries, m->script->now);
}

static void step(struct model *m)
{
	int thread = pick(m, THREADS), index = m->running[thread], action = pick(m, 20);
	struct model_stack *stack = &m->stacks[index];
	u64 length = pick(m, 4) ? pick(m, 100) : 0;

	if (length) {
		struct sighting sighting = { m->script->now, thread, *stack };

		g_array_append_val(m->sightings, sighting);
	}
	tick(m, m->script->now, length, -1, CALL_CPU);
	m->script->now += length;
	m->script->tid = 100 + thread;
	m->script->context = context_of(index);

	/* An exception skips some exits, and the next entry or exit gives that away. */
	if (action >= 18 && stack->depth > 1)
		stack->depth = 1 + pick(m, stack->depth - 1);
	if (action < 2) {
		switch_stack(m, thread);
	} else if (action < 4) {
		doze(m, thread);
	} else if (stack->depth < MAX_DEPTH && (!stack->depth || action % 2 || action == 4)) {
		enter(m, index);
	} else {
		stack->depth--;
		script_leave(m->script, 0,
			     pick(m, 2) ? names[stack->functions[stack->depth]] : NULL,
			     sp_of(index, stack->depth), 0);
	}
}

static void simulate(struct model *m, u32 seed, u64 from, u64 to)
{
	*m = (struct model){ script_create(false), g_rand_new_with_seed(seed), from, to };
	m->entries = g_array_new(FALSE, FALSE, sizeof(u64));
	m->sightings = g_array_new(FALSE, FALSE, sizeof(struct sighting));
	for (int t = 0; t < THREADS; t++) {
		script_start_thread(m->script, 100, 100 + t, "worker");
		m->running[t] = t;
	}
	for (int i = 0; i < STEPS; i++)
		step(m);
	SCRIPT_ADD(m->script, CPU_FREQUENCY);
	script_analyse_window(m->script, from, to);
}

static void compare_times(struct model *m, u32 seed)
{
	for (int f = 0; f < FUNCTIONS; f++) {
		const struct call_totals *seen = &script_function(m->script, names[f])->totals;

		if (seen->calls != m->calls[f])
			test_fail("seed %u: the calls of %s differ", seed, names[f]);
		for (int part = 0; part < NR_CALL_PARTS; part++)
			if (seen->total.ns[part] != m->total[f].ns[part] ||
			    seen->self.ns[part] != m->self[f].ns[part])
				test_fail("seed %u: %s has %" PRIu64 " ns of %s, not %" PRIu64,
					  seed, names[f], seen->total.ns[part],
					  call_part_names[part], m->total[f].ns[part]);
	}
}

TEST(counts_and_times_equal_the_models)
{
	struct model m;

	for (u32 seed = 1; seed <= 100; seed++) {
		simulate(&m, seed, 0, UINT64_MAX);
		compare_times(&m, seed);
		ASSERT_GT(m.script->reported->len, STEPS / 4);
	}
}

TEST(so_they_do_in_a_window)
{
	struct model m;

	/* To the end, since a sleep that the window cuts short has no known reason. */
	for (u32 seed = 1; seed <= 100; seed++) {
		simulate(&m, seed, 500UL * seed, UINT64_MAX);
		compare_times(&m, seed);
		ASSERT_GT(m.script->reported->len, 0);
	}
}

TEST(the_store_knows_every_stack_and_the_order_of_entries)
{
	struct stored_call call;
	struct model m;

	for (u32 seed = 1; seed <= 20; seed++) {
		simulate(&m, seed, 0, UINT64_MAX);
		for (guint i = 0; i < m.sightings->len; i++) {
			const struct sighting *at = &g_array_index(m.sightings, struct sighting, i);
			g_autoptr(GString) stack = g_string_new(NULL);

			for (int level = 0; level < at->stack.depth; level++)
				g_string_append_printf(stack, "%s%s", level ? ">" : "",
						       names[at->stack.functions[level]]);
			ASSERT_STREQ(stack->str,
				     script_stack_at(m.script, 100 + at->thread, at->time));
		}
		for (guint i = 0; i < m.entries->len; i++) {
			ASSERT_EQ(m.entries->len,
				  call_store_nth(m.script->store, &(struct call_query){ "a" },
						 i + 1, &call));
			ASSERT_EQ(g_array_index(m.entries, u64, i), call.start);
		}
	}
}

static void add_nonsense(struct script *s, GRand *rand)
{
	static const u64 bases[] = { 0, STACK_TOP, STACK_TOP - 65536, 0x10000, 0x20000, UINT64_MAX };
	u64 base = bases[g_rand_int_range(rand, 0, ARRAY_SIZE(bases))];
	u64 sp = base ? base - 1024UL * g_rand_int_range(rand, 0, 6) : 0;
	const char *name = names[g_rand_int_range(rand, 0, 3)];
	u32 kind = g_rand_int_range(rand, 0, 100),
	    flags = g_rand_int_range(rand, 0, 8) & g_rand_int(rand);

	s->now += g_rand_int_range(rand, 0, 5);
	s->tid = g_rand_int_range(rand, 100, 103);
	s->context = g_rand_int_range(rand, 0, 4) ? 0 : g_rand_int_range(rand, 1, 4);
	if (kind < 45)
		script_enter(s, 0, name, sp, flags);
	else if (kind < 80)
		script_leave(s, 0, kind % 5 ? name : NULL, sp, flags);
	else if (kind < 85)
		script_switch_stack(s, 0, s->context);
	else if (kind < 92)
		script_span(s, 0, kind % 2, name, flags);
	else if (kind < 94)
		SCRIPT_ADD(s, STACK_UNWOUND, .stack_unwound = { sp, s->context });
	else if (kind < 95)
		SCRIPT_ADD(s, LOST, .lost = { .count = 1, .duration_ns = 10UL * flags });
	else if (kind < 96)
		SCRIPT_ADD(s, SCHED_PROCESS_EXEC, .sched_process_exec.old_tid = s->tid);
	else if (kind < 97)
		SCRIPT_ADD(s, SCHED_PROCESS_FORK, .sched_process_fork.child_tid = 100 + flags);
	else if (kind < 98)
		SCRIPT_ADD(s, SCHED_SWITCH, .sched_switch = { 100 + flags, flags });
	else
		script_sleep(s, 7, WL_CAUSE_TIMER, 1);
	if (!g_rand_int_range(rand, 0, 50))
		g_array_index(s->events, struct event, s->events->len - 1).flags = EVENT_CONTEXT;
}

TEST(nonsense_still_nests_and_adds_up)
{
	for (u32 seed = 1; seed <= 300; seed++) {
		struct script *s = script_create(true);
		GRand *rand = g_rand_new_with_seed(seed);

		script_start_thread(s, 100, 101, "second");
		for (int i = 0; i < 600; i++)
			add_nonsense(s, rand);
		script_analyse_window(s, seed % 2 * 100, UINT64_MAX);
		ASSERT_GT(s->reported->len, 100);
	}
}

TEST_HARNESS_MAIN
