/* SPDX-License-Identifier: MIT */
/*
 * The functions of the known allocators, for the preloaded library and for uprobes.
 * C++'s operators are not listed: their names follow a pattern.
 *
 * A row is F(name, role, size, block). size has a bit for each argument that is a
 * factor of the size, and block is the argument that holds the block to be freed or
 * resized. So calloc(count, size) has the size 0x3, and mi_heap_realloc(heap, block,
 * size) has the size 0x4 and the block 1.
 */
#ifndef PRELOAD_ENTRY_POINTS_H
#define PRELOAD_ENTRY_POINTS_H

#include <stdbool.h>

enum allocator_role {
	ROLE_ALLOCATE,
	ROLE_ALLOCATE_THROUGH, /* it returns 0, and the block through the first argument */
	ROLE_DUPLICATE, /* it returns a copy of a string */
	ROLE_NEW, /* it allocates, or throws */
	ROLE_REALLOCATE,
	ROLE_REALLOCATE_OR_FREE, /* a failure frees the old block */
	ROLE_RENEW, /* it reallocates, or throws */
	ROLE_RESIZE, /* in place; it returns the size that the block now has */
	ROLE_FREE,
};

static inline bool role_may_throw(enum allocator_role role)
{
	return role == ROLE_NEW || role == ROLE_RENEW;
}

static inline bool role_may_move(enum allocator_role role)
{
	return role == ROLE_REALLOCATE || role == ROLE_REALLOCATE_OR_FREE || role == ROLE_RENEW;
}

/* clang-format off */

