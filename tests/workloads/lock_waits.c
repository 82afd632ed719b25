// SPDX-License-Identifier: GPL-2.0-only
/*
 * lock_waits flock|posix|ofd blocks|polls|gives_up|free: waits for app.lock, which a helper holds
 * while it sleeps. Unless it is free, the lock is taken before the gate is passed.
 *
 * lock_waits inode|directory|position|mmap: waits for that lock of the kernel's. A thread holds it
 * in a syscall whose buffer is missing, until a userfaultfd supplies it; mmap_lock, which is let go
 * for that, is held while many pages are populated.
 */
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/resource.h>

#include "planted.h"

#define HOLD_NS (300 * MS)
#define PAUSE_NS (20 * MS)
#define PAGE 4096

static const char *kind, *how;

static int take(int fd, int blocks)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = 100, .l_len = 10 };

	if (!strcmp(kind, "flock"))
		return !flock(fd, LOCK_EX | (blocks ? 0 : LOCK_NB));
	if (!strcmp(kind, "posix"))
		return !fcntl(fd, blocks ? F_SETLKW : F_SETLK, &range);
	return !fcntl(fd, blocks ? F_OFD_SETLKW : F_OFD_SETLK, &range);
}

static int open_lock(void)
{
	return (int)MUST(open("app.lock", O_RDWR | O_CREAT, 0600));
}

static void hold_file_lock(void)
{
	int fd = open_lock();

	if (strcmp(how, "free") != 0)
		take(fd, 1);
	tell(to_waiter);
	await_waiter();
	sleep_for(HOLD_NS);
	if (!strcmp(how, "gives_up"))
		hear(to_helper);
	close(fd);
}

static void wait_for_file_lock(void)
{
	long began, tries = 0;
	int fd;

	start_helper(hold_file_lock);
	hear(to_waiter);
	pass_gate();
	fd = open_lock();
	tell(to_helper);
	began = now_ns();
	while (!take(fd, !strcmp(how, "blocks")) && (strcmp(how, "gives_up") != 0 || tries < 10)) {
		sleep_for(PAUSE_NS);
		tries++;
	}
	printf("waited_ns=%ld tries=%ld\n", now_ns() - began, tries);
	tell(to_helper);
	end_helper();
}

static int fault_fd, shared_fd;
static char *missing;

static void *hold_kernel_lock(void *unused)
{
	prctl(PR_SET_NAME, "holder");
	printf("holder=%d\n", gettid());
	if (!strcmp(kind, "directory"))
		MUST(syscall(SYS_getdents64, shared_fd, missing, PAGE));
	else
		MUST(write(shared_fd, missing, PAGE));
	return unused;
}

static void *supply_page(void *unused)
{
	struct uffdio_zeropage page = { .range = { (unsigned long)missing, PAGE } };

	await_waiter();
	sleep_for(HOLD_NS);
	MUST(ioctl(fault_fd, UFFDIO_ZEROPAGE, &page));
	return unused;
}

/* A recorder that puts its trace into the current one would queue for that one's lock too. */
static int open_own_directory(void)
{
	char name[] = "locked-XXXXXX";
	int fd = (int)MUST(open(mkdtemp(name) ?: "", O_RDONLY));

	MUST(mkdirat(fd, "entry", 0700));
	return fd;
}

static void wait_behind_fault(void)
{
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	int is_directory = !strcmp(kind, "directory"), own_fd = open_lock();
	pthread_t holder, supplier;
	struct uffd_msg fault;
	long began;

	missing = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	range.range = (struct uffdio_range){ (unsigned long)missing, PAGE };
	fault_fd = (int)MUST(syscall(SYS_userfaultfd, 0));
	MUST(ioctl(fault_fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	MUST(ioctl(fault_fd, UFFDIO_REGISTER, &range));
	shared_fd = is_directory ? open_own_directory() : open_lock();
	pthread_create(&supplier, NULL, supply_page, NULL);
	pthread_create(&holder, NULL, hold_kernel_lock, NULL);
	MUST(read(fault_fd, &fault, sizeof(fault)));
	tell(to_helper);
	began = now_ns();
	if (is_directory)
		MUST(unlinkat(shared_fd, "entry", AT_REMOVEDIR));
	else
		MUST(write(strcmp(kind, "inode") ? shared_fd : own_fd, "x", 1));
	printf("waited_ns=%ld\n", now_ns() - began);
	pthread_join(holder, NULL);
	pthread_join(supplier, NULL);
}

static _Atomic int has_waited_enough;

static void *populate(void *unused)
{
	size_t size = 32 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	prctl(PR_SET_NAME, "holder");
	printf("holder=%d\n", gettid());
	madvise(memory, size, MADV_NOHUGEPAGE);
	while (!has_waited_enough) {
		MUST(madvise(memory, size, MADV_POPULATE_WRITE));
		MUST(madvise(memory, size, MADV_DONTNEED));
	}
	return unused;
}

static long count_sleeps(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

static void wait_for_mmap_lock(void)
{
	char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long waited = 0;
	pthread_t holder;

	pthread_create(&holder, NULL, populate, NULL);
	for (int times = 0; times < 10; sleep_for(MS)) {
		long sleeps = count_sleeps(), began = now_ns();

		MUST(mprotect(page, PAGE, PROT_READ));
		waited += now_ns() - began;
		times += count_sleeps() != sleeps;
	}
	has_waited_enough = 1;
	printf("waited_ns=%ld\n", waited);
	pthread_join(holder, NULL);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: lock_waits KIND [HOW]");
	kind = argv[1];
	how = argv[2];
	if (how) {
		wait_for_file_lock();
		return 0;
	}
	puts("helper_awake_ns=0");
	MUST(pipe(to_helper));
	waiter = getpid();
	pass_gate();
	if (!strcmp(kind, "mmap"))
		wait_for_mmap_lock();
	else
		wait_behind_fault();
	return 0;
}
