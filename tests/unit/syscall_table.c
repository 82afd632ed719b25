// SPDX-License-Identifier: GPL-2.0-only
/* What syscalls mean, and what the verbs make of their arguments and results. */
#include <sys/socket.h>

#include "capture/syscall_numbers.h"
#include "test.h"
#include "trace/syscall_table.h"
#include "written/events.h"

enum {
	ALICE = 10,
	SOCKET = 77
};
enum {
	SENDMMSG,
	RECVMMSG,
	POLL,
	READ
};

static struct trace_file file;
static u64 now = 1000;

#define DEFINE(kind, ...) trace_file_add(file, EV_DEFINITION(kind, 0, __VA_ARGS__))

static void begin(void)
{
	file = trace_file_create("wakeline.data");
	trace_file_task(file, 0, ALICE, ALICE, "alice");
	DEFINE(SYSCALL_NAME, .field = { SENDMMSG }, EV_TEXT("sendmmsg"));
	DEFINE(SYSCALL_NAME, .field = { RECVMMSG }, EV_TEXT("recvmmsg_time64"));
	DEFINE(SYSCALL_NAME, .field = { POLL }, EV_TEXT("poll"));
	DEFINE(SYSCALL_NAME, .field = { READ }, EV_TEXT("read"));
	DEFINE(OBJECT, .object = { SOCKET, WL_OBJECT_UNIX_DGRAM }, EV_TEXT("/run/log"));
}

static void add_syscall(struct wl_sys_enter entry, s64 ret, u64 bytes)
{
	trace_file_add(file, EV(SYS_ENTER, now, 0, ALICE, .sys_enter = entry));
	trace_file_add(file,
		       EV(SYS_EXIT, now + 5, 0, ALICE, .sys_exit = { entry.id, ret, 0, bytes }));
	now += 10;
}

