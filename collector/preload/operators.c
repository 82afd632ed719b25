// SPDX-License-Identifier: MIT
/*
 * C++'s new and delete. The standard library's go through malloc and free, and
 * are only passed on. An allocator's own, such as jemalloc's, do not.
 */
#include <malloc.h>

#include "allocator.h"
#include "exports.h"

/* Each takes at most three arguments, all in registers; unused ones do no harm. */
#define NEW_OPERATORS(F)                            \
	F(_Znwm, false)                             \
	F(_Znam, false)                             \
	F(_ZnwmRKSt9nothrow_t, false)               \
	F(_ZnamRKSt9nothrow_t, false)               \
	F(_ZnwmSt11align_val_t, true)               \
	F(_ZnamSt11align_val_t, true)               \
	F(_ZnwmSt11align_val_tRKSt9nothrow_t, true) \
	F(_ZnamSt11align_val_tRKSt9nothrow_t, true)

#define DELETE_OPERATORS(F)                    \
	F(_ZdlPv)                              \
	F(_ZdaPv)                              \
	F(_ZdlPvm)                             \
	F(_ZdaPvm)                             \
	F(_ZdlPvRKSt9nothrow_t)                \
	F(_ZdaPvRKSt9nothrow_t)                \
	F(_ZdlPvSt11align_val_t)               \
	F(_ZdaPvSt11align_val_t)               \
	F(_ZdlPvmSt11align_val_t)              \
	F(_ZdaPvmSt11align_val_t)              \
	F(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
	F(_ZdaPvSt11align_val_tRKSt9nothrow_t)

typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

struct wrapped {
	void *next; /* NULL if the program started without a C++ library */
	bool bypasses_malloc;
};

#define DECLARE(name, ...) static struct wrapped next##name;
NEW_OPERATORS(DECLARE)
DELETE_OPERATORS(DECLARE)

static void *object_of(const void *address)
{
	Dl_info info;

	return dladdr && dladdr(address, &info) ? info.dli_fbase : NULL;
}

static void look_up(struct wrapped *wrapped, const char *name, const void *allocator)
{
	wrapped->next = find_next(name);
	wrapped->bypasses_malloc = wrapped->next && object_of(wrapped->next) == allocator;
}

void operators_start(const void *next_malloc)
{
	void *allocator = object_of(next_malloc);

#define LOOK_UP(name, ...) look_up(&next##name, #name, allocator);
	NEW_OPERATORS(LOOK_UP)
	DELETE_OPERATORS(LOOK_UP)
	/* The program must not find our errors there. */
	while (dlerror && dlerror())
		continue;
}

/* For C++ that a C program loads later. Only its own library can throw bad_alloc for it. */
static new_function *callers_operator(const char *name, const void *caller)
{
	Dl_info info;
	void *object = dladdr && dladdr(caller, &info) ?
			       dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) :
			       NULL;
	new_function *function = object ? dlsym(object, name) : NULL;

	if (object)
		dlclose(object);
	return function;
}

INLINE void *wrap_new(const struct wrapped *wrapped, const char *name, bool aligned, size_t size,
		      size_t second, size_t third)
{
	new_function *next;
	void *block;

	if (unlikely(heap_mode == HEAP_UNDECIDED))
		allocator_start();
	next = wrapped->next;
	if (likely(next && !wrapped->bypasses_malloc))
		return next(size, second, third);

	/* It may throw, so it must not run between entering and leaving. */
	this_thread.last_block = NULL;
	if (next) {
		block = next(size, second, third);
	} else {
		bool entered = enter_allocator();

		block = aligned ? memalign(second, size) : malloc(size);
		if (entered)
			leave_allocator();
		next = block ? NULL : callers_operator(name, __builtin_return_address(0));
		if (next)
			return next(size, second, third);
	}
	if (block != this_thread.last_block && enter_allocator()) {
		note_allocation(block, size, CALLER);
		leave_allocator();
	}
	return block;
}

static void wrap_delete(const struct wrapped *wrapped, void *block, size_t second, size_t third)
{
	delete_function *next = wrapped->next;

	if (!next) {
		free(block);
	} else if (wrapped->bypasses_malloc && enter_allocator()) {
		note_free(block);
		next(block, second, third);
		leave_allocator();
	} else {
		next(block, second, third);
	}
}

#define DEFINE_NEW(name, aligned)                                                  \
	new_function name;                                                         \
	EXPORTED void *name(size_t size, size_t second, size_t third)              \
	{                                                                          \
		return wrap_new(&next##name, #name, aligned, size, second, third); \
	}
NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name)                                          \
	delete_function name;                                        \
	EXPORTED void name(void *block, size_t second, size_t third) \
	{                                                            \
		wrap_delete(&next##name, block, second, third);      \
	}
DELETE_OPERATORS(DEFINE_DELETE)
