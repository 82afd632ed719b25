// SPDX-License-Identifier: GPL-2.0-only
/* Threads that share CPUs in awkward ways. The argument names the scenario. */
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "timing.h"

#define ROUNDS 1000

static atomic_int rival_tid, done, turn;
static cpu_set_t allowed;

static void pin(int nth)
{
	cpu_set_t one;

	nth %= CPU_COUNT(&allowed);
	CPU_ZERO(&one);
	for (int cpu = 0; !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, &allowed) && !nth--)
			CPU_SET(cpu, &one);
	MUST(sched_setaffinity(0, sizeof(one), &one));
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void *spin_until_done(void *unused)
{
	rival_tid = gettid();
	while (!done)
		;
	return unused;
}

static void sleeper(void)
{
	for (int i = 0; i < 10; i++)
		sleep_for(10 * MS);
}

static void competitor(void)
{
	long start = clock_now(CLOCK_THREAD_CPUTIME_ID);

	while (clock_now(CLOCK_THREAD_CPUTIME_ID) < start + 100 * MS)
		spin_for(MS);
}

static void ignore(int signal)
{
	(void)signal;
}

/* Each pause sets out to sleep, and finds the signal there already. */
static void signalled(void)
{
	sigset_t none, usr1;

	sigemptyset(&none);
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	signal(SIGUSR1, ignore);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	for (int i = 0; i < 200; i++) {
		raise(SIGUSR1);
		sigsuspend(&none);
		spin_for(MS / 4);
	}
}

static void play(int side)
{
	for (int i = 0; i < ROUNDS; i++) {
		while (turn != side)
			syscall(SYS_futex, &turn, FUTEX_WAIT_PRIVATE, !side, NULL);
		turn = !side;
		syscall(SYS_futex, &turn, FUTEX_WAKE_PRIVATE, 1);
	}
}

static void *play_other_side(void *unused)
{
	pin(1);
	rival_tid = gettid();
	play(1);
	return unused;
}

static void ping_pong(void)
{
	play(0);
}

static void perform(void (*body)(void), void *(*rival)(void *))
{
	pthread_t thread;
	long cpu, sleeps;

	MUST(sched_getaffinity(0, sizeof(allowed), &allowed));
	pin(0);
	pthread_create(&thread, NULL, rival, NULL);
	while (!rival_tid)
		sched_yield();
	sleeps = sleeps_so_far();
	mark();
	cpu = clock_now(CLOCK_THREAD_CPUTIME_ID);
	body();
	cpu = clock_now(CLOCK_THREAD_CPUTIME_ID) - cpu;
	mark();
	sleeps = sleeps_so_far() - sleeps;
	done = 1;
	pthread_join(thread, NULL);
	printf("tid=%d rival=%d cpu_ns=%ld sleeps=%ld\n", gettid(), rival_tid, cpu, sleeps);
}

int main(int argc, char **argv)
{
	const char *scenario = argc == 2 ? argv[1] : "";

	if (!strcmp(scenario, "sleeper"))
		perform(sleeper, spin_until_done);
	else if (!strcmp(scenario, "competitor"))
		perform(competitor, spin_until_done);
	else if (!strcmp(scenario, "signalled"))
		perform(signalled, spin_until_done);
	else if (!strcmp(scenario, "ping-pong"))
		perform(ping_pong, play_other_side);
	else
		errx(2, "which scenario?");
	return 0;
}
