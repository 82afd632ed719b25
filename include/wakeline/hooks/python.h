/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes the current thread's Python frames, as <wakeline/python_walk.h> finds them. */
#ifndef WAKELINE_HOOKS_PYTHON_H
#define WAKELINE_HOOKS_PYTHON_H

#define python_host session
#define python_of(s, walk) (&program_in(s, (walk)->slot)->python)
#define python_read(s, to, address, size) read_user(to, address, size)

#include <wakeline/python_walk.h>

#define PYTHON_FRAMES_SIZE (WL_PYTHON_FRAMES_PER_RECORD * sizeof(struct wl_python_frame))
#define USER_ADDRESS_BITS 48

/* Defines the walk's last code, unless that has been done. */
int write_python_code(struct session *s, struct python_walk *walk, u32 tid);
noinline int write_python_code(struct session *s, struct python_walk *walk, u32 tid)
{
	u64 index, name_size, file_size, lines_size, size;
	struct wl_python_code *fields;
	struct wl_record *record;
	u8 *data;

	if (!walk)
		return 0;
	index = WL_PYTHON_CODE_HASH(walk->code_id);
	verifier_barrier(index);
	index &= WL_PYTHON_CODE_SLOTS - 1;
	if (likely(READ_ONCE(session(s, python_codes)[index]) == walk->code_id) ||
	    !python_find_texts(s, walk))
		return 0;
	name_size = READ_ONCE(walk->name_text.size) & PYTHON_MAX_TEXT;
	file_size = READ_ONCE(walk->file_text.size) & PYTHON_MAX_TEXT;
	lines_size = READ_ONCE(walk->lines.size) & PYTHON_MAX_LINE_TABLE;
	size = name_size + file_size + lines_size;
	if (!ring_has_spare(s, size + STACK_HEADROOM))
		return 0;
	record = ring_reserve_definition(s, WL_NR_FIELDS(python_code), size);
	if (!record)
		return 0;
	fields = (void *)record->field;
	*fields = (struct wl_python_code){ walk->code_id, walk->first_line,
					   name_size,	  walk->name_text.width,
					   file_size,	  walk->file_text.width };
	data = (u8 *)(fields + 1);
	/* A table that is not in memory reads as zeroes, which give no line. */
	read_user(data + name_size + file_size, walk->lines.address, lines_size);
	if (read_user(data, walk->name_text.address, name_size) ||
	    read_user(data + name_size, walk->file_text.address, file_size))
		fields->id = WL_PYTHON_UNREADABLE;
	size = fields->id;
	ring_commit(record, WL_EV_PYTHON_CODE, WL_NR_FIELDS(python_code),
		    name_size + file_size + lines_size, tid);
	/* Only now may another CPU rely on it. */
	WRITE_ONCE(session(s, python_codes)[index], size);
	return 0;
}

/* Writes the next record of a stack. Returns an enum wl_python_ending. */
int write_python_frames(struct session *s, struct python_walk *walk, u32 tid, u32 occasion,
			u32 index);
noinline int write_python_frames(struct session *s, struct python_walk *walk, u32 tid, u32 occasion,
				 u32 index)
{
	int step = PYTHON_STEP_FOUND, ending;
	struct wl_python_stack *fields;
	struct wl_python_frame *frames;
	struct wl_record *record;

	if (!walk || !ring_has_spare(s, PYTHON_FRAMES_SIZE + STACK_HEADROOM))
		return WL_PYTHON_CUT;
	record = ring_reserve_definition(s, WL_NR_FIELDS(python_stack), PYTHON_FRAMES_SIZE);
	if (!record)
		return WL_PYTHON_CUT;
	fields = (void *)record->field;
	frames = (void *)(fields + 1);
	*fields = (struct wl_python_stack){ .occasion = occasion,
					    .index = index,
					    .sp = saved_register(get_current(), WL_REG_SP) };
	for (u32 i = 0; i < WL_PYTHON_FRAMES_PER_RECORD; i++) {
		step = python_step(s, walk);
		if (step != PYTHON_STEP_FOUND)
			break;
		frames[i] = walk->found;
		fields->count = i + 1;
		if (walk->found.code > WL_PYTHON_UNREADABLE)
			write_python_code(s, walk, tid);
	}
	ending = step == PYTHON_STEP_FOUND ? WL_PYTHON_GOES_ON :
		 step == PYTHON_STEP_ENDED ? WL_PYTHON_COMPLETE :
					     WL_PYTHON_CUT;
	fields->ending = ending;
	ring_commit(record, WL_EV_PYTHON_STACK, WL_NR_FIELDS(python_stack), PYTHON_FRAMES_SIZE,
		    tid);
	return ending;
}

/* A thread's state is remembered with the part of its id that the slot does not tell. */
static __always_inline bool start_python_walk(struct session *s, struct python_walk *walk, u32 tid)
{
	u64 index = tid, mark = (u64)(tid / PYTHON_THREAD_SLOTS) << USER_ADDRESS_BITS, thread;

	verifier_barrier(index);
	index &= PYTHON_THREAD_SLOTS - 1;
	thread = READ_ONCE(session(s, python_threads)[index]) ^ mark;
	thread = python_start(s, walk, arch_thread_pointer(get_current()),
			      thread >> USER_ADDRESS_BITS ? 0 : thread);
	if (thread)
		WRITE_ONCE(session(s, python_threads)[index], thread ^ mark);
	return thread;
}

/* BPF's stack has no room for the walk, so that lies in a record of its own. */
int take_python_stack(struct session *s, u32 tid, u32 occasion);
noinline int take_python_stack(struct session *s, u32 tid, u32 occasion)
{
	int slot = find_program(s, WL_RUNTIME_PYTHON);
	struct wl_record *scratch;
	struct python_walk *walk;

	if (slot < 0 || !takes_samples(s) || !ring_has_spare(s, sizeof(*walk) + STACK_HEADROOM))
		return 0;
	scratch = ring_reserve_definition(s, 0, sizeof(*walk));
	if (!scratch)
		return 0;
	walk = (void *)scratch->field;
	walk->slot = slot;
	if (start_python_walk(s, walk, tid))
		for (u32 index = 0; index < WL_PYTHON_MAX_RECORDS; index++)
			if (write_python_frames(s, walk, tid, occasion, index) != WL_PYTHON_GOES_ON)
				break;
	ring_commit(scratch, WL_EV_PYTHON_SCRATCH, 0, sizeof(*walk), tid);
	return 0;
}

#endif
