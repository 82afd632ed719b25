/* SPDX-License-Identifier: GPL-2.0-only */
/* Where this kernel keeps what the hooks on stalls read. Both back ends are told. */
#ifndef CAPTURE_BACKENDS_KERNEL_LAYOUT_H
#define CAPTURE_BACKENDS_KERNEL_LAYOUT_H

#include <wakeline/stalls.h>

struct btf;

/* btf is NULL for a kernel that has none. */
struct wl_kernel_layout kernel_layout(const struct btf *btf);

#endif
