/* SPDX-License-Identifier: GPL-2.0-only */
/* Which processes may have breakpoints. Unlike capture->processes, any thread can ask. */
#ifndef CAPTURE_UPROBES_CHOSEN_H
#define CAPTURE_UPROBES_CHOSEN_H

#include "capture/capture.h"
#include "symbols/image.h"

struct chosen;

struct chosen *chosen_create(struct capture *capture);
void chosen_destroy(struct chosen *chosen);

/* False if it had been added already. */
bool chosen_add(struct chosen *chosen, u32 pid);
void chosen_remove(struct chosen *chosen, u32 pid);
bool is_chosen(struct chosen *chosen, u32 pid);
/* Whether a process that is not chosen has mapped the file; true if that cannot be told. */
bool has_other_user(struct chosen *chosen, const struct image *image);

#endif
