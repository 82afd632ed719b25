// SPDX-License-Identifier: MIT
/* Joining the recording after an exec or a fork, and keeping out of a sandbox's way. */
#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload.h"

/* The kernel leaves at least this much below the main stack free of mappings. */
#define MAIN_STACK_GAP (128UL << 20)

__thread struct thread_state this_thread;
struct process_state process;
struct lineage lineage;

extern void *__libc_stack_end;

long quiet_syscall(long number, long a, long b, long c, long d, long e)
{
	int saved = errno;
	long result = syscall(number, a, b, c, d, e, 0L);

	if (result == -1)
		result = -errno;
	errno = saved;
	return result;
}

/* With no syscall: a thread's CPU clock is named after the id that libc keeps. */
pid_t thread_id(void)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	return ~(clock >> 3);
}

/* Spread over all 64 bits, and never 0. */
uint64_t unique_number(void)
{
	return add(process.region->serial, 1) * UINT64_C(0x9e3779b97f4a7c15) | 1;
}

static struct shared_region *attach_region(void)
{
	const char *name = getenv(REGION_VARIABLE);
	struct shmid_ds status;
	struct shared_region *region;
	uint64_t largest;
	char *token;
	int id;

	if (!name)
		return NULL;
	id = (int)strtol(name, &token, 16);
	if (*token != ':' || shmctl(id, IPC_STAT, &status) || status.shm_segsz < sizeof(*region))
		return NULL;
	region = shmat(id, NULL, 0);
	if (region == MAP_FAILED)
		return NULL;

	process.settings = region->settings;
	process.settings.heap_program[sizeof(process.settings.heap_program) - 1] = '\0';
	largest = process.settings.largest_ring;
	if (process.settings.token != strtoull(token + 1, NULL, 16) || largest & (largest - 1) ||
	    largest > status.shm_segsz || ring_offset(largest, NR_RINGS) > status.shm_segsz ||
	    madvise(&lineage, sizeof(lineage), MADV_WIPEONFORK)) {
		shmdt(region);
		return NULL;
	}
	madvise(region, status.shm_segsz, MADV_DONTDUMP);
	return region;
}

static void find_main_stack(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_STACK, &limit);
	this_thread.stack_top = (uintptr_t)__libc_stack_end;
	this_thread.stack_low = this_thread.stack_top -
				(limit.rlim_cur < MAIN_STACK_GAP ? limit.rlim_cur : MAIN_STACK_GAP);
}

static bool in_foreign_namespace(void)
{
	struct stat status;

	if (process.sandboxed)
		return false;
	return !stat("/proc/self/ns/pid", &status) &&
	       status.st_ino != process.settings.pid_namespace;
}

static void announce_exec(void)
{
	static char text[MAX_RECORD_TEXT];
	long size = 0, got;
	int fd;

	if (process.settings.describe) {
		got = readlink("/proc/self/exe", text, sizeof(text) / 2);
		size = got > 0 ? got + 1 : 1;
		fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
		got = fd < 0 ? 0 : read(fd, text + size, sizeof(text) - size);
		size += got > 0 ? got : 0;
		if (fd >= 0)
			close(fd);
	}
	ring_write(RECORD_EXECUTED, getppid(), size, text, size);
}

static void begin_epoch(bool executed)
{
	pid_t parent = process.pid;
	uint64_t none = 0;

	if (in_foreign_namespace()) {
		add(process.region->foreign_processes, 1);
		process.stopped = true;
		return;
	}
	process.pid = process.sandboxed ? thread_id() : getpid();
	lineage.space = unique_number();
	if (!__atomic_compare_exchange_n(&lineage.epoch, &none, lineage.space, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return;
	if (executed) {
		announce_exec();
		objects_changed();
	} else {
		ring_write(RECORD_FORKED, parent, 0, NULL, 0);
	}
}

/* The first call comes from the main thread, while the program is being loaded. */
static void start(void)
{
	static bool loaded;
	bool executed = !loaded;
	int saved = errno;

	this_thread.starting = true;
	loaded = true;
	if (executed) {
		find_main_stack();
		process.region = attach_region();
		process.stopped = !process.region;
	}
	if (!process.stopped)
		begin_epoch(executed);
	this_thread.starting = false;
	errno = saved;
}

bool process_ready(void)
{
	/* Until libc has set up the environment, it is too early to tell. */
	if (unlikely(!lineage.epoch) && !process.stopped && !this_thread.starting &&
	    (process.region || environ))
		start();
	return lineage.epoch && !process.stopped;
}

__attribute__((constructor)) static void on_load(void)
{
	process_ready();
}

/* AddressSanitizer otherwise refuses to run behind a preloaded library. */
const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

/*
 * A process that is about to restrict its syscalls says so here: it needs
 * no_new_privs first, unless it is privileged.
 */
EXPORTED int prctl(int option, ...)
{
	unsigned long arguments[4];
	va_list list;

	va_start(list, option);
	for (int i = 0; i < 4; i++)
		arguments[i] = va_arg(list, unsigned long);
	va_end(list);

	if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP) {
		process_ready();
		process.sandboxed = true;
	}
	/* After either of these, reading the clock is fatal. */
	if ((option == PR_SET_SECCOMP && arguments[0] == SECCOMP_MODE_STRICT) ||
	    (option == PR_SET_TSC && arguments[0] == PR_TSC_SIGSEGV)) {
		if (process_ready())
			add(process.region->lost_without_ring, 1);
		process.stopped = true;
		lineage.epoch++;
	}
	return (int)syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2],
			    arguments[3]);
}
