// SPDX-License-Identifier: GPL-2.0-only
#include "capture/uprobes/chosen.h"

#include "capture/feature.h"
#include "capture/procfs.h"
#include "capture/uprobes/file_users.h"

struct chosen {
	struct capture *capture;
	GMutex lock;
	GHashTable *pids; /* those that we have heard of */
};

bool chosen_add(struct chosen *chosen, u32 pid)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chosen->lock);

	return g_hash_table_add(chosen->pids, INT_KEY(pid));
}

void chosen_remove(struct chosen *chosen, u32 pid)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chosen->lock);

	g_hash_table_remove(chosen->pids, INT_KEY(pid));
}

/* The kernel knows of new children first, and we of the processes named at the start. */
bool is_chosen(struct chosen *chosen, u32 pid)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&chosen->lock);
	struct backend *backend = chosen->capture->backend;

	return g_hash_table_contains(chosen->pids, INT_KEY(pid)) ||
	       (backend->ops->get_scope(backend, pid) == WL_SCOPE_CHOSEN &&
		!is_own_helper(chosen->capture, pid));
}

bool has_other_user(struct chosen *chosen, const struct image *image)
{
	g_autoptr(GArray) pids = procfs_numbers("/proc");

	for (guint i = 0; pids && i < pids->len; i++) {
		u32 pid = g_array_index(pids, u32, i);

		if (!is_chosen(chosen, pid) && uses_file(pid, image))
			return true;
	}
	return !pids;
}

static void add_known(void *pid, void *unused, void *chosen)
{
	chosen_add(chosen, KEY_INT(pid));
}

struct chosen *chosen_create(struct capture *capture)
{
	struct chosen *chosen = g_new0(struct chosen, 1);

	chosen->capture = capture;
	chosen->pids = g_hash_table_new(NULL, NULL);
	g_hash_table_foreach(capture->processes, add_known, chosen);
	if (capture->command.pid)
		chosen_add(chosen, capture->command.pid);
	return chosen;
}

void chosen_destroy(struct chosen *chosen)
{
	g_hash_table_unref(chosen->pids);
	g_free(chosen);
}
