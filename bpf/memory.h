/* SPDX-License-Identifier: GPL-2.0-only */
/* Between kernel pointers and plain numbers, and reading memory that has no type. */
#ifndef BPF_MEMORY_H
#define BPF_MEMORY_H

#include "common.h"

u64 load_by_cast(u64 address);

/* 0 if it cannot be read. For tracepoints only. */
static __always_inline u64 kernel_word(u64 address)
{
	u64 word;

	/* Cheaper than a probe read, where the kernel allows it. */
	if (settings.can_cast)
		return load_by_cast(address);
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

#define kernel_member(address, type, member) \
	kernel_word((address) + bpf_core_field_offset(type, member))

/* Once negated, a pointer is a plain number to the verifier. */
static __always_inline u64 address_of(const void *pointer)
{
	u64 address = (u64)pointer;

	asm volatile("%0 = -%0; %0 = -%0" : "+r"(address));
	return address;
}

#endif
