// SPDX-License-Identifier: GPL-2.0-only
/* hooked SCENARIO COUNT [ARGUMENT...]: built with -finstrument-functions; counts its own calls. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))
#define UNSEEN __attribute__((no_instrument_function))

static long count;
static char **arguments;
static volatile long sink, handled;
static sigjmp_buf escape;

static UNSEEN long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static NAMED void leaf(void)
{
	sink++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
	leaf();
}

static NAMED void loop(void)
{
	for (long i = 0; i < count; i++)
		inlined();
}

static long fibonacci(int n)
{
	handled++;
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static NAMED void nap(void)
{
	long start = now_ns();

	usleep(30000);
	printf("inside_ns=%ld\n", now_ns() - start);
}

static NAMED void plain(void)
{
	long start;

	loop();
	sink = fibonacci(12);
	start = now_ns();
	nap();
	printf("outside_ns=%ld fibonacci=%ld\n", now_ns() - start, handled);
}

static NAMED void *worker(void *unused)
{
	leaf();
	return unused;
}

static NAMED void threads(void)
{
	pthread_t thread;

	for (long i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL))
			abort();
}

static NAMED void in_handler(int number)
{
	usleep(200); /* long enough for the collector to come by meanwhile */
	handled += number == SIGALRM;
}

/* The signal stack lies above the interrupted frames. */
static NAMED void signals(void)
{
	struct sigaction action = { .sa_handler = in_handler, .sa_flags = SA_ONSTACK };
	struct itimerval soon = { .it_value.tv_usec = 20 };
	char room[65536];
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room) };
	long leaves = 0;

	sigaltstack(&stack, NULL);
	sigaction(SIGALRM, &action, NULL);
	for (long i = 0; i < count; i++) {
		setitimer(ITIMER_REAL, &soon, NULL);
		for (; handled == i; leaves++)
			leaf();
	}
	printf("leaves=%ld\n", leaves);
}

static NAMED void jumps_out(int number)
{
	handled++;
	siglongjmp(escape, number);
}

static NAMED void after_jumps(void)
{
	sink++;
}

static NAMED void escapes(void)
{
	struct itimerval soon = { .it_value.tv_usec = 20 };

	signal(SIGALRM, jumps_out);
	sigsetjmp(escape, 1);
	if (handled < count) {
		setitimer(ITIMER_REAL, &soon, NULL);
		for (;;)
			leaf();
	}
	for (long i = 0; i < count; i++)
		after_jumps();
}

static NAMED void forks(void)
{
	if (!fork()) {
		loop();
		execl(arguments[0], arguments[0], "loop", "7", NULL);
	}
	loop();
	wait(NULL);
}

static NAMED void crash(void)
{
	loop();
	raise(SIGKILL);
}

static ucontext_t scheduler, coroutine;

static NAMED void yield(void)
{
	swapcontext(&coroutine, &scheduler);
}

static NAMED void in_coroutine(void)
{
	for (long i = 0; i < count; i++)
		yield();
}

static NAMED void resume(void)
{
	swapcontext(&scheduler, &coroutine);
}

static NAMED void coroutines(void)
{
	static char stack[65536];

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &scheduler;
	makecontext(&coroutine, in_coroutine, 0);
	for (long i = 0; i <= count; i++) {
		resume();
		leaf();
	}
}

/* Any syscall but these kills it. */
static NAMED void sandboxed(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
		abort();
	loop();
}

/* The arguments are pairs of a library and its function. */
static NAMED void plugins(void)
{
	for (char **pair = arguments + 3; pair[0]; pair += 2) {
		void *library = dlopen(pair[0], RTLD_NOW);
		int (*function)(void) = library ? dlsym(library, pair[1]) : NULL;

		if (!function)
			abort();
		for (long i = 0; i < count; i++)
			printf("%s=%d\n", pair[1], function());
		dlclose(library);
	}
}

static NAMED void gated(void)
{
	char line[16];

	printf("ready=%d\n", getpid());
	while (read(0, line, sizeof(line)) > 0) {
		loop();
		printf("looped=1\n");
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "loop", loop },	{ "plain", plain },	      { "threads", threads },
		{ "signals", signals }, { "escapes", escapes },	      { "forks", forks },
		{ "crash", crash },	{ "coroutines", coroutines }, { "sandboxed", sandboxed },
		{ "plugins", plugins }, { "gated", gated },
	};

	if (argc < 3)
		return 2;
	count = strtol(argv[2], NULL, 10);
	arguments = argv;
	setvbuf(stdout, NULL, _IONBF, 0);
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	printf("done=1\n");
	return 0;
}
