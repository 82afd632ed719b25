/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs a BPF program at a steady rate on every CPU, from a cpu-clock perf event each. */
#ifndef CAPTURE_BACKENDS_BPF_TIMERS_H
#define CAPTURE_BACKENDS_BPF_TIMERS_H

#include <bpf/libbpf.h>

#include "base/base.h"

struct bpf_timers;

struct bpf_timers *bpf_timers_create(const struct bpf_program *program, u32 nr_cpus, u64 period_ns);
void bpf_timers_destroy(struct bpf_timers *timers); /* takes NULL too */

/* On each online CPU that has none running. */
int bpf_timers_start(struct bpf_timers *timers);

#endif
