/* SPDX-License-Identifier: GPL-2.0-only */
/* Attaching a recording to the kernel's tracepoints. */
#ifndef MODULE_HOOKS_H
#define MODULE_HOOKS_H

#include "session.h"

int hooks_find(void);
bool hooks_have(const char *tracepoint);
/* On failure the groups stay as they were. */
int hooks_set_groups(struct session *s, u32 groups);
void hooks_detach_all(struct session *s);

#endif
