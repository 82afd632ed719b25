// SPDX-License-Identifier: GPL-2.0-only
#include "capture/finder.h"

#include <stdlib.h>
#include <wakeline/record.h>

#include "base/text.h"
#include "capture/procfs.h"
#include "symbols/image.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

int find_by_id(u32 id, GHashTable *found)
{
	u32 pid = procfs_pid_of(id);

	if (!pid)
		return fail(-ESRCH, "there is no process %u; 'ps -e' lists those that run", id);
	if (pid == (u32)getpid())
		return fail(-EINVAL, "process %u is this recorder itself", id);
	if (!procfs_is_alive(pid))
		return fail(-ESRCH, "process %u has already exited", id);
	g_hash_table_add(found, INT_KEY(pid));
	return 0;
}

static bool has_base_name(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	return !strcmp(slash ? slash + 1 : path, name) || !strcmp(path, name);
}

/* The kernel's name for a task is cut at 15 bytes, so a long one proves nothing alone. */
static bool is_called(u32 pid, const char *comm, const char *name)
{
	g_autofree char *executable = procfs_link("/proc/%u/exe", pid);
	g_autofree char *arguments = NULL;
	size_t size;

	if (executable && has_base_name(cut_deleted_mark(executable), name))
		return true;
	if (strlen(comm) < WL_COMM_SIZE - 1 || !g_str_has_prefix(name, comm))
		return !strcmp(comm, name);
	/* A link's or a script's whole name is among the arguments. */
	arguments = procfs_read(&size, "/proc/%u/cmdline", pid);
	for (size_t at = 0; arguments && at < size; at += strlen(arguments + at) + 1) {
		g_autofree char *base = g_path_get_basename(arguments + at);

		if (g_str_has_prefix(base, comm))
			return !strcmp(base, name);
	}
	return !strcmp(comm, name);
}

int find_by_name(const char *name, GHashTable *found)
{
	g_autoptr(GArray) pids = procfs_numbers("/proc");
	g_autofree char *nearest = NULL;
	size_t least = 3;
	bool any = false;

	for (guint i = 0; i < pids->len; i++) {
		u32 pid = g_array_index(pids, u32, i);
		struct task_status status;

		if (pid == (u32)getpid() || !procfs_task_status(pid, pid, &status))
			continue;
		if (is_called(pid, status.comm, name) && procfs_is_alive(pid)) {
			g_hash_table_add(found, INT_KEY(pid));
			any = true;
		} else if (text_distance(name, status.comm) < least && status.state != 'Z') {
			least = text_distance(name, status.comm);
			g_free(nearest);
			nearest = g_strdup(status.comm);
		}
	}
	if (any)
		return 0;
	if (nearest && least)
		return fail(-ESRCH, "no running process is called '%s'; did you mean '%s'?", name,
			    nearest);
	return fail(-ESRCH, "no running process is called '%s'; --on-launch waits for one", name);
}

static bool is_cgroup(const char *directory)
{
	g_autofree char *list = g_build_filename(directory, "cgroup.procs", NULL);

	return !access(list, F_OK);
}

int find_cgroup(const char *path, GPtrArray *paths)
{
	g_autofree char *directory = is_cgroup(path) ? g_canonicalize_filename(path, NULL) :
						       g_build_filename(CGROUP_ROOT, path, NULL);

	if (!is_cgroup(directory))
		return fail(-ENOENT, "'%s' is not a cgroup; /proc/PID/cgroup names a process's",
			    path);
	g_ptr_array_add(paths, g_steal_pointer(&directory));
	return 0;
}

/* The directory and all below it, those nearer the top first. */
static GPtrArray *list_tree(const char *top)
{
	GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(directories, g_strdup(top));
	for (guint i = 0; i < directories->len; i++) {
		g_autoptr(GDir) dir = g_dir_open(directories->pdata[i], 0, NULL);
		const char *name;

		while (dir && (name = g_dir_read_name(dir))) {
			g_autofree char *path = g_build_filename(directories->pdata[i], name, NULL);

			if (g_file_test(path, G_FILE_TEST_IS_DIR) &&
			    !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
				g_ptr_array_add(directories, g_steal_pointer(&path));
		}
	}
	return directories;
}

/* systemd names a unit's cgroup after it, so this needs neither D-Bus nor systemctl. */
int find_unit(const char *unit, GPtrArray *paths)
{
	g_autofree char *service = g_strconcat(unit, ".service", NULL);
	g_autoptr(GPtrArray) directories = list_tree(CGROUP_ROOT);

	for (guint i = 0; i < directories->len; i++) {
		const char *directory = directories->pdata[i];

		if (has_base_name(directory, service) ||
		    (strchr(unit, '.') && has_base_name(directory, unit)))
			return find_cgroup(directory, paths);
	}
	return fail(-ESRCH, "unit '%s' is not running; 'systemctl list-units' shows those that are",
		    unit);
}

bool find_in_cgroup(const char *directory, GHashTable *found)
{
	g_autoptr(GPtrArray) directories = list_tree(directory);
	bool any = false;

	for (guint i = 0; i < directories->len; i++) {
		g_autofree char *list =
			procfs_line("%s/cgroup.procs", (char *)directories->pdata[i]);
		g_auto(GStrv) lines = g_strsplit(list ? list : "", "\n", -1);

		for (char **line = lines; *line; line++) {
			/* One outside our pid namespace is listed as 0. */
			u32 pid = strtoul(*line, NULL, 10);

			if (pid && pid != (u32)getpid()) {
				g_hash_table_add(found, INT_KEY(pid));
				any = true;
			}
		}
	}
	return any;
}
