// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/syscalls_fd_set.h"

#include "trace/syscall_table.h"

char *syscall_fd_set_text(struct catalog *catalog, u16 host, u64 id, u64 arg)
{
	const char *separator = "fds ";
	const struct syscall_traits *traits;
	GString *text;

	if (!(arg & WL_FD_SET_RECORDED))
		return NULL;
	traits = syscall_traits_named(catalog_name(catalog, host, WL_EV_SYSCALL_NAME, id));
	if (!(traits->plan.flags & WL_SYSCALL_HAS_FD_SET))
		return NULL;
	if (arg == WL_FD_SET_RECORDED)
		return g_strdup("no fds");
	if (arg == WL_FD_SET_ANY)
		return g_strdup("any fds");
	text = g_string_new(NULL);
	for (int fd = 0; fd < WL_FD_SET_BITS; fd++) {
		if (arg & WL_FD_SET_BIT(fd)) {
			g_string_append_printf(text, "%s%d", separator, fd);
			separator = ",";
		}
	}
	g_string_append_printf(text, " mod %d", WL_FD_SET_BITS);
	return g_string_free(text, FALSE);
}
