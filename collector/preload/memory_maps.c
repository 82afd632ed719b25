// SPDX-License-Identifier: MIT
/*
 * Memory that a program takes straight from the kernel. What an allocator maps for
 * its own arenas is left out, since its blocks are counted one by one.
 *
 * As with free(), a release is written before the call, because another thread may
 * be given the same addresses before this one returns.
 */
#include <sys/syscall.h>
#include <wakeline/heap.h>

#include "allocator.h"
#include "imports.h"

/* Linux takes at most six arguments, and a seventh is syscall()'s number. */
#define PARAMETERS long a, long b, long c, long d, long e, long f

enum {
	MMAP,
	MMAP64,
	MUNMAP,
	MREMAP,
	SBRK,
	BRK,
	SYSCALL,
};

/* One call. If it came through syscall(), function is SYSCALL. */
struct mapping_call {
	int function;
	long number;
	long arguments[6];
	const struct frame_link *link;
};

static long pass_on(const struct mapping_call *call)
{
	long (*original)(long first, ...) = mapping_redirections[call->function].original;
	const long *a = call->arguments;

	if (call->function == SYSCALL)
		return original(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
	return original(a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void note_map(const struct mapping_call *call, enum wl_map_kind kind, long start, long size)
{
	write_allocation((void *)start, RECORD_MAPPING(kind, size), call->link);
}

static void note_unmap(enum wl_map_kind kind, long start, long size)
{
	ring_write(RECORD_UNMAP, start, RECORD_MAPPING(kind, size), NULL, 0);
}

static long map(const struct mapping_call *call)
{
	long size = call->arguments[1], flags = call->arguments[3], start = pass_on(call);

	if (start != -1 && wl_mmap_is_heap(call->arguments[2], flags))
		note_map(call, WL_MAP_MMAP, start, size);
	else if (start != -1 && flags & MAP_FIXED)
		note_unmap(WL_MAP_MMAP, start, size);
	return start;
}

static long unmap(const struct mapping_call *call)
{
	if (wl_range_is_valid(call->arguments[0], call->arguments[1]))
		note_unmap(WL_MAP_MMAP, call->arguments[0], call->arguments[1]);
	return pass_on(call);
}

static long remap(const struct mapping_call *call)
{
	long old = call->arguments[0], old_size = call->arguments[1], start;

	if (!wl_range_is_valid(old, old_size))
		return pass_on(call);
	note_unmap(WL_MAP_MREMAP, old, old_size);
	start = pass_on(call);
	if (start == -1)
		note_map(call, WL_MAP_MREMAP_FAILED, old, old_size);
	else
		note_map(call, WL_MAP_MREMAP, start, call->arguments[2]);
	return start;
}

/* sbrk(), brk() and the syscall each answer in their own way, so the kernel is asked. */
static long move_break(const struct mapping_call *call)
{
	long before = quiet_syscall(SYS_brk, 0, 0, 0, 0, 0), result = pass_on(call);
	long after = quiet_syscall(SYS_brk, 0, 0, 0, 0, 0);

	if (after > before)
		note_map(call, WL_MAP_BRK, before, after - before);
	else if (after < before)
		note_unmap(WL_MAP_BRK, after, before - after);
	return result;
}

static long handle(const struct mapping_call *call)
{
	long result;

	if (!enter_allocator())
		return pass_on(call);
	if (call->number == SYS_mmap)
		result = map(call);
	else if (call->number == SYS_munmap)
		result = unmap(call);
	else if (call->number == SYS_mremap)
		result = remap(call);
	else
		result = call->arguments[0] ? move_break(call) : pass_on(call);
	leave_allocator();
	return result;
}

#define WRAPPER(name, function, number)                                                            \
	static long name(PARAMETERS)                                                               \
	{                                                                                          \
		return handle(                                                                     \
			&(struct mapping_call){ function, number, { a, b, c, d, e, f }, CALLER }); \
	}
WRAPPER(wrap_mmap, MMAP, SYS_mmap)
WRAPPER(wrap_mmap64, MMAP64, SYS_mmap)
WRAPPER(wrap_munmap, MUNMAP, SYS_munmap)
WRAPPER(wrap_mremap, MREMAP, SYS_mremap)
WRAPPER(wrap_sbrk, SBRK, SYS_brk)
WRAPPER(wrap_brk, BRK, SYS_brk)

static __attribute__((noinline)) long mapping_syscall(long number, PARAMETERS)
{
	return handle(&(struct mapping_call){ SYSCALL, number, { a, b, c, d, e, f }, CALLER });
}

/* Both are tail calls: clone() and its like must find the stack as their caller left it. */
static long wrap_syscall(long number, PARAMETERS)
{
	long (*original)(long number, PARAMETERS) = mapping_redirections[SYSCALL].original;

	if (number == SYS_mmap || number == SYS_munmap || number == SYS_mremap || number == SYS_brk)
		return mapping_syscall(number, a, b, c, d, e, f);
	return original(number, a, b, c, d, e, f);
}

struct redirection mapping_redirections[] = {
	[MMAP] = { "mmap", wrap_mmap },		 [MMAP64] = { "mmap64", wrap_mmap64 },
	[MUNMAP] = { "munmap", wrap_munmap },	 [MREMAP] = { "mremap", wrap_mremap },
	[SBRK] = { "sbrk", wrap_sbrk },		 [BRK] = { "brk", wrap_brk },
	[SYSCALL] = { "syscall", wrap_syscall }, {},
};
