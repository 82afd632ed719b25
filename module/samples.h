/* SPDX-License-Identifier: GPL-2.0-only */
/* Sampling: a timer on each CPU, visits to sleepers, and the names of kernel functions. */
#ifndef MODULE_SAMPLES_H
#define MODULE_SAMPLES_H

#include "session.h"

void samples_init(struct session *s);
long samples_set(struct session *s, const struct wl_sampling __user *from);
/* Returns when no timer's function is running. */
void samples_stop(struct session *s);

long samples_visit_sleepers(struct session *s);
long samples_name_address(struct wl_kernel_name __user *request);

#endif
