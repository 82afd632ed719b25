/* SPDX-License-Identifier: MIT */
/* Which mappings count as heap: the same for the preloaded library and for uprobes. */
#ifndef WAKELINE_HEAP_H
#define WAKELINE_HEAP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

#define WL_HEAP_PAGE 4096

/* Stored in files. The size is in whole pages for all but WL_MAP_BRK. */
enum wl_map_kind {
	WL_MAP_MMAP = 1,
	WL_MAP_BRK,
	WL_MAP_MREMAP, /* an unmap as the call begins, and a map as it returns */
	WL_MAP_MREMAP_FAILED, /* a map that gives back what that unmap took */
};

/* What cannot be written only reserves addresses, and a file's pages are not the process's own. */
static inline bool wl_mmap_is_heap(uint64_t protection, uint64_t flags)
{
	return protection & PROT_WRITE && flags & MAP_ANONYMOUS;
}

/* munmap() and mremap() fail on any other. User space has at most 56 bits of addresses. */
static inline bool wl_range_is_valid(uint64_t start, uint64_t size)
{
	return !(start % WL_HEAP_PAGE) && size && !((start | size | (start + size)) >> 56);
}

#endif
