/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPF_OBJECT_H
#define BPF_OBJECT_H

#include "common.h"

/* The id of what the current task's descriptor refers to, or 0. The trace has its description. */
u64 object_of(u32 fd, u32 describe_anew);

#endif
