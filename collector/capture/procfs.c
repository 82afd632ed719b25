// SPDX-License-Identifier: GPL-2.0-only
#include "capture/procfs.h"

#include <stdlib.h>

#include "base/text.h"

#define PF_KTHREAD 0x00200000

/* Counted from the state, which follows the name in /proc/PID/stat. */
enum {
	STAT_STATE,
	STAT_PARENT,
	STAT_FLAGS = 6,
	STAT_CPU = 36
};

char *procfs_read(size_t *size, const char *format, ...)
{
	g_autofree char *path = FORMATTED(format);
	char *text;

	return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

char *procfs_line(const char *format, ...)
{
	g_autofree char *path = FORMATTED(format);
	char *text = procfs_read(NULL, "%s", path);

	return text ? g_strchomp(text) : NULL;
}

char *procfs_link(const char *format, ...)
{
	g_autofree char *path = FORMATTED(format);

	return g_file_read_link(path, NULL);
}

GArray *procfs_numbers(const char *format, ...)
{
	g_autofree char *path = FORMATTED(format);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(u32));
	const char *name;

	while (dir && (name = g_dir_read_name(dir)))
		if (g_ascii_isdigit(*name))
			g_array_append_vals(numbers, &(u32){ strtoul(name, NULL, 10) }, 1);
	return numbers;
}

bool procfs_task_status(u32 pid, u32 tid, struct task_status *status)
{
	g_autofree char *text = procfs_line("/proc/%u/task/%u/stat", pid, tid);
	/* The name may itself hold spaces and parentheses. */
	char *name = text ? strchr(text, '(') : NULL;
	char *name_end = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = NULL;

	if (!name || !name_end || !name_end[1])
		return false;
	fields = g_strsplit(name_end + 2, " ", -1);
	if (g_strv_length(fields) <= STAT_CPU)
		return false;
	*name_end = '\0';
	g_strlcpy(status->comm, name + 1, sizeof(status->comm));
	status->state = fields[STAT_STATE][0];
	status->parent_pid = strtoul(fields[STAT_PARENT], NULL, 10);
	status->kernel_thread = strtoul(fields[STAT_FLAGS], NULL, 10) & PF_KTHREAD;
	status->cpu = strtoul(fields[STAT_CPU], NULL, 10);
	return true;
}

u32 procfs_pid_of(u32 tid)
{
	g_autofree char *status = procfs_line("/proc/%u/status", tid);
	const char *line = status ? strstr(status, "\nTgid:") : NULL;

	return line ? strtoul(line + strlen("\nTgid:"), NULL, 10) : 0;
}

bool procfs_is_alive(u32 pid)
{
	g_autoptr(GArray) tids = procfs_numbers("/proc/%u/task", pid);
	struct task_status status;

	for (guint i = 0; i < tids->len; i++)
		if (procfs_task_status(pid, g_array_index(tids, u32, i), &status) &&
		    !strchr("ZX", status.state))
			return true;
	return false;
}
