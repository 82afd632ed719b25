// SPDX-License-Identifier: GPL-2.0-only
#include "capture/scope/rundown.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/text.h"
#include "capture/procfs.h"
#include "capture/scope/cgroup_finder.h"

#define SYSCALL_ARGUMENTS 6

static void define_strings(struct capture *capture, enum wl_event_type type, u32 tid,
			   const char *strings, size_t size)
{
	struct event ev = event_definition(type, 0, strings, MIN(size, WL_MAX_CMDLINE));

	ev.tid = tid;
	capture_emit(capture, &ev);
}

/* The kernel tells a thread's cgroup only at a fork, an exec or a move. */
static u64 define_cgroup(struct capture *capture, u32 pid, u32 tid)
{
	g_autofree char *path = cgroup_of_thread(pid, tid);
	u64 id = path ? XXH3_64bits(path, strlen(path)) >> 1 : 0;

	if (id)
		capture_define(capture, WL_EV_OBJECT, WL_TID_OTHER, id, path);
	return id;
}

static void define_task(struct capture *capture, u32 pid, u32 tid, const struct task_status *status)
{
	struct event ev = event_definition(WL_EV_TASK, 0, status->comm, strlen(status->comm));

	ev.tid = tid;
	ev.task = (struct wl_task){ pid, status->parent_pid,
				    status->kernel_thread ? WL_TASK_KERNEL : 0 };
	ev.task.cgroup = define_cgroup(capture, pid, tid);
	capture_emit(capture, &ev);
}

static void write_state(struct capture *capture, u32 tid, const struct task_status *status)
{
	struct event ev = event_definition(WL_EV_THREAD_STATE, 0, NULL, 0);

	ev.tid = tid;
	ev.thread_state.on_cpu = status->cpu;
	/* /proc does not tell running from runnable; the thread's first switch will. */
	if (status->state == 'R')
		ev.thread_state.state = WL_STATE_RUNNING;
	else if (status->state == 'D')
		ev.thread_state.state = WL_STATE_UNINTERRUPTIBLE;
	else
		ev.thread_state.state = strchr("Tt", status->state) ? WL_STATE_STOPPED :
								      WL_STATE_SLEEPING;
	capture_emit(capture, &ev);
}

static bool is_32_bit(u32 pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/exe", pid);
	__autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	u8 ident[EI_NIDENT];

	return fd >= 0 && read(fd, ident, sizeof(ident)) == sizeof(ident) &&
	       ident[EI_CLASS] == ELFCLASS32;
}

static void write_open_syscall(struct capture *capture, u32 pid, u32 tid, bool compat)
{
	g_autofree char *text = procfs_line("/proc/%u/task/%u/syscall", pid, tid);
	struct event ev = { .type = WL_EV_SYS_ENTER, .tid = tid, .cpu = CPU_UNKNOWN };
	u64 arguments[1 + SYSCALL_ARGUMENTS] = {}; /* counted from 1, as in a plan */
	const struct wl_syscall_plan *plan;
	char *rest;
	u64 number;

	if (!text || !g_ascii_isdigit(*text))
		return;
	number = strtoull(text, &rest, 10);
	if (number >= WL_SYSCALLS_PER_ABI)
		return;
	for (int i = 1; i <= SYSCALL_ARGUMENTS; i++)
		arguments[i] = strtoull(rest, &rest, 16);
	ev.flags = EVENT_CONTEXT;
	ev.sys_enter.id = number + (compat ? WL_SYSCALL_COMPAT : 0);
	plan = &capture->config.syscalls[ev.sys_enter.id];
	ev.sys_enter.arg = arguments[plan->arg];
	ev.sys_enter.extra = arguments[plan->extra];
	if (plan->flags & WL_SYSCALL_ARG_IS_FD)
		ev.sys_enter.object = rundown_object_id(pid, ev.sys_enter.arg);
	if (plan->flags & WL_SYSCALL_EXTRA_IS_FD)
		ev.sys_enter.extra = rundown_object_id(pid, ev.sys_enter.extra);
	capture_emit(capture, &ev);
}

static void define_program(struct capture *capture, u32 pid, u32 tid)
{
	g_autofree char *executable = procfs_link("/proc/%u/task/%u/exe", pid, tid);
	size_t size;
	g_autofree char *arguments = procfs_read(&size, "/proc/%u/task/%u/cmdline", pid, tid);

	if (executable)
		capture_define(capture, WL_EV_EXECUTABLE, tid, 0, executable);
	if (arguments && size)
		define_strings(capture, WL_EV_COMMAND_LINE, tid, arguments, size);
}

void rundown_threads(struct capture *capture, u32 pid)
{
	g_autoptr(GArray) tids = procfs_numbers("/proc/%u/task", pid);
	bool with_syscalls = capture->groups & WL_GROUP_BIT(SYSCALL) && pid != (u32)getpid();
	bool compat = is_32_bit(pid), described = false;

	for (guint i = 0; i < tids->len; i++) {
		u32 tid = g_array_index(tids, u32, i);
		struct task_status status;

		if (!procfs_task_status(pid, tid, &status) || strchr("ZX", status.state))
			continue;
		define_task(capture, pid, tid, &status);
		if (!described)
			define_program(capture, pid, tid);
		described = true;
		if (with_syscalls && !status.kernel_thread && status.state != 'R')
			write_open_syscall(capture, pid, tid, compat);
		if (capture->groups & WL_GROUP_BIT(SCHED))
			write_state(capture, tid, &status);
	}
}

void rundown_command(struct capture *capture)
{
	const struct command *command = &capture->command;
	g_autofree char *name = g_path_get_basename(command->path);
	g_autoptr(GString) arguments = g_string_new(NULL);
	struct task_status status = { .parent_pid = getpid() };

	g_strlcpy(status.comm, name, WL_COMM_SIZE);
	define_task(capture, command->pid, command->pid, &status);
	capture_define(capture, WL_EV_EXECUTABLE, command->pid, 0, command->path);
	for (char **word = command->argv; *word; word++)
		g_string_append_len(arguments, *word, (gssize)strlen(*word) + 1);
	define_strings(capture, WL_EV_COMMAND_LINE, command->pid, arguments->str, arguments->len);
}

/* It lists only chosen processes: the command lines of others must not reach the trace. */
void rundown_process_list(struct capture *capture, bool at_end)
{
	g_autoptr(GString) list = g_string_new("    PID    PPID S COMMAND\n");
	g_autoptr(GArray) pids = NULL;

	if (capture->command.argv && !capture->is_session && !capture->config.whole_machine &&
	    !g_hash_table_size(capture->processes))
		return;
	pids = procfs_numbers("/proc");
	for (guint i = 0; i < pids->len; i++) {
		u32 pid = g_array_index(pids, u32, i);
		g_autofree char *arguments = NULL;
		g_autofree char *shown = NULL;
		struct task_status status;
		size_t size = 0;

		if (!capture->config.whole_machine &&
		    !g_hash_table_contains(capture->processes, INT_KEY(pid)))
			continue;
		if (!procfs_task_status(pid, pid, &status))
			continue;
		arguments = procfs_read(&size, "/proc/%u/cmdline", pid);
		for (size_t at = 0; at + 1 < size; at++)
			if (!arguments[at])
				arguments[at] = ' ';
		shown = text_fit(size ? arguments : status.comm, WL_MAX_PATH);
		g_string_append_printf(list, "%7u %7u %c %s\n", pid, status.parent_pid,
				       status.state, shown);
	}
	capture_define(capture, WL_EV_PROCESS_LIST, WL_TID_OTHER, at_end, list->str);
}
