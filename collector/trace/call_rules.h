/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which open calls an entry or an exit ends. The calls analysis, the checkpoints and
 * the triggers keep frames of their own kind, and all pair them by these rules.
 *
 * Stacks grow downwards, and an entry and its exit have the same stack pointer:
 *
 *   enter main   sp 900    main
 *   enter parse  sp 800    main > parse
 *   enter fail   sp 700    main > parse > fail
 *   enter log    sp 800    main > log            an exception unwound parse and fail
 *   exit  main   sp 900                          log's exit was missed
 */
#ifndef TRACE_CALL_RULES_H
#define TRACE_CALL_RULES_H

#include <wakeline/calls.h>

#include "trace/event.h"

/* At an entry that a checkpoint restates: a parent made the call, before it forked. */
#define CALL_SITE_INHERITED 0x8000

/* More than an ordinary frame or a signal's; less than a small coroutine stack. */
#define STACK_GAP (12UL << 10)

/* An entry, an exit, or the place where an exception or a long jump landed. */
struct call_site {
	u64 function; /* 0 if unknown */
	u64 sp; /* 0 if unknown */
	u64 context;
	u64 flags; /* WL_CALL_* */
	u64 time;
	bool is_exit;
};

/* From the fields of a func_entry, a func_exit or a stack_unwound. */
static inline struct call_site call_site_of(u8 type, const void *fields, u64 time)
{
	const struct wl_stack_unwound *landing = fields;
	const struct wl_func_entry *call = fields;

	G_STATIC_ASSERT(sizeof(struct wl_func_entry) == sizeof(struct wl_func_exit));
	if (type == WL_EV_STACK_UNWOUND)
		return (struct call_site){ .sp = landing->sp,
					   .context = landing->context,
					   .time = time };
	return (struct call_site){ call->function, call->sp, call->context,
				   call->flags,	   time,     type == WL_EV_FUNC_EXIT };
}

/* What the rules need of an open call. Each user embeds it in its own frames. */
struct call_entry {
	u64 function;
	u64 sp;
	u64 flags; /* WL_CALL_* */
};

static inline struct call_entry call_entry_of(const struct call_site *site)
{
	return (struct call_entry){ site->function, site->sp, site->flags };
}

static inline bool on_signal_stack(const struct call_entry *entry)
{
	return entry->flags & WL_CALL_SIGNAL_STACK;
}

/* A view of an array of frames, outermost first, each of which starts with its entry. */
struct call_entries {
	const void *frames;
	size_t stride;
	u32 depth;
};

#define CALL_ENTRIES(frames, depth) ((struct call_entries){ frames, sizeof(*(frames)), depth })

static inline const struct call_entry *call_entry_at(struct call_entries open, u32 index)
{
	return (const void *)((const char *)open.frames + index * open.stride);
}

/* The depth of the frame that this exit ends, counted from 1; 0 if there is none. */
static inline u32 calls_match_exit(struct call_entries open, const struct call_site *site)
{
	bool in_handler = site->flags & WL_CALL_SIGNAL_STACK;

	for (u32 depth = open.depth; depth; depth--) {
		const struct call_entry *entry = call_entry_at(open, depth - 1);
		bool comparable = site->sp && entry->sp;

		if ((!site->function || site->function == entry->function) &&
		    (!comparable || site->sp == entry->sp))
			return depth;
		if (comparable && entry->sp > site->sp && on_signal_stack(entry) == in_handler)
			break;
	}
	return 0;
}

/* The depth of the frames that can still be open when the stack pointer is at the site. */
static inline u32 calls_surviving(struct call_entries open, const struct call_site *site)
{
	bool in_handler = site->flags & WL_CALL_SIGNAL_STACK;
	u64 lowest = site->sp + (site->is_exit || !(site->flags & WL_CALL_TAIL));
	u32 depth = open.depth;

	for (; depth && site->sp; depth--) {
		const struct call_entry *entry = call_entry_at(open, depth - 1);

		/* A handler's stack is another place altogether, and always the innermost. */
		if (on_signal_stack(entry) == in_handler ? !entry->sp || entry->sp >= lowest :
							   in_handler)
			break;
	}
	return depth;
}

/* The depth without the frames of a signal handler that has a stack of its own. */
static inline u32 calls_ordinary_depth(struct call_entries open)
{
	u32 depth = open.depth;

	while (depth && on_signal_stack(call_entry_at(open, depth - 1)))
		depth--;
	return depth;
}

static inline u64 stack_distance(u64 a, u64 b)
{
	return a > b ? a - b : b - a;
}

/*
 * The frames beyond keep did not survive the site. Up to the depth that this gives they were
 * unwound. The rest lie so far below that they may be a coroutine's, and return later.
 */
static inline u32 calls_surely_unwound(struct call_entries open, u32 keep,
				       const struct call_site *site)
{
	u32 ordinary = calls_ordinary_depth(open);
	u64 sp = site->sp;

	if (!sp || site->context || site->flags & WL_CALL_SIGNAL_STACK)
		return open.depth;
	for (u32 depth = keep; depth < ordinary && call_entry_at(open, depth)->sp; depth++) {
		if (stack_distance(sp, call_entry_at(open, depth)->sp) > STACK_GAP)
			return depth;
		sp = call_entry_at(open, depth)->sp;
	}
	return open.depth;
}

#endif
