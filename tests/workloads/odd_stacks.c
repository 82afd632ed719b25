// SPDX-License-Identifier: GPL-2.0-only
/* odd_stacks SCENARIO 1: allocates 321 bytes where memory near a stack cannot be read. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#define NAMED __attribute__((noipa))
#define STACK_SIZE (1L << 16)

static void *volatile kept;
static sigjmp_buf recovered;

static NAMED void leak(void)
{
	kept = malloc(321);
}

static void on_overflow(int number __attribute__((unused)))
{
	leak();
	siglongjmp(recovered, 1);
}

/* Its frames are so large that the stack pointer is in the guard page when one faults. */
static NAMED int recurse(long left)
{
	volatile char room[2000];

	room[0] = 1;
	return left ? recurse(left - 1) + room[0] : 0;
}

static void *overflow(void *unused)
{
	static char stack[STACK_SIZE];
	struct sigaction action = { .sa_handler = on_overflow, .sa_flags = SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGSEGV, &action, NULL);
	if (!sigsetjmp(recovered, 1))
		exit(recurse(1L << 20));
	return unused;
}

/* A coroutine runs in the lower half of a sigaltstack whose upper half is gone. */
static void reuse_signal_stack(void)
{
	char *stack = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t caller, coroutine;

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = 2 * STACK_SIZE }, NULL);
	mprotect(stack + STACK_SIZE, STACK_SIZE, PROT_NONE);
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, leak, 0);
	swapcontext(&caller, &coroutine);
}

int main(int argc, char **argv)
{
	struct rlimit limit;
	pthread_t thread;

	if (argc < 2)
		return 2;
	getrlimit(RLIMIT_STACK, &limit);
	limit.rlim_cur = 1 << 20;
	setrlimit(RLIMIT_STACK, &limit);
	if (!strcmp(argv[1], "overflow"))
		overflow(NULL);
	else if (!strcmp(argv[1], "reuse"))
		reuse_signal_stack();
	else if (!pthread_create(&thread, NULL, overflow, NULL))
		pthread_join(thread, NULL);
	return !kept;
}
