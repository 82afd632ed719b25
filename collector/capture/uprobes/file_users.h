/* SPDX-License-Identifier: GPL-2.0-only */
/* Who uses a file, and how. */
#ifndef CAPTURE_UPROBES_FILE_USERS_H
#define CAPTURE_UPROBES_FILE_USERS_H

#include "capture/backends/uprobe_backend.h"
#include "capture/capture.h"
#include "capture/uprobes/gate.h"
#include "symbols/image.h"

/* One that is installed for the whole machine, so that anybody may start to use it. */
bool is_system_path(const char *path);
/* Whether it may make children that go on running its code. */
bool is_forking_program(struct image *image);
/* Whether it is a debugger, or checks for leaks as one: it would fail if we were its debugger. */
bool program_uses_ptrace(struct image *image);
bool process_uses_ptrace(u32 pid);
/* The inodes whose code the process has mapped, as a set. It is empty if the process is gone. */
GHashTable *mapped_inodes(u32 pid);
bool uses_file(u32 pid, const struct image *image);
/* Whether the process has the file, but no longer runs this site's code from it. */
bool has_moved_code(u32 pid, const struct image *image, const struct uprobe_site *sites, u32 count);
/* A glob of --on-launch may match one, but we would wait for ourselves if we held or followed it. */
bool is_own_helper(const struct capture *capture, u32 pid);
/* Whether it is an exec that --on-launch waits for. */
bool is_awaited_launch(const struct capture *capture, const struct gate_request *request);

#endif
