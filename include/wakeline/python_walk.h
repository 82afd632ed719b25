/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads a thread's Python frames out of CPython's own structures:
 *
 *	_PyRuntime > interpreter > thread > thread		the one whose id is ours
 *	                                      |
 *	                                    frame > frame > entry > frame > entry
 *	                                      |
 *	                                    code > name, file, table of lines
 *
 * Code is freed and its address used again, and a process may be gone before the collector looks.
 * So a frame names its code by a hash of what that says, and the texts are copied when a hash is
 * first seen. Each pointer may be caught in mid-change; one that leads to no code cuts the stack.
 *
 * The kernel walks the current thread, and the collector those that sleep on. Each defines:
 *
 *	struct python_host			the first argument of all that follows
 *	python_of(host, walk)			the struct wl_python
 *	python_read(host, to, address, size)	0 on success
 *	repeat_until(), verifier_barrier()	as for the hooks
 */
#ifndef WAKELINE_PYTHON_WALK_H
#define WAKELINE_PYTHON_WALK_H

#include <wakeline/runtimes.h>

/* What is the same in all versions. */
#define PY_OBJECT_TYPE 8
#define PY_OBJECT_SIZE 16
#define PY_BYTES_DATA 32
#define PY_THREAD_INTERPRETER 16
#define PY_STRING_HEADER 40
#define PY_STRING_HASH 24
#define PY_STRING_STATE 32
#define PY_STRING_WIDTH(state) ((state) >> 2 & 7)
#define PY_STRING_IS_COMPACT 0x20
#define PY_STRING_IS_ASCII 0x40
#define PY_FRAME_OWNED_BY_INTERPRETER 3
#define PY_REFERENCE_TAGS 3
#define PY_INSTRUCTION_SIZE 2

#define PYTHON_MAX_THREADS 4096
/* Each is a mask too. */
#define PYTHON_MAX_TEXT 1023
#define PYTHON_MAX_LINE_TABLE 8191
#define PYTHON_BUFFER_WORDS 10
#define PYTHON_HASH_STEP 64
/* On arm64, pthread_self() lies this far below the thread pointer at most. */
#define LARGEST_THREAD_RECORD 4096

enum python_step {
	PYTHON_STEP_FOUND,
	PYTHON_STEP_ENDED,
	PYTHON_STEP_BROKEN,
};

/* A string's characters. */
struct python_text {
	u64 address;
	u32 size;
	u32 width;
};

/* It starts zeroed, but for slot. */
struct python_walk {
	u64 buffer[PYTHON_BUFFER_WORDS];
	u64 interpreter; /* the next one to search */
	u64 thread;
	u64 frame; /* the next one */
	u64 c_frame;
	u64 code; /* the last one, which has the id and the texts below */
	u64 code_id;
	u64 name;
	u64 file;
	u64 file_hash;
	u64 line_table;
	u32 code_size;
	u32 first_line;
	u32 slot; /* the host's own */
	u32 owes_entry;
	struct wl_python_frame found;
	struct python_text name_text, file_text, lines;
};

static __always_inline u64 python_word(struct python_host *host, u64 address)
{
	u64 word;

	return python_read(host, &word, address, sizeof(word)) ? 0 : word;
}

/* The buffer's bytes from this offset up to the end of their word. */
static __always_inline u64 buffered(const struct python_walk *walk, u64 offset)
{
	u64 index = offset / 8;

	verifier_barrier(index);
	return index < PYTHON_BUFFER_WORDS ? walk->buffer[index] >> offset % 8 * 8 : 0;
}

