// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gets itself held up by the kernel, and prints what its own clocks and counters saw of that.
 *
 *	stalled spin MS THREADS		the first thread's figures
 *	stalled wake MS			naps beside a spinning child process
 *	stalled major FILE PAGES	touches pages that are not in the page cache
 *	stalled minor MS		touches fresh memory
 *	stalled swap PAGES RECLAIM	touches pages that it has had swapped out through that file
 *	stalled write FILE MIB
 *	stalled grow MIB
 *
 * If $CPU_STAT names a file, that is printed too, as it is at the end.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "timing.h"

#define PAGE 4096L
#define MIB (1L << 20)
#define STRIDE 16 /* pages: what a fault may map around its own */
#define NAP_NS (2 * MS)

static struct figures {
	long wall_ns, cpu_ns, queued_ns, minor, major;
} total;

static long queued_ns(void)
{
	char text[128] = "";
	int fd = (int)MUST(open("/proc/thread-self/schedstat", O_RDONLY));

	MUST(read(fd, text, sizeof(text) - 1));
	close(fd);
	return strtol(strchr(text, ' '), NULL, 10);
}

/* -1 begins a measured part, and 1 ends it. */
static void measure(long sign)
{
	struct rusage usage;

	if (sign > 0)
		total.wall_ns += now_ns();
	getrusage(RUSAGE_THREAD, &usage);
	total.minor += sign * usage.ru_minflt;
	total.major += sign * usage.ru_majflt;
	total.queued_ns += sign * queued_ns();
	total.cpu_ns += sign * clock_now(CLOCK_THREAD_CPUTIME_ID);
	if (sign < 0)
		total.wall_ns -= now_ns();
}

static char *map(long size, int fd)
{
	char *memory = mmap(NULL, size, PROT_READ | (fd < 0 ? PROT_WRITE : 0),
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, size, MADV_NOHUGEPAGE);
	MUST(madvise(memory, size, MADV_RANDOM));
	return memory;
}

static void dirty(volatile char *memory, long size)
{
	for (long at = 0; at < size; at += PAGE)
		memory[at] = 1;
}

static void *spin_for_ever(void *unused)
{
	for (;;)
		spin_for(MS);
	return unused;
}

static void spin(long ms, long threads)
{
	pthread_t thread;

	while (--threads > 0)
		pthread_create(&thread, NULL, spin_for_ever, NULL);
	measure(-1);
	spin_for(ms * MS);
	measure(1);
}

static void wake(long ms)
{
	pid_t child = (pid_t)MUST(fork());

	if (!child)
		spin_for_ever(NULL);
	measure(-1);
	for (long end = now_ns() + ms * MS; now_ns() < end;)
		sleep_for(NAP_NS);
	measure(1);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void touch(const volatile char *memory, long pages, long stride)
{
	measure(-1);
	for (long page = 0; page < pages; page++)
		(void)memory[page * stride * PAGE];
	measure(1);
}

static void major(const char *path, long pages)
{
	int fd = (int)MUST(open(path, O_RDONLY));

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	touch(map(pages * STRIDE * PAGE, fd), pages, STRIDE);
}

static void minor(long ms)
{
	while (total.wall_ns < ms * MS) {
		char *memory = map(64 * MIB, -1);

		measure(-1);
		dirty(memory, 64 * MIB);
		measure(1);
		munmap(memory, 64 * MIB);
	}
}

static void swap(long pages, const char *reclaim)
{
	int fd = (int)MUST(open(reclaim, O_WRONLY));
	unsigned char resident = 1;
	char *memory;

	/* Or the program's other pages would be swapped in too, each time round the loop. */
	MUST(mlockall(MCL_CURRENT));
	memory = map(pages * PAGE, -1);
	dirty(memory, pages * PAGE);
	/* A page that has been written out stays in memory until reclaim comes by again. */
	while (resident & 1) {
		MUST(madvise(memory, pages * PAGE, MADV_PAGEOUT));
		sleep_for(100 * MS);
		if (write(fd, "1G", 2) < 0)
			sleep_for(MS);
		MUST(mincore(memory + pages / 2 * PAGE, PAGE, &resident));
	}
	touch(memory, pages, 1);
}

static void write_file(const char *path, long mib)
{
	static char block[64 << 10];
	int fd = (int)MUST(open(path, O_WRONLY));

	measure(-1);
	for (long done = 0; done < mib * MIB; done += sizeof(block))
		MUST(write(fd, block, sizeof(block)));
	measure(1);
}

static void grow(long mib)
{
	char *memory = map(mib * MIB, -1);

	measure(-1);
	dirty(memory, mib * MIB);
	measure(1);
}

static void print_file(const char *path)
{
	char text[1024];
	int fd = (int)MUST(open(path, O_RDONLY));

	fwrite(text, 1, MUST(read(fd, text, sizeof(text))), stdout);
}

int main(int argc, char **argv)
{
	const char *what = argc > 2 ? argv[1] : "";
	long first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	long second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

	/* So that measuring takes no faults of its own later. */
	queued_ns();
	if (!strcmp(what, "spin"))
		spin(first, second);
	else if (!strcmp(what, "wake"))
		wake(first);
	else if (!strcmp(what, "major"))
		major(argv[2], second);
	else if (!strcmp(what, "minor"))
		minor(first);
	else if (!strcmp(what, "swap") && argc > 3)
		swap(first, argv[3]);
	else if (!strcmp(what, "write"))
		write_file(argv[2], second);
	else if (!strcmp(what, "grow"))
		grow(first);
	else
		errx(2, "see the source for its usage");
	printf("tid=%d wall_ns=%ld cpu_ns=%ld queued_ns=%ld minor=%ld major=%ld\n", getpid(),
	       total.wall_ns, total.cpu_ns, total.queued_ns, total.minor, total.major);
	if (getenv("CPU_STAT"))
		print_file(getenv("CPU_STAT"));
	return 0;
}