/* ISO C's and POSIX's, under a prefix. */
#define STANDARD_ENTRY_POINTS(F, prefix) \
	F(prefix##malloc,		ALLOCATE,		0x1, 0) \
	F(prefix##calloc,		ALLOCATE,		0x3, 0) \
	F(prefix##realloc,		REALLOCATE,		0x2, 0) \
	F(prefix##posix_memalign,	ALLOCATE_THROUGH,	0x4, 0) \
	F(prefix##aligned_alloc,	ALLOCATE,		0x2, 0) \
	F(prefix##memalign,		ALLOCATE,		0x2, 0) \
	F(prefix##valloc,		ALLOCATE,		0x1, 0) \
	F(prefix##pvalloc,		ALLOCATE,		0x1, 0) \
	F(prefix##free,			FREE,			0, 0)

#define JEMALLOC_ENTRY_POINTS(F, prefix) \
	F(prefix##mallocx,		ALLOCATE,		0x1, 0) \
	F(prefix##rallocx,		REALLOCATE,		0x2, 0) \
	F(prefix##xallocx,		RESIZE,			0x2, 0) \
	F(prefix##dallocx,		FREE,			0, 0) \
	F(prefix##sdallocx,		FREE,			0, 0) \
	F(prefix##free_sized,		FREE,			0, 0) \
	F(prefix##free_aligned_sized,	FREE,			0, 0)

/* Each comes as NAME(size), and with one or two more arguments behind. */
#define TCMALLOC_OPERATOR(F, name, role, size) \
	F(name, role, size, 0) F(name##_nothrow, role, size, 0) \
	F(name##_aligned, role, size, 0) F(name##_aligned_nothrow, role, size, 0)

#define TCMALLOC_ENTRY_POINTS(F) \
	STANDARD_ENTRY_POINTS(F, tc_) \
	TCMALLOC_OPERATOR(F, tc_new,		NEW,	0x1) \
	TCMALLOC_OPERATOR(F, tc_newarray,	NEW,	0x1) \
	TCMALLOC_OPERATOR(F, tc_delete,		FREE,	0) \
	TCMALLOC_OPERATOR(F, tc_deletearray,	FREE,	0) \
	F(tc_malloc_skip_new_handler,	ALLOCATE,		0x1, 0) \
	F(tc_cfree,			FREE,			0, 0) \
	F(tc_free_sized,		FREE,			0, 0) \
	F(tc_delete_sized,		FREE,			0, 0) \
	F(tc_delete_sized_aligned,	FREE,			0, 0) \
	F(tc_deletearray_sized,		FREE,			0, 0) \
	F(tc_deletearray_sized_aligned,	FREE,			0, 0)

/* Each comes as mi_NAME(...) and as mi_heap_NAME(heap, ...), most also with an alignment. */
#define MIMALLOC_PAIR(F, name, role, size) \
	F(mi_##name, role, size, 0) F(mi_heap_##name, role, (size) << 1, 1)
#define MIMALLOC_ALIGNED(F, name, role, size) \
	MIMALLOC_PAIR(F, name, role, size) \
	MIMALLOC_PAIR(F, name##_aligned, role, size) \
	MIMALLOC_PAIR(F, name##_aligned_at, role, size)

#define MIMALLOC_ENTRY_POINTS(F) \
	MIMALLOC_ALIGNED(F, malloc,	ALLOCATE,		0x1) \
	MIMALLOC_ALIGNED(F, zalloc,	ALLOCATE,		0x1) \
	MIMALLOC_ALIGNED(F, calloc,	ALLOCATE,		0x3) \
	MIMALLOC_ALIGNED(F, realloc,	REALLOCATE,		0x2) \
	MIMALLOC_ALIGNED(F, rezalloc,	REALLOCATE,		0x2) \
	MIMALLOC_ALIGNED(F, recalloc,	REALLOCATE,		0x6) \
	MIMALLOC_PAIR(F, malloc_small,	ALLOCATE,		0x1) \
	MIMALLOC_PAIR(F, zalloc_small,	ALLOCATE,		0x1) \
	MIMALLOC_PAIR(F, mallocn,	ALLOCATE,		0x3) \
	MIMALLOC_PAIR(F, reallocn,	REALLOCATE,		0x6) \
	MIMALLOC_PAIR(F, reallocf,	REALLOCATE_OR_FREE,	0x2) \
	MIMALLOC_PAIR(F, strdup,	DUPLICATE,		0) \
	MIMALLOC_PAIR(F, strndup,	DUPLICATE,		0) \
	F(mi_posix_memalign,		ALLOCATE_THROUGH,	0x4, 0) \
	F(mi_aligned_alloc,		ALLOCATE,		0x2, 0) \
	F(mi_memalign,			ALLOCATE,		0x2, 0) \
	F(mi_valloc,			ALLOCATE,		0x1, 0) \
	F(mi_pvalloc,			ALLOCATE,		0x1, 0) \
	F(mi_expand,			REALLOCATE,		0x2, 0) \
	F(mi__expand,			REALLOCATE,		0x2, 0) \
	F(mi_reallocarray,		REALLOCATE,		0x6, 0) \
	F(mi_aligned_recalloc,		REALLOCATE,		0x6, 0) \
	F(mi_aligned_offset_recalloc,	REALLOCATE,		0x6, 0) \
	F(mi_new,			NEW,			0x1, 0) \
	F(mi_new_nothrow,		NEW,			0x1, 0) \
	F(mi_new_aligned,		NEW,			0x1, 0) \
	F(mi_new_aligned_nothrow,	NEW,			0x1, 0) \
	F(mi_new_n,			NEW,			0x3, 0) \
	F(mi_heap_alloc_new,		NEW,			0x2, 0) \
	F(mi_heap_alloc_new_n,		NEW,			0x6, 0) \
	F(mi_new_realloc,		RENEW,			0x2, 0) \
	F(mi_new_reallocn,		RENEW,			0x6, 0) \
	F(mi_free,			FREE,			0, 0) \
	F(mi_cfree,			FREE,			0, 0) \
	F(mi_free_size,			FREE,			0, 0) \
	F(mi_free_aligned,		FREE,			0, 0) \
	F(mi_free_size_aligned,		FREE,			0, 0)

/* All but the standard ones with no prefix. redis builds jemalloc with je_, and Rust with _rjem_. */
#define OTHER_ENTRY_POINTS(F) \
	STANDARD_ENTRY_POINTS(F, __libc_) \
	F(__libc_cfree,			FREE,			0, 0) \
	F(__posix_memalign,		ALLOCATE_THROUGH,	0x4, 0) \
	F(_aligned_malloc,		ALLOCATE,		0x2, 0) \
	F(reallocarray,			REALLOCATE,		0x6, 0) \
	F(reallocf,			REALLOCATE_OR_FREE,	0x2, 0) \
	F(cfree,			FREE,			0, 0) \
	F(vfree,			FREE,			0, 0) \
	JEMALLOC_ENTRY_POINTS(F, ) \
	STANDARD_ENTRY_POINTS(F, je_) JEMALLOC_ENTRY_POINTS(F, je_) \
	STANDARD_ENTRY_POINTS(F, _rjem_) JEMALLOC_ENTRY_POINTS(F, _rjem_) \
	TCMALLOC_ENTRY_POINTS(F) \
	MIMALLOC_ENTRY_POINTS(F)

/* clang-format on */

/* A file is an allocator if it defines one of these. Elsewhere the names may mean anything. */
#define ALLOCATOR_SIGNS "malloc", "je_malloc", "_rjem_malloc", "tc_malloc", "mi_malloc"

#endif
