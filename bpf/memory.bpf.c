// SPDX-License-Identifier: GPL-2.0-only
/* The one use of a kernel function: bpftool 7.1 cannot link two files that name the same one. */
#include "memory.h"

#ifdef WITHOUT_CAST /* see open_programs() in the collector */
#define bpf_rdonly_cast(address, type) (address)
#else
/* Since Linux 6.2. The verifier turns it into a move. */
extern void *bpf_rdonly_cast(const void *address, u32 type) __ksym __weak;
#endif

/* Any struct that starts with a word would do; this one is ABI. */
struct __kernel_timespec {
	s64 tv_sec;
} __attribute__((preserve_access_index));

__noinline u64 load_by_cast(u64 address)
{
	struct __kernel_timespec *typed;

	if (!settings.can_cast)
		return 0;
	typed = bpf_rdonly_cast((void *)address, bpf_core_type_id_kernel(struct __kernel_timespec));
	return typed->tv_sec;
}
