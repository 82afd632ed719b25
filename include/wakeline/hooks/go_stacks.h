/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A Go thread has a stack of its own, g0's, on which it runs the allocator, C and the vDSO for
 * its goroutine. The callers are then on the goroutine's stack, which has to be copied too:
 *
 *	g0		gcDrain < systemstack
 *	goroutine	                 |- saved sp ->  mallocgc < main.work < goexit
 *
 * Goroutines' stacks lie side by side in the heap, so only their records say where each ends.
 * The members that are read here have been in their places since Go 1.18, bar one.
 */
#ifndef WAKELINE_HOOKS_GO_STACKS_H
#define WAKELINE_HOOKS_GO_STACKS_H

#define GO_RECORD_BELOW_THREAD_POINTER 8
/* A thread's current goroutine is in one of these words of its record. */
#define GO_THREAD_FIRST_GUESS 184
#define GO_THREAD_GUESSES 3
/* The vDSO is a few calls deep. */
#define GO_MAX_VDSO_FRAMES 4

struct go_record {
	u64 stack_start;
	u64 stack_end;
	u64 unused[4];
	u64 thread;
	u64 saved_sp;
};

static __always_inline bool go_stack_holds(const struct go_record *record, u64 address)
{
	return address >= record->stack_start && address < record->stack_end;
}

/* The record that the runtime takes for the current one, and its address; else 0. */
static __always_inline u64 go_read_current(struct session *s, struct go_record *record)
{
	u64 place = arch_thread_pointer(get_current()) - GO_RECORD_BELOW_THREAD_POINTER, address;

	if (find_program(s, WL_RUNTIME_GO) < 0 || read_user(&address, place, sizeof(address)) ||
	    read_user(record, address, sizeof(*record)))
		return 0;
	return address;
}

/* Replaces the record by that of its thread's goroutine, which points back to the thread. */
static __always_inline bool go_read_goroutine(struct go_record *record)
{
	u64 thread = record->thread, address;

	for (int i = 0; i < GO_THREAD_GUESSES; i++)
		if (!read_user(&address, thread + GO_THREAD_FIRST_GUESS + 8 * i, sizeof(address)) &&
		    address && !read_user(record, address, sizeof(*record)) &&
		    record->thread == thread)
			return true;
	return false;
}

/* Replaces the record by that of its thread's own stack. */
static __always_inline bool go_read_system(struct go_record *record)
{
	u64 address;

	return !read_user(&address, record->thread, sizeof(address)) &&
	       !read_user(record, address, sizeof(*record));
}

/* The end of the stack that sp is on; 0 unless that is one of Go's. */
u64 go_stack_end(struct session *s, u64 sp);
noinline u64 go_stack_end(struct session *s, u64 sp)
{
	struct go_record record;

	if (!go_read_current(s, &record))
		return 0;
	if (go_stack_holds(&record, sp))
		return record.stack_end;
	if (!go_read_goroutine(&record))
		return 0;
	if (go_stack_holds(&record, sp) || (go_read_system(&record) && go_stack_holds(&record, sp)))
		return record.stack_end;
	return 0;
}

/* Where the frames of the thread's goroutine begin, if sp is not among them; else 0. */
u64 go_suspended_frames(struct session *s, u64 sp);
noinline u64 go_suspended_frames(struct session *s, u64 sp)
{
	struct go_record record;
	u64 address = go_read_current(s, &record), frame, system;

	if (!address || read_user(&system, record.thread, sizeof(system)))
		return 0;
	if (address == system)
		return go_read_goroutine(&record) && !go_stack_holds(&record, sp) ?
			       record.saved_sp :
			       0;
	if (go_stack_holds(&record, sp))
		return 0;
	/* For the vDSO it changes stacks and saves nothing, but the frame pointers lead back. */
	frame = saved_register(get_current(), WL_REG_FRAME);
	for (int i = 0; i < GO_MAX_VDSO_FRAMES && !go_stack_holds(&record, frame); i++)
		if (read_user(&frame, frame, sizeof(frame)))
			return 0;
	return go_stack_holds(&record, frame) ? frame : 0;
}

#endif
