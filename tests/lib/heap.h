/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests of --heap. */
#ifndef TESTS_HEAP_H
#define TESTS_HEAP_H

#include "helpers.h"

#define SYSTEM_LIBRARY(name) "/usr/lib/x86_64-linux-gnu/" name

/* Starts a program on private copies of libc and, if asked, jemalloc, which may be probed. */
struct child *spawn_on_private_allocator(bool jemalloc, const char *const argv[]);

/* "inner<outer<...": a stack of the answer of 'heap', without operator new. */
char *stack_text(json_t *stack);
/* The sum of a member over the stacks whose text starts like this. */
int64_t stacks_sum(json_t *heap, const char *start, const char *member);
/* The same over those that hold this anywhere. */
int64_t stacks_sum_through(json_t *heap, const char *part, const char *member);

#endif
