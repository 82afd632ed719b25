/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copies the current thread's user stack into the ring, for the collector to unwind. A stack can
 * be far longer than a record, so it goes a page at a time:
 *
 *	stack_page 0	from sp to the end of its page
 *	stack_page 1	...
 *	stack_page 2	up to where the frames end
 *	stacks_taken	the registers, and that there were 3 pages
 *
 * A page that is not in memory stays zero: a large array that was never used leaves such a hole
 * between live frames. Stacks never fill more than half of a ring, so they cost no other event.
 * Each back end compiles this into one file.
 */
#ifndef WAKELINE_HOOKS_TAKE_STACKS_H
#define WAKELINE_HOOKS_TAKE_STACKS_H

#include <wakeline/hooks/runtimes.h>

struct stack_range {
	struct session *s;
	u64 address;
	u64 end;
	u32 tid;
	u32 occasion;
	u32 pages;
	bool end_is_known; /* if not, the first hole ends it */
};

/* Returns whether to stop. */
static long copy_stack_page(u32 round, struct stack_range *range)
{
	u64 address = range->address, size = STACK_PAGE_SIZE - address % STACK_PAGE_SIZE;
	struct wl_stack_page *fields;
	struct wl_record *record;
	bool is_hole;

	if (address >= range->end)
		return 1;
	if (size > range->end - address)
		size = range->end - address;
	verifier_barrier(size);
	if (size > STACK_PAGE_SIZE || !ring_has_spare(range->s, size + STACK_HEADROOM))
		return 1;
	record = ring_reserve_definition(range->s, WL_NR_FIELDS(stack_page), size);
	if (!record)
		return 1;
	fields = (void *)record->field;
	*fields = (struct wl_stack_page){ range->occasion, range->pages++, address };
	is_hole = read_user(fields + 1, address, size);
	ring_commit(record, WL_EV_STACK_PAGE, WL_NR_FIELDS(stack_page), size, range->tid);
	range->address = address + size;
	/* After a stack overflow, sp itself is in the guard page. */
	return is_hole && !range->end_is_known && round;
}

/* Go points the register into its heap, where it may lie a little above a goroutine's stack. */
static __always_inline bool is_false_end(u64 end)
{
	u64 word;

	return WL_CONTROL_BLOCK_POINTS_TO_ITSELF && end == arch_thread_pointer(get_current()) &&
	       (read_user(&word, end, sizeof(word)) || word != end);
}

/* Goes on counting from so many pages, and returns the new count. */
u32 copy_stack(struct session *s, u32 tid, u32 occasion, u64 sp, u32 pages);
noinline u32 copy_stack(struct session *s, u32 tid, u32 occasion, u64 sp, u32 pages)
{
	u64 end = go_stack_end(s, sp) ?: user_stack_end(get_current(), sp);
	struct stack_range range = { s, sp, end, tid, occasion, pages, false };

	if (!takes_samples(s))
		return 0;
	range.end_is_known = end && !is_false_end(end);
	if (!range.end_is_known)
		range.end = sp + WL_MAX_OTHER_STACK;
	repeat_until(WL_MAX_OWN_STACK / STACK_PAGE_SIZE, copy_stack_page, &range);
	return range.pages;
}

noinline int take_stacks(struct session *s, u32 tid, u32 occasion, u64 detail)
{
	struct task_struct *task = get_current();
	u64 sp = user_stack_pointer_of(task), interrupted;
	u32 pages = 0;

	if (!takes_samples(s))
		return 0;
	if (sp) {
		pages = copy_stack(s, tid, occasion, sp, 0);
		interrupted = interrupted_frames(sp) ?: go_suspended_frames(s, sp);
		if (interrupted)
			pages = copy_stack(s, tid, occasion, interrupted, pages);
		take_python_stack(s, tid, occasion);
	}
	write_stacks_taken(s, task, tid, occasion, detail, pages);
	return 0;
}

#endif
