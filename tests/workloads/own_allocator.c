// SPDX-License-Identifier: GPL-2.0-only
/* Leaks 10 MiB through an allocator that it does not export, as Rust programs with jemalloc do. */
#include <stddef.h>
#include <sys/mman.h>

#define MIB (1L << 20)

static void *volatile kept;

void *private_malloc(size_t size) __asm__("_rjem_malloc");
__attribute__((noipa)) void *private_malloc(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		kept = private_malloc(MIB);
	return 0;
}
