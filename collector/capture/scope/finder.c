// SPDX-License-Identifier: GPL-2.0-only
#include "capture/scope/finder.h"

#include <wakeline/record.h>

#include "base/text.h"
#include "capture/procfs.h"
#include "symbols/image.h"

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

/* The kernel's name for a task is cut at 15 bytes, so a name of that length needs a second look. */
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

/* A list of pids for each parent. The collector is left out, and so its command is never reached. */
static GHashTable *children_by_parent(void)
{
	GHashTable *children =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GArray) pids = procfs_numbers("/proc");

	for (guint i = 0; i < pids->len; i++) {
		u32 pid = g_array_index(pids, u32, i);
		struct task_status status;
		GArray *siblings;

		if (pid == (u32)getpid() || !procfs_task_status(pid, pid, &status))
			continue;
		siblings = g_hash_table_lookup(children, INT_KEY(status.parent_pid));
		if (!siblings) {
			siblings = g_array_new(FALSE, FALSE, sizeof(u32));
			g_hash_table_insert(children, INT_KEY(status.parent_pid), siblings);
		}
		g_array_append_val(siblings, pid);
	}
	return children;
}

/* Each list is taken only once, so that a reused pid cannot lead in a circle. */
static void take_children(GHashTable *children, void *parent, GArray *descendants)
{
	const GArray *list = g_hash_table_lookup(children, parent);

	if (list)
		g_array_append_vals(descendants, list->data, list->len);
	g_hash_table_remove(children, parent);
}

GArray *find_descendants(GHashTable *ancestors)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(u32));
	g_autoptr(GList) roots = g_hash_table_get_keys(ancestors);
	g_autoptr(GHashTable) children = children_by_parent();
	GArray *others = g_array_new(FALSE, FALSE, sizeof(u32));

	for (GList *root = roots; root; root = root->next)
		take_children(children, root->data, all);
	for (guint i = 0; i < all->len; i++) {
		u32 pid = g_array_index(all, u32, i);

		take_children(children, INT_KEY(pid), all);
		if (!g_hash_table_contains(ancestors, INT_KEY(pid)) && procfs_is_alive(pid))
			g_array_append_val(others, pid);
	}
	return others;
}
