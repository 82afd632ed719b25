// SPDX-License-Identifier: MIT
/* Wrappers for the functions that only some allocators have, such as mallocx() and mi_malloc(). */
#include "entry_points.h"

#include "allocator.h"
#include "imports.h"

/* None has more arguments, and all are in registers: passing on unused ones does no harm. */
#define NR_ARGUMENTS 6
#define PARAMETERS size_t a, size_t b, size_t c, size_t d, size_t e, size_t f

struct entry_point {
	enum allocator_role role;
	uint8_t size_arguments;
	uint8_t block_argument;
};

#define NUMBER(name, ...) NUMBER_##name,
enum {
	OTHER_ENTRY_POINTS(NUMBER)
};

#define ROW(name, role, size, block) { ROLE_##role, size, block },
static const struct entry_point entry_points[] = { OTHER_ENTRY_POINTS(ROW) };

static size_t size_asked(const struct entry_point *entry, const size_t *arguments)
{
	size_t size = 1;

	for (int i = 0; entry->size_arguments >> i; i++)
		if (entry->size_arguments >> i & 1 &&
		    __builtin_mul_overflow(size, arguments[i], &size))
			return SIZE_MAX;
	return size;
}

/* The block that a call has handed out, or NULL. */
static void *block_given(enum allocator_role role, const size_t *arguments, size_t result,
			 size_t size)
{
	if (role == ROLE_ALLOCATE_THROUGH)
		return (int)result ? NULL : *(void **)arguments[0];
	if (role == ROLE_RESIZE)
		return result >= size ? (void *)arguments[0] : NULL;
	return role == ROLE_FREE ? NULL : (void *)result;
}

static size_t call_original(unsigned int number, const size_t *arguments)
{
	size_t (*original)(PARAMETERS) = allocator_redirections[number].original;

	return original(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
			arguments[5]);
}

static __attribute__((noinline)) size_t call(unsigned int number, const size_t *arguments,
					     const struct frame_link *link)
{
	const struct entry_point *entry = &entry_points[number];
	enum allocator_role role = entry->role;
	size_t old = arguments[entry->block_argument], size = size_asked(entry, arguments), result;
	bool may_move = old && role_may_move(role);
	void *block;

	if (!enter_allocator())
		return call_original(number, arguments);
	if (role == ROLE_FREE)
		note_free((void *)old);
	if (may_move)
		ring_write_short(RECORD_REALLOC_BEGIN, old, 1);

	/* After an exception nothing would leave the allocator, so what it calls is seen too. */
	this_thread.last_block = NULL;
	this_thread.in_allocator = !role_may_throw(role);
	result = call_original(number, arguments);
	this_thread.in_allocator = true;

	if (may_move)
		ring_write_short(RECORD_REALLOC_END,
				 result || !size || role == ROLE_REALLOCATE_OR_FREE, 0);
	block = block_given(role, arguments, result, size);
	if (block && role == ROLE_DUPLICATE)
		size = strlen(block) + 1;
	if (block && role == ROLE_RESIZE)
		note_free(block);
	if (block != this_thread.last_block)
		note_allocation(block, size, link);
	leave_allocator();
	return result;
}

#define WRAPPER(name, ...)                                                   \
	static size_t wrap_##name(PARAMETERS)                                \
	{                                                                    \
		const size_t arguments[NR_ARGUMENTS] = { a, b, c, d, e, f }; \
                                                                             \
		return call(NUMBER_##name, arguments, CALLER);               \
	}
OTHER_ENTRY_POINTS(WRAPPER)

#define REDIRECTION(name, ...) { #name, wrap_##name },
struct redirection allocator_redirections[] = { OTHER_ENTRY_POINTS(REDIRECTION){} };
