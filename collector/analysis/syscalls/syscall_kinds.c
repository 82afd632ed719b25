// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/syscalls/syscall_kinds.h"

const struct syscall_traits *syscall_classify(struct syscall_kinds *kinds, u16 host, u32 id)
{
	if (id >= WL_NR_SYSCALLS)
		return syscall_traits_named("");
	if (!kinds->by_host[host])
		kinds->by_host[host] = g_new0(const struct syscall_traits *, WL_NR_SYSCALLS);
	kinds->by_host[host][id] =
		syscall_traits_named(catalog_name(kinds->catalog, host, WL_EV_SYSCALL_NAME, id));
	return kinds->by_host[host][id];
}

void syscall_kinds_release(struct syscall_kinds *kinds)
{
	for (int host = 0; host < MAX_HOSTS; host++)
		g_clear_pointer(&kinds->by_host[host], g_free);
}
