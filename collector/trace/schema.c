// SPDX-License-Identifier: GPL-2.0-only
#include "trace/schema.h"

const struct event_schema event_schemas[WL_MAX_TYPES] = {
#define WL_FIELD(name, format) { #name, FIELD_##format },
#define WL_EVENT(id, NAME, name, group, data, fields) \
	[id] = { #name, WL_GROUP_##group, DATA_##data, WL_NR_FIELDS(name), { fields } },
#include <wakeline/events/all.def>
};

const char *const group_names[WL_NR_GROUPS] = {
	"sched", "irq", "block", "net", "syscall", "call", "probe", "heap", "stack", "meta",
};

#define NAME_AMONG(value, ...)                                      \
	({                                                          \
		static const char *const names[] = { __VA_ARGS__ }; \
		(value) < ARRAY_SIZE(names) ? names[value] : NULL;  \
	})

const char *enumerated_name(enum field_format format, u64 value)
{
	switch (format) {
	case FIELD_STATE:
		return NAME_AMONG(value, "runnable", "sleeping", "uninterruptible", "io_wait",
				  "stopped", "dead", "running");
	case FIELD_CAUSE:
		return NAME_AMONG(value, "task", "timer", "disk", "network", "interrupt");
	case FIELD_LOSS:
		return NAME_AMONG(value, "ring_full", "contended", "recursion", "corrupt",
				  "discarded", "paused", "damaged", "no_ring");
	case FIELD_SOFTIRQ:
		return NAME_AMONG(value, "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL",
				  "TASKLET", "SCHED", "HRTIMER", "RCU");
	case FIELD_GO_CAUSE:
		return NAME_AMONG(value, "goroutine", "timer", "runtime");
	case FIELD_GO_STOP:
		return NAME_AMONG(value, "yield", "exit", "other", "network", "sleep", "channel",
				  "select", "semaphore", "condition", "mutex");
	case FIELD_BLOCK_OP:
		return NAME_AMONG(value, "read", "write", "flush", "discard", "other");
	case FIELD_URING_OP:
		return NAME_AMONG(value, "nop", "readv", "writev", "fsync", "read_fixed",
				  "write_fixed", "poll_add", "poll_remove", "sync_file_range",
				  "sendmsg", "recvmsg", "timeout", "timeout_remove", "accept",
				  "async_cancel", "link_timeout", "connect", "fallocate", "openat",
				  "close", "files_update", "statx", "read", "write", "fadvise",
				  "madvise", "send", "recv", "openat2", "epoll_ctl", "splice",
				  "provide_buffers", "remove_buffers", "tee", "shutdown",
				  "renameat", "unlinkat", "mkdirat", "symlinkat", "linkat",
				  "msg_ring", "fsetxattr", "setxattr", "fgetxattr", "getxattr",
				  "socket", "uring_cmd", "send_zc", "sendmsg_zc", "read_multishot",
				  "waitid", "futex_wait", "futex_wake", "futex_waitv",
				  "fixed_fd_install", "ftruncate", "bind", "listen", "recv_zc",
				  "epoll_wait", "readv_fixed", "writev_fixed", "pipe");
	default:
		return NULL;
	}
}

int groups_parse(const char *text, u32 allowed, u32 *groups)
{
	g_auto(GStrv) words = g_strsplit(text, ",", -1);
	g_autofree char *choices = groups_text(allowed);

	if (!*words)
		return fail(-EUSAGE, "no event group is named; choose from %s", choices);
	for (char **word = words; *word; word++) {
		int group = 0;

		g_strstrip(*word);
		while (group < WL_NR_GROUPS && strcmp(*word, group_names[group]) != 0)
			group++;
		if (!(allowed >> group & 1))
			return fail(-EUSAGE, "'%s' is not an event group; choose from %s", *word,
				    choices);
		*groups |= 1U << group;
	}
	return 0;
}

char *groups_text(u32 groups)
{
	GString *text = g_string_new(NULL);

	for (int group = 0; group < WL_NR_GROUPS; group++)
		if (groups >> group & 1)
			g_string_append_printf(text, "%s%s", text->len ? "," : "",
					       group_names[group]);
	return g_string_free(text, FALSE);
}