TEST(every_abis_spelling_has_the_same_meaning)
{
	static const char *const pairs[][2] = {
		{ "futex", "futex_time64" },
		{ "ppoll", "ppoll_time64" },
		{ "select", "_newselect" },
		{ "pselect6", "pselect6_time64" },
		{ "recvmmsg", "recvmmsg_time64" },
		{ "sendfile", "sendfile64" },
		{ "fcntl", "fcntl64" },
		{ "rt_sigtimedwait", "rt_sigtimedwait_time64" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		const struct syscall_traits *a = syscall_traits_named(pairs[i][0]);
		const struct syscall_traits *b = syscall_traits_named(pairs[i][1]);

		EXPECT_STREQ(pairs[i][1], b->name);
		EXPECT_EQ(a->kind, b->kind);
		EXPECT_EQ(a->transfer, b->transfer);
		EXPECT_EQ(0, memcmp(&a->plan, &b->plan, sizeof(a->plan)));
	}
}

TEST(a_name_that_only_resembles_a_syscalls_means_nothing)
{
	for (const char *const *name = ARGV("", "read write", "rea", "execve2"); *name; name++) {
		EXPECT_EQ(SYSCALL_OTHER, syscall_traits_named(*name)->kind);
		EXPECT_EQ(EFFECT_NONE, syscall_traits_named(*name)->effect);
	}
}

/* The numbers are those of the kernel's syscall.tbl. */
TEST(syscalls_newer_than_the_builds_headers_have_names_and_plans)
{
	static struct wl_syscall_plan plans[WL_NR_SYSCALLS];

	EXPECT_STREQ("cachestat", syscall_id_name(451));
	EXPECT_STREQ("mseal", syscall_id_name(462));
	EXPECT_STREQ("file_getattr", syscall_id_name(468));
	EXPECT_STREQ("listns", syscall_id_name(WL_SYSCALL_COMPAT + 470));
	EXPECT_STREQ("fchroot", syscall_id_name(472));
#ifdef __x86_64__
	EXPECT_STREQ("uprobe", syscall_id_name(336));
	EXPECT_STREQ("perf_event_open", syscall_id_name(WL_SYSCALL_COMPAT + 336));
#endif
	syscall_fill_plans(plans);
	EXPECT_EQ(2, plans[468].path);
}

TEST(a_syscall_that_has_no_name_is_called_by_its_number)
{
	begin();
	add_syscall((struct wl_sys_enter){ WL_SYSCALL_COMPAT + 999 }, -ENOSYS, 0);
	trace_file_finish(file);
	EXPECT_TRUE(!syscall_id_name(999));
	EXPECT_STREQ("syscall_999", j_str(WAKELINE_JSON("syscalls"), "syscalls.0.name"));
}

TEST(a_count_of_messages_is_not_taken_for_bytes)
{
	json_t *socket, *syscalls;

	begin();
	add_syscall((struct wl_sys_enter){ SENDMMSG, 3, SOCKET }, 4, 4000);
	add_syscall((struct wl_sys_enter){ SENDMMSG, 3, SOCKET }, 2, WL_EMPTY_MESSAGES);
	add_syscall((struct wl_sys_enter){ SENDMMSG, 3, SOCKET }, -EAGAIN, 0);
	add_syscall((struct wl_sys_enter){ RECVMMSG, 3, SOCKET, MSG_PEEK }, 1, 100);
	add_syscall((struct wl_sys_enter){ RECVMMSG, 3, SOCKET }, 3, 300);
	add_syscall((struct wl_sys_enter){ READ, 3, SOCKET }, 7, 0);
	trace_file_finish(file);

	socket = j_get(WAKELINE_JSON("io"), "connections.0");
	EXPECT_EQ(4000, j_int(socket, "sent_bytes"));
	EXPECT_EQ(307, j_int(socket, "received_bytes"));
	EXPECT_EQ(0, j_int(socket, "unsized_messages"));
	syscalls = WAKELINE_JSON("syscalls");
	EXPECT_EQ(4000, j_int(j_find(syscalls, "syscalls", "name", "sendmmsg"), "bytes"));
	EXPECT_EQ(300, j_int(j_find(syscalls, "syscalls", "name", "recvmmsg_time64"), "bytes"));
	EXPECT_LACKS(WAKELINE_OK("io").out, "unknown size");
}

TEST(messages_whose_bytes_a_trace_lacks_are_of_unknown_size)
{
	json_t *socket;

	begin();
	add_syscall((struct wl_sys_enter){ RECVMMSG, 3, SOCKET }, 6, 0);
	trace_file_finish(file);

	socket = j_get(WAKELINE_JSON("io"), "connections.0");
	EXPECT_EQ(0, j_int(socket, "received_bytes"));
	EXPECT_EQ(6, j_int(socket, "unsized_messages"));
	EXPECT_EQ(6, j_int(WAKELINE_JSON("syscalls"), "syscalls.0.unsized_messages"));
	EXPECT_CONTAINS(WAKELINE_OK("io").out, "6 messages of unknown size");
	EXPECT_CONTAINS(WAKELINE_OK("syscalls").out, "unknown");
}

TEST(dump_lists_the_descriptors_of_a_poll)
{
	json_t *entries;

	begin();
	add_syscall((struct wl_sys_enter){ POLL, 1ULL << 63 | 1 << 3 | 1 << 7 }, 0, 0);
	add_syscall((struct wl_sys_enter){ POLL, 1ULL << 63 }, 0, 0);
	add_syscall((struct wl_sys_enter){ POLL, ~0ULL }, 0, 0);
	add_syscall((struct wl_sys_enter){ POLL, 0 }, 0, 0);
	add_syscall((struct wl_sys_enter){ READ, -1 }, -EBADF, 0);
	trace_file_finish(file);

	entries = j_where(WAKELINE_LINES("dump"), "", "event", "sys_enter");
	EXPECT_STREQ("fds 3,7 mod 63", j_str(entries, "0.arg_name"));
	EXPECT_STREQ("no fds", j_str(entries, "1.arg_name"));
	EXPECT_STREQ("any fds", j_str(entries, "2.arg_name"));
	EXPECT_TRUE(!j_get(entries, "3.arg_name") && !j_get(entries, "4.arg_name"));
}

TEST_HARNESS_MAIN
