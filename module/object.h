/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef MODULE_OBJECT_H
#define MODULE_OBJECT_H

#include "session.h"

/*
 * The id of what the current task's descriptor refers to, or 0. The trace has its description.
 * It may take file system and socket locks, so it is only for the syscall probes.
 */
u64 object_of(struct session *s, u32 fd, bool describe_anew);

#endif
