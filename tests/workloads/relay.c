// SPDX-License-Identifier: GPL-2.0-only
/*
 * A baton goes from a child through a pipe to a second child, through a mutex to
 * its thread, which sleeps and then waits for a grandchild, and back to main through
 * a pipe. Each runner says how long it had the baton. A bystander spins.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "timing.h"

#define STAGE_NS (150 * MS)

enum stage {
	PIPE,
	MUTEX,
	TIMER,
	CHILD,
	NR_STAGES
};

static struct {
	_Atomic int tid;
	long ns;
} * stages;

static pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static int handover[2], finish[2];

static void run_stage(enum stage stage)
{
	long start;

	stages[stage].tid = gettid();
	mark();
	start = now_ns();
	(stage == TIMER ? sleep_for : spin_for)(STAGE_NS);
	stages[stage].ns = now_ns() - start;
	mark();
}

static void *third_runner(void *unused)
{
	stages[TIMER].tid = gettid();
	pthread_mutex_lock(&baton);
	run_stage(TIMER);
	if (!MUST(fork())) {
		await_sleep_of(stages[TIMER].tid);
		run_stage(CHILD);
		_exit(0);
	}
	wait(NULL);
	MUST(write(finish[1], "", 1));
	return unused;
}

static void second_runner(void)
{
	pthread_t thread;
	char byte;

	pthread_mutex_lock(&baton);
	pthread_create(&thread, NULL, third_runner, NULL);
	stages[MUTEX].tid = gettid();
	MUST(read(handover[0], &byte, 1));
	run_stage(MUTEX);
	pthread_mutex_unlock(&baton);
	pause();
}

static void first_runner(void)
{
	while (!stages[TIMER].tid || !stages[MUTEX].tid)
		sched_yield();
	await_sleep_of(stages[TIMER].tid);
	await_sleep_of(stages[MUTEX].tid);
	await_sleep_of(getppid());
	run_stage(PIPE);
	MUST(write(handover[1], "", 1));
	pause();
}

static void bystander(void)
{
	spin_for(60000 * MS);
}

int main(void)
{
	static const char *const names[] = { "pipe", "mutex", "timer", "child" };
	pid_t busy, first, second;
	char byte;

	stages = mmap(NULL, NR_STAGES * sizeof(*stages), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	MUST(pipe(handover));
	MUST(pipe(finish));
	busy = start_process(bystander);
	first = start_process(first_runner);
	second = start_process(second_runner);
	MUST(read(finish[0], &byte, 1));
	kill(second, SIGKILL);
	kill(busy, SIGKILL);
	kill(first, SIGKILL);
	for (int i = 0; i < NR_STAGES; i++)
		printf("%s_tid=%d %s_ns=%ld ", names[i], stages[i].tid, names[i], stages[i].ns);
	printf("bystander=%d\n", busy);
	return 0;
}
