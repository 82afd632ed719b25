// SPDX-License-Identifier: GPL-2.0-only
/* Runs, sleeps and dies in functions whose callers are known. The first argument says which. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "timing.h"

#define FRAME __attribute__((noipa))
/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")
#define ROUNDS 60
#define NAPPERS 8

static volatile unsigned long sink;
static int *volatile nowhere;
static void (*volatile no_function)(void);

static long cpu_ns(void)
{
	return clock_now(CLOCK_THREAD_CPUTIME_ID);
}

static inline __attribute__((always_inline)) void count_up(long steps)
{
	for (long i = 0; i < steps; i++)
		sink += i;
}

/* In many short rounds, so that one stall of the machine cannot use them all up. */
#define FOR_A_WHILE()                                \
	for (int round = 0; round < ROUNDS; round++) \
		for (long end = cpu_ns() + MS; cpu_ns() < end;)

static FRAME void burns(void)
{
	FOR_A_WHILE()
	count_up(20000);
}

static FRAME void reads_clock(void)
{
	FOR_A_WHILE()
	for (int i = 0; i < 1000; i++)
		sink += now_ns();
}

static FRAME void reads_zeroes(void)
{
	static char buffer[1 << 18];
	int fd = MUST(open("/dev/zero", O_RDONLY));

	FOR_A_WHILE()
	MUST(read(fd, buffer, sizeof(buffer)));
}

static FRAME void descends(int levels) /* NOLINT(misc-no-recursion) */
{
	volatile char locals[16];

	locals[0] = 0;
	if (levels > 1)
		descends(levels - 1);
	else
		burns();
	sink += locals[0];
}

/* In a new thread, the pages in the middle of the array have never been in memory. */
static FRAME void *leaves_hole(void *unused)
{
	volatile char array[64 << 10];

	array[0] = 0;
	burns();
	sink += array[0];
	return unused;
}

/* To a tracer, the page at this place looks like one that is swapped out. */
static FRAME void hides_caller(char *place)
{
	long size = sysconf(_SC_PAGESIZE);
	char *page = place - (unsigned long)place % size;

	MUST(mprotect(page, size, PROT_NONE));
	burns();
	MUST(mprotect(page, size, PROT_READ | PROT_WRITE));
}

static FRAME void is_hidden(void)
{
	volatile char *gap = alloca(2 * sysconf(_SC_PAGESIZE) + sink % 2);

	gap[0] = 0;
	hides_caller((char *)__builtin_frame_address(0) + sizeof(void *));
	STAY();
}

static FRAME void handler(int number)
{
	burns();
	sink += number;
}

static FRAME void is_interrupted(void)
{
	stack_t other = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };

	MUST(sigaltstack(&other, NULL));
	MUST(sigaction(SIGUSR1,
		       &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL));
	raise(SIGUSR1);
	STAY();
}

static FRAME void goes_deep(void)
{
	descends(1000);
	STAY();
}

static pthread_t start_thread(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, NULL))
		errx(1, "no thread");
	return thread;
}

static FRAME void runs(void)
{
	burns();
	reads_clock();
	reads_zeroes();
	goes_deep();
	descends(20000);
	is_interrupted();
	is_hidden();
	pthread_join(start_thread(leaves_hole), NULL);
	STAY();
}

/* With alloca() the frame is found through a register that /proc does not show. */
static FRAME void *never_wakes(void *unused)
{
	char *volatile room = alloca(sink % 64 + 16);

	printf("sleeper=%d\n", gettid());
	sigsuspend(&(sigset_t){});
	return room ? NULL : unused;
}

static FRAME void naps(long ns)
{
	sleep_for(ns);
	STAY();
}

static FRAME void obeys(void)
{
	char command;

	start_thread(never_wakes);
	for (int done = 1; read(STDIN_FILENO, &command, 1) == 1; done++) {
		for (int i = 0; command == 'n' && i < 5; i++)
			naps(20 * MS);
		if (command == 'b')
			burns();
		if (command == 'z')
			reads_zeroes();
		printf("done%d=1\n", done);
	}
}

