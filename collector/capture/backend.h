/* SPDX-License-Identifier: GPL-2.0-only */
/* What the collector needs from the kernel side. BPF and the module both provide it. */
#ifndef CAPTURE_BACKEND_H
#define CAPTURE_BACKEND_H

#include <wakeline/ring.h>
#include <wakeline/scope.h>

#include "base/base.h"

struct backend;
struct uprobe_ops;

struct backend_config {
	u64 ring_size;
	bool whole_machine;
	bool sleep_stacks; /* the STACK group may be switched on */
	bool prompt; /* wake the reader at each chosen fork, exec and exit */
	struct wl_launch_filter launch;
	struct wl_syscall_plan syscalls[WL_NR_SYSCALLS];
};

struct backend_ops {
	const char *name;
	/* 0 if it could record here; else an error that says what is missing. */
	int (*check)(void);
	/* From here on forks, execs, exits and renames are followed and recorded. */
	int (*create)(const struct backend_config *config, struct backend **backend);
	void (*destroy)(struct backend *backend);

	/* Makes exactly these WL_GROUP_BIT()s the ones recorded. */
	int (*set_groups)(struct backend *backend, u32 groups);
	int (*set_scope)(struct backend *backend, u32 pid, enum wl_scope scope);
	/* As the kernel has it now, ahead of the events. May be called from any thread. */
	enum wl_scope (*get_scope)(struct backend *backend, u32 pid);

	/* Optional: called after wake_fd was readable. */
	void (*acknowledge)(struct backend *backend);
	/* Optional: how many events never reached a probe, in all. */
	u64 (*missed)(struct backend *backend);

	const struct uprobe_ops *uprobes;
};

struct backend {
	const struct backend_ops *ops;
	u32 nr_cpus; /* that may ever be online */
	void *rings; /* one struct wl_ring per CPU, WL_RING_BYTES() apart */
	bool stamps_cycles; /* else the kernel's CLOCK_MONOTONIC */
	int wake_fd; /* readable when the rings want draining */
};

DECLARE_REGISTRY(backends, struct backend_ops);
#define REGISTER_BACKEND(ops) REGISTER(backends, struct backend_ops, ops)

/* By name; "auto" or NULL gives the module if it is loaded, else BPF. */
int backend_choose(const char *name, const struct backend_ops **ops);

#endif
