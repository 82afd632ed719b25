/* SPDX-License-Identifier: GPL-2.0-only */
/* User-space probes. Breakpoints go into the chosen processes and no others. */
#ifndef MODULE_UPROBE_H
#define MODULE_UPROBE_H

#include "session.h"

long uprobes_attach(struct session *s, struct wl_attach_request __user *from);
long uprobes_remove(struct session *s, const struct wl_remove_request __user *from);
long uprobes_detach(struct session *s, unsigned long set_id);
void uprobes_detach_all(struct session *s);
/* Puts the breakpoints into running processes that have been chosen since. */
void uprobes_extend(struct session *s);

bool uprobe_site_is_valid(const struct wl_uprobe_site *site);
/* In the task that hit the site, which may sleep. */
void uprobe_write_hit(struct session *s, const struct wl_uprobe_site *site, u32 id,
		      struct pt_regs *regs, u64 ids);

#endif
