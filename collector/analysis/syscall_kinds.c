// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/syscall_kinds.h"

/* Each name between spaces. */
static const char *const names_by_kind[] = {
	[SYSCALL_READ] = " read readv preadv2 recvmmsg recvmmsg_time64 ",
	[SYSCALL_RECEIVE] = " recv recvfrom recvmsg ",
	[SYSCALL_WRITE] = " write writev pwritev2 send sendto sendmsg sendmmsg ",
	[SYSCALL_SPLICE] = " splice sendfile sendfile64 ",
	[SYSCALL_CLOSE] = " close shutdown ",
	[SYSCALL_ACCEPT] = " accept accept4 ",
	[SYSCALL_CONNECT] = " connect ",
	[SYSCALL_POLL] =
		" ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 epoll_pwait2 ",
	[SYSCALL_POLL_MS] = " poll epoll_wait epoll_pwait ",
	[SYSCALL_FUTEX] = " futex futex_time64 futex_wait ",
	[SYSCALL_WAIT] = " wait4 waitid waitpid vfork ",
	[SYSCALL_SLEEP] = " nanosleep clock_nanosleep clock_nanosleep_time64 ",
	[SYSCALL_SYNC] = " fsync fdatasync sync syncfs msync sync_file_range ",
	[SYSCALL_EXIT] = " exit exit_group ",
};

enum syscall_kind syscall_classify(struct syscall_kinds *kinds, u16 host, u32 id)
{
	g_autofree char *name = NULL;
	enum syscall_kind found = SYSCALL_OTHER;

	if (id >= WL_NR_SYSCALLS)
		return found;
	name = g_strdup_printf(" %s ", catalog_name(kinds->catalog, host, WL_EV_SYSCALL_NAME, id));
	for (size_t kind = 0; kind < ARRAY_SIZE(names_by_kind); kind++)
		if (names_by_kind[kind] && strstr(names_by_kind[kind], name))
			found = kind;
	if (!kinds->by_host[host])
		kinds->by_host[host] = g_malloc0((gsize)WL_NR_SYSCALLS);
	kinds->by_host[host][id] = found;
	return found;
}

void syscall_kinds_release(struct syscall_kinds *kinds)
{
	for (int host = 0; host < MAX_HOSTS; host++)
		g_clear_pointer(&kinds->by_host[host], g_free);
}