static __always_inline u64 python_mix(u64 hash, u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Leaves the string's header in the buffer. A long text is cut. */
static __always_inline bool python_find_text(struct python_host *host, struct python_walk *walk,
					     u64 string, struct python_text *text)
{
	const struct wl_python *python = python_of(host, walk);
	u64 state, size;

	if (python_read(host, walk->buffer, string, PY_STRING_HEADER))
		return false;
	state = buffered(walk, PY_STRING_STATE);
	size = buffered(walk, PY_OBJECT_SIZE) * PY_STRING_WIDTH(state);
	text->address = string + (state & PY_STRING_IS_ASCII ? python->ascii_characters :
							       python->unicode_characters);
	text->size = size < PYTHON_MAX_TEXT ? size : PYTHON_MAX_TEXT;
	text->width = PY_STRING_WIDTH(state);
	return state & PY_STRING_IS_COMPACT;
}

/* 0 if it cannot be read. Most names have been hashed by Python already. */
u64 python_hash_text(struct python_host *host, struct python_walk *walk, u64 string);
noinline u64 python_hash_text(struct python_host *host, struct python_walk *walk, u64 string)
{
	struct python_text text;
	u64 hash;

	if (!walk || !python_find_text(host, walk, string, &text))
		return 0;
	hash = buffered(walk, PY_STRING_HASH);
	if (hash != ~0ULL)
		return hash | 1;
	hash = python_mix(text.width, text.size);
	for (u32 done = 0; done < PYTHON_MAX_TEXT && done < text.size; done += PYTHON_HASH_STEP) {
		u64 size = text.size - done;

		verifier_barrier(size);
		if (size > PYTHON_HASH_STEP)
			size = PYTHON_HASH_STEP;
		__builtin_memset(walk->buffer, 0, PYTHON_HASH_STEP);
		if (python_read(host, walk->buffer, text.address + done, size))
			return 0;
		for (int i = 0; i < PYTHON_HASH_STEP / 8; i++)
			hash = python_mix(hash, walk->buffer[i]);
	}
	return hash | 1;
}

/* Makes this the walk's last code. False if it is none. */
static __always_inline bool python_study_code(struct python_host *host, struct python_walk *walk,
					      u64 code)
{
	const struct wl_python *python = python_of(host, walk);
	u64 file, id;

	if (python_read(host, walk->buffer, code, sizeof(walk->buffer)) ||
	    buffered(walk, PY_OBJECT_TYPE) != python->code_type)
		return false;
	walk->code = code;
	walk->code_id = WL_PYTHON_UNREADABLE;
	walk->code_size = buffered(walk, PY_OBJECT_SIZE) * PY_INSTRUCTION_SIZE;
	walk->first_line = buffered(walk, python->code_first_line);
	if (python_read(host, walk->buffer, code + python->code_file, 4 * sizeof(u64)))
		return true;
	file = walk->buffer[0];
	walk->name = walk->buffer[2];
	walk->line_table = walk->buffer[3];
	if (file != walk->file)
		walk->file_hash = python_hash_text(host, walk, file);
	walk->file = file;
	id = python_hash_text(host, walk, walk->name);
	/* The table's size, its hash, which we do not use, and its first bytes. */
	if (!id || !walk->file_hash ||
	    python_read(host, walk->buffer, walk->line_table + PY_OBJECT_SIZE, 4 * sizeof(u64)))
		return true;
	id = python_mix(python_mix(id, walk->code_size), walk->file_hash);
	id = python_mix(python_mix(id, walk->first_line), walk->line_table);
	id = python_mix(python_mix(id, walk->buffer[0]), walk->buffer[2]);
	walk->code_id = python_mix(id, walk->buffer[3]) | 2;
	return true;
}

/* Sets found, and returns an enum python_step. */
int python_step(struct python_host *host, struct python_walk *walk);
noinline int python_step(struct python_host *host, struct python_walk *walk)
{
	const struct wl_python *python;
	u64 frame, code, instruction;
	u8 mark;

	if (!walk)
		return PYTHON_STEP_BROKEN;
	python = python_of(host, walk);
	frame = walk->frame;
	if (walk->owes_entry) {
		walk->owes_entry = false;
		walk->found = (struct wl_python_frame){ WL_PYTHON_ENTRY, walk->c_frame };
		walk->c_frame = python_word(host, walk->c_frame + python->c_frame_frame + 8);
		return PYTHON_STEP_FOUND;
	}
	if (!frame)
		return PYTHON_STEP_ENDED;
	if (python_read(host, walk->buffer, frame, sizeof(walk->buffer)))
		return PYTHON_STEP_BROKEN;
	walk->frame = buffered(walk, python->frame_previous);
	code = buffered(walk, python->frame_code) & ~(u64)PY_REFERENCE_TAGS;
	instruction = buffered(walk, python->frame_instruction) - code - python->code_instructions;
	mark = buffered(walk, python->frame_mark);
	if (python->flags & WL_PYTHON_MARKS_ENTRIES) {
		walk->owes_entry = mark;
	} else if (mark >= PY_FRAME_OWNED_BY_INTERPRETER) {
		walk->found = (struct wl_python_frame){ WL_PYTHON_ENTRY, frame };
		return PYTHON_STEP_FOUND;
	}
	if (!code || (code != walk->code && !python_study_code(host, walk, code)))
		return PYTHON_STEP_BROKEN;
	/* A frame that has yet to start points just before its first instruction. */
	if (instruction == (u64)-PY_INSTRUCTION_SIZE)
		instruction = 0;
	walk->found = (struct wl_python_frame){ walk->code_id, instruction };
	return instruction < walk->code_size ? PYTHON_STEP_FOUND : PYTHON_STEP_BROKEN;
}

/* Sets the texts of the walk's last code. False if they cannot be read. */
static __always_inline bool python_find_texts(struct python_host *host, struct python_walk *walk)
{
	u64 size = python_word(host, walk->line_table + PY_OBJECT_SIZE);

	walk->lines.address = walk->line_table + PY_BYTES_DATA;
	walk->lines.size = size < PYTHON_MAX_LINE_TABLE ? size : PYTHON_MAX_LINE_TABLE;
	return python_find_text(host, walk, walk->name, &walk->name_text) &&
	       python_find_text(host, walk, walk->file, &walk->file_text);
}

/* Begins at this thread state's frames. False if it is another thread's, or has none. */
static __always_inline bool python_start_at(struct python_host *host, struct python_walk *walk,
					    u64 thread, u64 thread_pointer)
{
	const struct wl_python *python = python_of(host, walk);
	u64 id = python_word(host, thread + python->thread_id);

	if (!id || thread_pointer - id >= LARGEST_THREAD_RECORD)
		return false;
	walk->frame = python_word(host, thread + python->thread_frame);
	if (python->flags & WL_PYTHON_HAS_C_FRAMES) {
		walk->c_frame = walk->frame;
		walk->frame = python_word(host, walk->c_frame + python->c_frame_frame);
	}
	return walk->frame;
}

/* What changes is in the walk: the 6.1 verifier takes the first round's stack for every round's. */
struct python_search {
	struct python_host *host;
	struct python_walk *walk;
	u64 thread_pointer;
};

/* Returns whether to stop. */
static long python_try_thread(u32 round, struct python_search *search)
{
	struct python_host *host = search->host;
	struct python_walk *walk = search->walk;
	const struct wl_python *python = python_of(host, walk);

	if (walk->thread) {
		if (python_start_at(host, walk, walk->thread, search->thread_pointer))
			return 1;
		walk->thread = python_word(host, walk->thread + python->thread_next);
		return 0;
	}
	if (!walk->interpreter)
		return 1;
	walk->thread = python_word(host, walk->interpreter + python->interpreter_threads);
	walk->interpreter = python_word(host, walk->interpreter + python->interpreter_next);
	return 0;
}

/* Finds the thread's state, and returns it; 0 if it has no frames. guess may be any address. */
u64 python_start(struct python_host *host, struct python_walk *walk, u64 thread_pointer, u64 guess);
noinline u64 python_start(struct python_host *host, struct python_walk *walk, u64 thread_pointer,
			  u64 guess)
{
	struct python_search search = { .host = host,
					.walk = walk,
					.thread_pointer = thread_pointer };

	if (!walk)
		return 0;
	walk->interpreter = python_word(host, python_of(host, walk)->interpreters);
	/* A thread that has entered a newer interpreter has another state there. */
	if (guess && walk->interpreter &&
	    python_word(host, guess + PY_THREAD_INTERPRETER) == walk->interpreter &&
	    python_start_at(host, walk, guess, thread_pointer))
		return guess;
	repeat_until(PYTHON_MAX_THREADS, python_try_thread, &search);
	return walk->frame ? walk->thread : 0;
}

#endif
