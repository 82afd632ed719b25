/* SPDX-License-Identifier: GPL-2.0-only */
/* For the parts of the BPF back end that attach programs of their own. */
#ifndef CAPTURE_BACKENDS_BPF_BACKEND_H
#define CAPTURE_BACKENDS_BPF_BACKEND_H

#include <bpf/libbpf.h>

#include "capture/backends/backend.h"

/*
 * The programs whose names start with uprobe_ are left out of the main load.
 * This loads them, on the same maps, after prepare() has seen each. The caller
 * closes the object with bpf_object__close().
 */
int bpf_backend_load_uprobes(struct backend *backend, void (*prepare)(struct bpf_program *program),
			     struct bpf_object **object);

#endif