static long nr_naps;

static FRAME void *naps_often(void *unused)
{
	for (long i = 0; i < nr_naps; i++)
		naps(2 * MS);
	return unused;
}

static FRAME void waits_rarely(void)
{
	for (int i = 0; i < 3; i++)
		sleep_for(120 * MS);
	STAY();
}

static void storm(long count)
{
	pthread_t threads[NAPPERS];
	struct rusage usage;

	nr_naps = count;
	for (int i = 0; i < NAPPERS; i++)
		threads[i] = start_thread(naps_often);
	waits_rarely();
	for (int i = 0; i < NAPPERS; i++)
		pthread_join(threads[i], NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("sleeps=%ld cpu_ns=%ld\n", usage.ru_nvcsw, clock_now(CLOCK_PROCESS_CPUTIME_ID));
}

static FRAME void *sleeps_to_the_end(void *unused)
{
	pause();
	return unused;
}

/* The exit wakes them all at once. */
static void crowd(long count)
{
	char command;

	for (long i = 0; i < count; i++)
		start_thread(sleeps_to_the_end);
	printf("started=%ld\n", count);
	MUST(read(STDIN_FILENO, &command, 1));
}

#define TIMED(name)                        \
	static FRAME long name(long steps) \
	{                                  \
		long start = cpu_ns();     \
		count_up(steps);           \
		return cpu_ns() - start;   \
	}
TIMED(large)
TIMED(medium)
TIMED(small)

/* Three functions take turns, in a cycle of so many microseconds by the clock. */
static void shares(long cycle_us)
{
	long spent[3] = {}, next = now_ns();

	while (spent[0] + spent[1] + spent[2] < 1000 * MS) {
		long start = next;

		next += cycle_us * 1000;
		while (now_ns() < start + cycle_us * 600)
			spent[0] += large(20000);
		while (now_ns() < start + cycle_us * 900)
			spent[1] += medium(20000);
		while (now_ns() < next)
			spent[2] += small(20000);
	}
	printf("large=%ld medium=%ld small=%ld\n", spent[0], spent[1], spent[2]);
}

/* What is taken from a busy thread: the time in which the clock jumps, in nanoseconds a second. */
static void gaps(void)
{
	long start = now_ns(), last = start, lost = 0;
	volatile char locals[12 << 10]; /* as much stack as a database server has */

	for (size_t i = 0; i < sizeof(locals); i++)
		locals[i] = 0;
	for (long now; (now = now_ns()) < start + 1000 * MS; last = now)
		if (now - last > 500 && now - last < MS / 5)
			lost += now - last;
	printf("lost=%ld\n", lost);
}

static FRAME void *writes_to_null(void *unused)
{
	*nowhere = 1;
	return unused;
}

static FRAME void calls_null(void)
{
	no_function();
	STAY();
}

static FRAME void gives_up(void)
{
	abort();
}

static FRAME void is_terminated(void)
{
	raise(SIGTERM);
	STAY();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	if (!strcmp(mode, "runs"))
		runs();
	else if (!strcmp(mode, "obeys"))
		obeys();
	else if (!strcmp(mode, "storm"))
		storm(number);
	else if (!strcmp(mode, "crowd"))
		crowd(number);
	else if (!strcmp(mode, "shares"))
		shares(number);
	else if (!strcmp(mode, "gaps"))
		gaps();
	else if (!strcmp(mode, "write"))
		pthread_join(start_thread(writes_to_null), NULL);
	else if (!strcmp(mode, "call"))
		calls_null();
	else if (!strcmp(mode, "abort"))
		gives_up();
	else if (!strcmp(mode, "overflow"))
		descends(1 << 30);
	else if (!strcmp(mode, "terminate"))
		is_terminated();
	else
		errx(2, "unknown mode");
	return 0;
}
