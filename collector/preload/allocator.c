// SPDX-License-Identifier: MIT
/* malloc and its relatives, passed on to whichever library would have got them. */
#include "allocator.h"

#include <malloc.h>

#include "entry_points.h"
#include "exports.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a member's name */
#define MEMBER(name, ...) __typeof__(name) *name;
#define LOOK_UP(name, ...) next.name = find_next(#name);

static struct {
	STANDARD_ENTRY_POINTS(MEMBER, )
} next;

enum heap_mode heap_mode;

static bool is_wanted_program(void)
{
	const char *path = (const char *)getauxval(AT_EXECFN), *slash = strrchr(path, '/');
	const char *wanted = process.settings.heap_program;

	return !*wanted || !strcmp(wanted, slash ? slash + 1 : path);
}

void allocator_start(void)
{
	int saved = errno;

	if (this_thread.in_allocator || this_thread.starting)
		return;
	this_thread.in_allocator = true;
	if (!next.malloc) {
		STANDARD_ENTRY_POINTS(LOOK_UP, )
		operators_start(next.malloc);
	}
	if (process_ready() && is_wanted_program())
		heap_mode = HEAP_RECORDED;
	else if (process.region || process.stopped)
		heap_mode = HEAP_IGNORED;
	this_thread.in_allocator = false;
	errno = saved;
}

__attribute__((constructor)) static void on_load(void)
{
	if (heap_mode == HEAP_UNDECIDED && libc_is_complete())
		allocator_start();
}

/* With the probability bytes / sample_bytes. */
bool is_sampled(size_t bytes)
{
	uint64_t x = this_thread.random ?: (uintptr_t)&this_thread ^ monotonic_now();

	x ^= x << 13;
	x ^= x >> 7;
	x ^= x << 17;
	this_thread.random = x;
	return (uint64_t)((unsigned __int128)x * process.settings.sample_bytes >> 64) < bytes;
}

/* Looking a function up may itself allocate, and copes with a failure. */
#define ALLOCATE(name, bytes, ...)                                        \
	({                                                                \
		void *block;                                              \
		if (!enter_allocator())                                   \
			return next.name ? next.name(__VA_ARGS__) : NULL; \
		block = next.name(__VA_ARGS__);                           \
		note_allocation(block, bytes, CALLER);                    \
		leave_allocator();                                        \
		block;                                                    \
	})

EXPORTED void *malloc(size_t size)
{
	return ALLOCATE(malloc, size, size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	return ALLOCATE(calloc, count * size, count, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc, size, alignment, size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE(memalign, size, alignment, size);
}

EXPORTED void *valloc(size_t size)
{
	return ALLOCATE(valloc, size, size);
}

EXPORTED void *pvalloc(size_t size)
{
	/* musl has none. */
	if (heap_mode != HEAP_UNDECIDED && !next.pvalloc)
		return valloc((size + PAGE - 1) & -PAGE);
	return ALLOCATE(pvalloc, size, size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	int err;

	if (!enter_allocator())
		return next.posix_memalign ? next.posix_memalign(block, alignment, size) : ENOMEM;
	err = next.posix_memalign(block, alignment, size);
	if (!err)
		note_allocation(*block, size, CALLER);
	leave_allocator();
	return err;
}

EXPORTED void *realloc(void *old, size_t size)
{
	void *block;

	if (!enter_allocator())
		return next.realloc ? next.realloc(old, size) : NULL;
	/* Another thread may be given the old address before this call returns. */
	if (old)
		ring_write_short(RECORD_REALLOC_BEGIN, (uintptr_t)old, 1);
	block = next.realloc(old, size);
	if (old)
		ring_write_short(RECORD_REALLOC_END, block || !size, 0);
	note_allocation(block, size, CALLER);
	leave_allocator();
	return block;
}

EXPORTED void free(void *block)
{
	if (!enter_allocator()) {
		if (next.free)
			next.free(block);
		return;
	}
	note_free(block);
	next.free(block);
	leave_allocator();
}
