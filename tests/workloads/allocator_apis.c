// SPDX-License-Identifier: GPL-2.0-only
/*
 * allocator_apis SCENARIO COUNT [wait]: leaks through the functions that only one allocator has,
 * whichever is loaded, or through mappings. It prints what it has left allocated.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))
#define PAGE 4096L
#define MIB (1L << 20)

/* Weak, as in programs that use an allocator only if it is there. */
#define OPTIONAL(type, name, ...) type name(__VA_ARGS__) __attribute__((weak))
OPTIONAL(void *, __libc_malloc, size_t);
OPTIONAL(void *, __libc_realloc, void *, size_t);
OPTIONAL(void, __libc_free, void *);
OPTIONAL(void *, mallocx, size_t, int);
OPTIONAL(void *, rallocx, void *, size_t, int);
OPTIONAL(size_t, xallocx, void *, size_t, size_t, int);
OPTIONAL(void, dallocx, void *, int);
OPTIONAL(void, sdallocx, void *, size_t, int);
OPTIONAL(void *, tc_malloc, size_t);
OPTIONAL(void *, tc_calloc, size_t, size_t);
OPTIONAL(void *, tc_realloc, void *, size_t);
OPTIONAL(int, tc_posix_memalign, void **, size_t, size_t);
OPTIONAL(void *, tc_newarray, size_t);
OPTIONAL(void *, tc_new_aligned, size_t, size_t);
OPTIONAL(void, tc_free_sized, void *, size_t);
OPTIONAL(void, tc_deletearray, void *);
OPTIONAL(void *, mi_malloc, size_t);
OPTIONAL(void *, mi_zalloc_aligned, size_t, size_t);
OPTIONAL(void *, mi_recalloc, void *, size_t, size_t);
OPTIONAL(char *, mi_strdup, const char *);
OPTIONAL(void *, mi_new_n, size_t, size_t);
OPTIONAL(void *, mi_heap_new, void);
OPTIONAL(void *, mi_heap_calloc, void *, size_t, size_t);
OPTIONAL(void *, mi_heap_realloc, void *, void *, size_t);
OPTIONAL(void, mi_free, void *);
OPTIONAL(void, mi_free_size, void *, size_t);

static long count, bytes, blocks;

static void keep(const void *block, long size)
{
	if (!block || block == MAP_FAILED)
		abort();
	bytes += size;
	blocks++;
}

static NAMED void with_libc(void)
{
	keep(__libc_realloc(__libc_malloc(10), 70000), 70000);
	keep(reallocarray(malloc(5), 30, 7), 210);
	free(__libc_malloc(11));
	__libc_free(malloc(12));
}

static NAMED void with_jemalloc(void)
{
	void *resized = mallocx(100, 0);

	keep(mallocx(3 * MIB, 0), 3 * MIB);
	keep(rallocx(mallocx(10, 0), 50000, 0), 50000);
	keep(resized, xallocx(resized, 110, 0, 0) >= 110 ? 110 : 100);
	dallocx(malloc(13), 0);
	sdallocx(mallocx(14, 0), 14, 0);
	free(mallocx(15, 0));
}

static NAMED void with_tcmalloc(void)
{
	void *aligned = NULL;

	keep(tc_calloc(7, 9), 63);
	keep(tc_realloc(tc_malloc(10), 50000), 50000);
	tc_posix_memalign(&aligned, 256, 300);
	keep(aligned, 300);
	/* A large block leaves by a tail jump. */
	keep(tc_newarray(MIB), MIB);
	keep(tc_new_aligned(64, 64), 64);
	tc_free_sized(malloc(13), 13);
	tc_deletearray(tc_newarray(2 * MIB));
}

static NAMED void with_mimalloc(void *heap)
{
	keep(mi_zalloc_aligned(100, 64), 100);
	keep(mi_recalloc(NULL, 5, 11), 55);
	keep(mi_strdup("eleven long"), 12);
	keep(mi_new_n(3, MIB), 3 * MIB);
	keep(mi_heap_realloc(heap, mi_heap_calloc(heap, 2, 3), 50000), 50000);
	mi_free(malloc(13));
	mi_free_size(mi_malloc(14), 14);
	free(mi_malloc(15));
}

static NAMED void own_functions(void)
{
	if (mallocx)
		with_jemalloc();
	else if (tc_malloc)
		with_tcmalloc();
	else if (mi_malloc)
		with_mimalloc(mi_heap_new());
	else
		with_libc();
}

static char *map(void *where, long size, int protection, int flags)
{
	return mmap(where, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

/* Of 10 pages the first, the fifth and the last go back, and the seventh is only reserved. */
static NAMED void with_holes(void)
{
	char *pages = map(NULL, 10 * PAGE - 1, PROT_READ | PROT_WRITE, 0);

	munmap(pages, 1);
	munmap(pages + 4 * PAGE, PAGE);
	munmap(pages + 9 * PAGE, PAGE);
	munmap(pages + PAGE + 1, PAGE); /* fails */
	map(pages + 6 * PAGE, PAGE, PROT_NONE, MAP_FIXED);
	keep(pages, 3 * PAGE);
	keep(pages, PAGE);
	keep(pages, 2 * PAGE);
}

static NAMED void remapped(void)
{
	char *small = map(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, 0);

	if (mremap(small, 2 * PAGE, 1L << 55, 0) != MAP_FAILED)
		abort();
	keep(mremap(small, 2 * PAGE, 64 * PAGE, MREMAP_MAYMOVE), 64 * PAGE);
	/* Neither is memory of its own. */
	mremap(map(NULL, PAGE, PROT_NONE, 0), PAGE, 8 * PAGE, MREMAP_MAYMOVE);
	munmap(map(NULL, MIB, PROT_READ | PROT_WRITE, 0), MIB);
}

static NAMED void from_the_break(void)
{
	char *start = sbrk(5000);

	sbrk(-1000);
	keep(start, 4000);
	if (!brk(start + 4500))
		keep(start, 500);
}

/* The allocator maps memory for these, which must not count again. */
static NAMED void large_blocks(void)
{
	keep(realloc(malloc(4 * MIB), 40 * MIB), 40 * MIB);
}

static NAMED void mappings(void)
{
	with_holes();
	remapped();
	from_the_break();
	large_blocks();
}

static NAMED void through_syscall(void)
{
	keep((void *)syscall(SYS_mmap, 0L, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			     -1L, 0L),
	     MIB);
}

/* No mapping that counts is made: the pages become memory only as they are opened. */
static NAMED void unseen(void)
{
	char *reserved = map(NULL, 2 * MIB, PROT_NONE, 0);

	mprotect(reserved, 2 * MIB, PROT_READ | PROT_WRITE);
	keep(memset(reserved, 1, 2 * MIB), 2 * MIB);
	usleep(30000);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "functions", own_functions },
		{ "mappings", mappings },
		{ "syscall", through_syscall },
		{ "unseen", unseen },
	};
	char line[16];

	if (argc < 3)
		return 2;
	count = strtol(argv[2], NULL, 10);
	setvbuf(stdout, NULL, _IONBF, 0);
	printf("pid=%d\n", getpid());
	if (argc > 3 && read(0, line, sizeof(line)) < 0)
		return 1;
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++)
		for (long n = 0; n < count && !strcmp(argv[1], scenarios[i].name); n++)
			scenarios[i].run();
	printf("bytes=%ld blocks=%ld allocators=%d done=1\n", bytes, blocks,
	       !!mallocx + !!tc_malloc + !!mi_malloc);
	while (argc > 3 && read(0, line, sizeof(line)) > 0)
		continue;
	return 0;
}
