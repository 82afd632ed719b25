/* SPDX-License-Identifier: GPL-2.0-only */
/* What the programs must know about the CPU that the kernel runs on. */
#ifndef BPF_ARCH_H
#define BPF_ARCH_H

#include "common.h"

/* Each load is kept apart: the verifier refuses a computed offset into regs. */
#define pick(wanted, index, value)    \
	if ((wanted) == (index)) {    \
		u64 picked = (value); \
		barrier_var(picked);  \
		return picked;        \
	}

#include <arch/bpf.h>

#undef pick

#endif
