// SPDX-License-Identifier: MIT
/* Joining the recording after an exec or a fork, and keeping out of a sandbox's way. */
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "preload.h"

/* The kernel leaves at least this much below the main stack free of mappings. */
#define MAIN_STACK_GAP (128UL << 20)

__thread struct thread_state this_thread;
struct process_state process;
struct lineage lineage;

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

	if (!pthread_getcpuclockid)
		return process.pid; /* no libpthread, so no other thread */
	pthread_getcpuclockid(pthread_self(), &clock);
	return ~(clock >> 3);
}

/* Spread over all 64 bits, and never 0. */
uint64_t unique_number(void)
{
	return add(process.region->serial, 1) * UINT64_C(0x9e3779b97f4a7c15) | 1;
}

/* Not strtoull(), which newer headers rename to a function that older libraries lack. */
static uint64_t read_hexadecimal(const char **text)
{
	static const char digits[] = "0123456789abcdef";
	uint64_t number = 0;

	for (; **text && strchr(digits, **text); ++*text)
		number = number << 4 | (uint64_t)(strchr(digits, **text) - digits);
	return number;
}

static struct shared_region *attach_region(void)
{
	const char *name = getenv(REGION_VARIABLE);
	struct shmid_ds status;
	struct shared_region *region;
	uint64_t largest;
	int id;

	if (!name)
		return NULL;
	id = (int)read_hexadecimal(&name);
	if (*name++ != ':' || shmctl(id, IPC_STAT, &status) || status.shm_segsz < sizeof(*region))
		return NULL;
	region = shmat(id, NULL, 0);
	if (region == MAP_FAILED)
		return NULL;

	process.settings = region->settings;
	process.settings.heap_program[sizeof(process.settings.heap_program) - 1] = '\0';
	largest = process.settings.largest_ring;
	if (process.settings.token != read_hexadecimal(&name) || largest & (largest - 1) ||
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
	/* The kernel puts its random bytes just above the arguments. */
	this_thread.stack_top = &__libc_stack_end ? (uintptr_t)__libc_stack_end :
						    getauxval(AT_RANDOM);
	this_thread.stack_low = this_thread.stack_top -
				(limit.rlim_cur < MAIN_STACK_GAP ? limit.rlim_cur : MAIN_STACK_GAP);
}

static bool in_foreign_namespace(void)
{
	struct stat status;

	if (process.sandboxed)
		return false;
	return !quiet_syscall(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/ns/pid", (long)&status, 0,
			      0) &&
	       status.st_ino != process.settings.pid_namespace;
}

static void announce_exec(void)
{
	static char text[MAX_RECORD_TEXT];
	long size = 0, got, fd;

	if (process.settings.describe) {
		got = readlink("/proc/self/exe", text, sizeof(text) / 2);
		size = got > 0 ? got + 1 : 1;
		fd = quiet_syscall(SYS_openat, AT_FDCWD, (long)"/proc/self/cmdline",
				   O_RDONLY | O_CLOEXEC, 0, 0);
		got = fd < 0 ? 0 :
			       quiet_syscall(SYS_read, fd, (long)text + size, sizeof(text) - size,
					     0, 0);
		size += got > 0 ? got : 0;
		if (fd >= 0)
			quiet_syscall(SYS_close, fd, 0, 0, 0, 0);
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

bool libc_is_complete(void)
{
#define AND_EXISTS(name) &&&(name)
	return true LIBC_REQUIRED(AND_EXISTS);
}

bool process_ready(void)
{
	/* Until libc has set up the environment, it is too early to tell. */
	if (unlikely(!lineage.epoch) && !process.stopped && !this_thread.starting &&
	    (process.region || (libc_is_complete() && environ)))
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
			add(process.region->clockless_processes, 1);
		process.stopped = true;
		lineage.epoch++;
	}
	return (int)syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2],
			    arguments[3]);
}
