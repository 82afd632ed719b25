/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which file is where in each chosen process, at any recent time, and the ids
 * by which the trace names binaries and addresses. A definition is emitted
 * before its id is handed out. For the thread that drains only.
 */
#ifndef CAPTURE_MAPPINGS_MAPPINGS_H
#define CAPTURE_MAPPINGS_MAPPINGS_H

#include "symbols/image.h"

struct capture;
struct mappings;

/* Executable memory. */
struct mapping {
	u64 start;
	u64 end;
	u64 file_offset;
	u64 bias; /* run-time minus symbol address */
	const char *path; /* as the process sees it; "" for anonymous memory */
	struct image *image; /* lives as long as the capture; NULL if it cannot be read */
	u64 since; /* 0 if it was there before the recording */
	bool is_vdso; /* the kernel's code for clocks, which has no path */
};

struct mappings *capture_mappings(struct capture *capture);

/* NULL if nothing executable was there at that time. Valid until the next call. */
const struct mapping *mappings_find(struct mappings *mappings, u32 pid, u64 address, u64 time);

/* Calls back for each mapping that the process has at that time. */
void mappings_for_each(struct mappings *mappings, u32 pid, u64 time,
		       void (*visit)(void *context, u32 pid, const struct mapping *mapping),
		       void *context);

/* Calls back for each file that a chosen process is found to have mapped, from now on. */
void mappings_watch(struct mappings *mappings,
		    void (*mapped)(void *context, u32 pid, const struct mapping *mapping),
		    void *context);

/* Tells of a mapping that the process itself reported: without privileges, the kernel does not. */
void mappings_add(struct mappings *mappings, u32 pid, u64 time, u64 start, u64 end, u64 file_offset,
		  const char *path);

/* Changes whenever an address of any process may have got another meaning: for caches. */
u64 mappings_generation(struct mappings *mappings, u64 time);
/* The latest time for which the generation is known to be what that last returned. */
u64 mappings_unchanged_until(const struct mappings *mappings);

enum address_kind {
	ADDRESS_FUNCTION, /* one symbol for the whole function, with the line where it starts */
	ADDRESS_INSTRUCTION, /* a symbol for this place, with its own line */
	ADDRESS_RETURN, /* the same for the call before this return address */
};

/* A symbol's id, never 0. JIT code is named from the process's perf map file. */
u32 mappings_symbol(struct mappings *mappings, u32 pid, u64 address, u64 time,
		    enum address_kind kind);

/* For code in no file. If that has no name yet, it may get one when the map is next read. */
u32 mappings_jit_symbol(struct mappings *mappings, u32 pid, u64 address, u64 time);

struct jit_status {
	bool has_map;
	u32 unnamed; /* addresses that wait for a name */
};

/* Reads what is new in the process's perf map. */
struct jit_status mappings_read_jit_names(struct mappings *mappings, u32 pid);

/* A new symbol with a name of the caller's choice. image may be NULL. */
u32 mappings_define_symbol(struct mappings *mappings, struct image *image, u64 address,
			   const char *name, u32 probe_ns);

/* The same at a given line, for an inlined call: one address may stand for several. */
u32 mappings_define_place(struct mappings *mappings, struct image *image, u64 address,
			  const char *name, const char *file, u32 line);

/* The same with no binary and no address. kind is an enum wl_frame_kind. */
u32 mappings_define_name(struct mappings *mappings, u32 kind, const char *name, const char *file,
			 u32 line);

/* The capture's one image of a file, by whichever path it is reached. */
int mappings_open(struct mappings *mappings, const char *path, struct image **image);
/* The same for an image that is open already, whose reference it takes over. */
struct image *mappings_adopt(struct mappings *mappings, struct image *image);

/* In plan(): gets the debug files of what is known so far, while a wait for a server does no harm. */
void mappings_need_lines(struct mappings *mappings);

/* The thread's process; 0 if the thread was never announced. */
u32 mappings_pid_of(struct mappings *mappings, u32 tid);

#endif
