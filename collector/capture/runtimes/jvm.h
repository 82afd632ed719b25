/* SPDX-License-Identifier: GPL-2.0-only */
/* What can be found out about a running HotSpot JVM, and asked of it. */
#ifndef CAPTURE_RUNTIMES_JVM_H
#define CAPTURE_RUNTIMES_JVM_H

#include <sys/types.h>

#include "base/base.h"

/* The thread that runs safepoints; 0 until the JVM has started it, and so has read its flags. */
u32 jvm_vm_thread(u32 pid);
/* The boolean flag at this address; false if that is 0 or cannot be read. */
bool jvm_flag(u32 pid, u64 address);

/* Runs `jcmd PID Compiler.perfmap` now and then. It starts zeroed. */
struct jcmd {
	pid_t child; /* 0 unless one is running */
	u64 next_at;
	u64 pause;
};

/* Starts it, unless one is running or the JVM is not ready. */
int jcmd_start(struct jcmd *jcmd, u32 pid, u64 now);
/* Whether one has just ended. It waits up to this long. */
bool jcmd_has_ended(struct jcmd *jcmd, u64 patience_ns);
void jcmd_stop(struct jcmd *jcmd);

#endif
