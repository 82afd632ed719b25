// SPDX-License-Identifier: GPL-2.0-only
/* Names the holder of a file's lock if it is not a chosen process: the hook has only its id. */
#include "capture/feature.h"
#include "capture/procfs.h"

struct lock_holders {
	u32 named; /* the latest pid; a waiter that polls meets the same one again and again */
};

static const struct feature lock_holders_feature;

static bool name_holder(void *state, struct capture *capture, struct event *ev)
{
	struct backend *backend = capture->backend;
	u32 pid = ev->file_lock_busy.holder_pid;
	struct lock_holders *holders = state;
	struct task_status status;
	struct event task;

	if (!pid || pid == holders->named || ev->file_lock_busy.holder_tid ||
	    capture->config.whole_machine)
		return true;
	holders->named = pid;
	if (backend->ops->get_scope(backend, pid) == WL_SCOPE_CHOSEN ||
	    g_hash_table_contains(capture->processes, INT_KEY(pid)) ||
	    !procfs_task_status(pid, pid, &status) || status.kernel_thread)
		return true;
	task = event_definition(WL_EV_TASK, 0, status.comm, strlen(status.comm));
	task.tid = pid;
	task.task = (struct wl_task){ .pid = pid, .flags = WL_TASK_OUTSIDE };
	capture_emit(capture, &task);
	return true;
}

static int lock_holders_start(void *state, struct capture *capture)
{
	capture_subscribe(capture, &lock_holders_feature, WL_EV_FILE_LOCK_BUSY);
	return 0;
}

static const struct feature lock_holders_feature = {
	.stage = STAGE_LOCK_HOLDERS,
	.state_size = sizeof(struct lock_holders),
	.start = lock_holders_start,
	.event = name_holder,
};
REGISTER_FEATURE(lock_holders_feature);
