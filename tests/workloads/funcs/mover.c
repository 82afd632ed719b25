// SPDX-License-Identifier: GPL-2.0-only
/* A library that moves the program's code to anonymous memory as it loads, as huge-page loaders do. */
#include <link.h>
#include <string.h>

#include "truth.h"

#define PAGE 4096UL

static void move(char *start, size_t size)
{
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(copy != MAP_FAILED);
	memcpy(copy, start, size);
	CHECK(!mprotect(copy, size, PROT_READ | PROT_EXEC));
	CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
}

/* The program comes first. */
static int move_first_object(struct dl_phdr_info *object, size_t size __attribute__((unused)),
			     void *context __attribute__((unused)))
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		size_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			move((char *)(start & -PAGE), start % PAGE + segment->p_memsz);
	}
	return 1;
}

static __attribute__((constructor)) void move_program(void)
{
	dl_iterate_phdr(move_first_object, NULL);
}
