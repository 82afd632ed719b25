/* SPDX-License-Identifier: GPL-2.0-only */
/* The language runtimes that Wakeline knows, and what the collector tells a back end of them. */
#ifndef WAKELINE_RUNTIMES_H
#define WAKELINE_RUNTIMES_H

#include <linux/types.h>

/* The numbers are stored in files: only append. */
enum wl_runtime {
	WL_RUNTIME_NONE,
	WL_RUNTIME_GO,
	WL_RUNTIME_JVM,
	WL_RUNTIME_V8,
	WL_RUNTIME_PYTHON,
	WL_NR_RUNTIMES
};

/* Up to Python 3.12 a thread points to a C frame, on its stack, and that to the current frame. */
#define WL_PYTHON_HAS_C_FRAMES 0x1
/*
 * The byte at frame_mark says that the interpreter was entered for this frame. Without this flag
 * it is the frame's owner, and each entry has a frame of its own, on the stack.
 */
#define WL_PYTHON_MARKS_ENTRIES 0x2

/* Where one build of CPython keeps things. Those named type_member are offsets in bytes. */
struct wl_python {
	__u64 interpreters; /* the address of the pointer to the newest */
	__u64 code_type; /* the address of PyCode_Type */
	__u16 flags; /* WL_PYTHON_* */
	__u16 interpreter_next;
	__u16 interpreter_threads;
	__u16 thread_next;
	__u16 thread_id;
	__u16 thread_frame;
	__u16 c_frame_frame; /* the pointer to the previous C frame follows it */
	__u16 frame_previous;
	__u16 frame_code;
	__u16 frame_instruction;
	__u16 frame_mark;
	__u16 code_first_line;
	__u16 code_file; /* the name, the qualified name and the table of lines follow it */
	__u16 code_instructions;
	__u16 ascii_characters;
	__u16 unicode_characters;
};

/*
 * A program is known by where its stack and its code begin. An exec changes those and a fork
 * does not, so a worker is known from its first instruction on. An entry is only a hint: all
 * that is read by it is checked, so one that is stale or half written does no harm.
 */
struct wl_program {
	__u64 key;
	__u64 runtime; /* enum wl_runtime */
	struct wl_python python;
};

#define WL_PROGRAM_KEY(stack_start, code_start) \
	(((__u64)(stack_start) ^ (__u64)(code_start) << 17) * 0x9e3779b97f4a7c15ULL | 1)

/* An entry is in one of the ways of its key's set. */
#define WL_PROGRAM_SLOTS 2048
#define WL_PROGRAM_WAYS 4
#define WL_PROGRAM_SLOT(key, way) ((((key) >> 40) * WL_PROGRAM_WAYS + (way)) % WL_PROGRAM_SLOTS)

struct wl_program_request {
	__u64 slot;
	struct wl_program program;
};

/* The data of a python_stack record, innermost first. */
struct wl_python_frame {
	__u64 code; /* the id of a python_code record, or one of the two below */
	__u64 where; /* the instruction, in bytes from the first */
};

/* The frames before this one are run by the native frame whose locals include where. */
#define WL_PYTHON_ENTRY 0
/* Its names are not in memory. */
#define WL_PYTHON_UNREADABLE 1

/* The kernel remembers the last code that it has sent in each slot, and does not send that again. */
#define WL_PYTHON_CODE_SLOTS 16384
#define WL_PYTHON_CODE_HASH(id) ((id) >> 8)

#define WL_PYTHON_FRAMES_PER_RECORD 16
#define WL_PYTHON_MAX_RECORDS 128

enum wl_python_ending {
	WL_PYTHON_GOES_ON,
	WL_PYTHON_COMPLETE,
	WL_PYTHON_CUT,
};

#endif
