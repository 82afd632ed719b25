// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel has to choose a process at its exec, or a short run would be over before we heard of
 * it. But it compares only the fixed start and end of the pattern. With --on-launch 'a*_v?_test':
 *
 *   exec of      kernel (a..._test)   here
 *   b_v1_test    not chosen
 *   a_v1_test    chosen               matches: a launch
 *   a_old_test   chosen               a false match
 *
 * A false match is taken out of the kernel's scope again and marked in the trace as outside. What
 * it has put into the rings by then is dropped as it arrives, and its children are treated alike.
 */
#include "capture/scope/launch_filter.h"

#include "capture/procfs.h"
#include "trace/schema.h"

/* How long after a false match was let go its events may still arrive. */
#define DROP_FOR NSEC_PER_SEC

struct launch_filter {
	struct capture *capture;
	struct launches *launches;
	GHashTable *false_matches; /* when each was let go, by tid */
	u64 next_expiry;
	u32 last_parent; /* from the latest task event, which comes just before a launch's exec */
};

int launch_filter_create(struct capture *capture, const char *glob, struct launch_filter **created)
{
	struct launches *launches;
	int err = launches_create(glob, &capture->config.launch, &launches);

	if (err)
		return err;
	capture->launch_glob = glob;
	*created = g_new(struct launch_filter, 1);
	**created = (struct launch_filter){ capture, launches, g_hash_table_new(NULL, NULL) };
	return 0;
}

void launch_filter_destroy(struct launch_filter *filter)
{
	if (!filter)
		return;
	launches_destroy(filter->launches);
	g_hash_table_unref(filter->false_matches);
	g_free(filter);
}

/* A relative path needs the working directory. If the process is gone, its parent's is a guess. */
static bool executes_match(const struct launch_filter *filter, const struct event *ev)
{
	g_autofree char *path = event_string(ev, 0);
	g_autofree char *directory = procfs_link("/proc/%u/cwd", ev->tid) ?:
					     procfs_link("/proc/%u/cwd", filter->last_parent);
	g_autofree char *whole =
		g_canonicalize_filename(path, directory && *directory == '/' ? directory : NULL);

	return capture_launch_matches(filter->capture, whole);
}

static bool is_false_match(const struct launch_filter *filter, u32 tid)
{
	return g_hash_table_contains(filter->false_matches, INT_KEY(tid));
}

static void let_go(struct launch_filter *filter, u32 tid, u32 pid)
{
	struct event outside = event_definition(WL_EV_TASK, 0, NULL, 0);
	struct capture *capture = filter->capture;

	capture->backend->ops->set_scope(capture->backend, pid, WL_SCOPE_NONE);
	if (capture->config.whole_machine)
		return;
	g_hash_table_insert(filter->false_matches, INT_KEY(tid), INT_KEY(monotonic_ns()));
	outside.tid = tid;
	outside.task = (struct wl_task){ .pid = pid, .flags = WL_TASK_OUTSIDE };
	capture_emit(capture, &outside);
}

static gboolean has_expired(void *tid, void *let_go_at, void *now)
{
	return KEY_INT(now) > KEY_INT(let_go_at) + DROP_FOR;
}

/* By the events' time, so that nothing expires while the drain is behind. */
static void expire_false_matches(struct launch_filter *filter, u64 time)
{
	if (time < filter->next_expiry)
		return;
	filter->next_expiry = time + DROP_FOR / 2;
	g_hash_table_foreach_remove(filter->false_matches, has_expired, INT_KEY(time));
}

static void on_executable(struct launch_filter *filter, const struct event *ev)
{
	struct capture *capture = filter->capture;
	bool chosen_anyway = g_hash_table_contains(capture->processes, INT_KEY(ev->tid)) ||
			     ev->tid == (u32)capture->command.pid;

	if (!executes_match(filter, ev)) {
		if (!chosen_anyway)
			let_go(filter, ev->tid, ev->tid);
		return;
	}
	if (launches_find(filter->launches, ev->tid))
		return;
	/* A wrapper that matched falsely has gone on to execute the real thing. */
	if (g_hash_table_remove(filter->false_matches, INT_KEY(ev->tid))) {
		capture->backend->ops->set_scope(capture->backend, ev->tid, WL_SCOPE_CHOSEN);
		capture_define(capture, WL_EV_TASK, ev->tid, ev->tid, "");
	}
	launches_begin(filter->launches, ev->tid, ev->time);
}

static void announce(struct launch_filter *filter, struct launch *run, const struct event *exec)
{
	g_autofree char *command_line = event_strings_joined(exec);
	struct notice notice = { NOTICE_LAUNCHED, command_line, .launch.pid = run->pid };

	if (!run->announced)
		listener_notify(&filter->capture->listener, &notice);
	run->announced = true;
}

static void on_process_exit(struct launch_filter *filter, u32 pid, const struct event *ev)
{
	struct launch *run = launches_find(filter->launches, pid);
	struct notice notice = { NOTICE_LAUNCH_ENDED };

	if (!run)
		return;
	notice.launch.pid = pid;
	notice.launch.wait_status = (int)ev->sched_process_exit.status;
	notice.launch.duration_ns = ev->time - run->time;
	launches_end(filter->launches, run, !notice.launch.wait_status);
	listener_notify(&filter->capture->listener, &notice);
	if (notice.launch.wait_status)
		filter->capture->snapshot_wanted = true;
}

enum launch_verdict launch_filter_event(struct launch_filter *filter, struct event *ev, u32 pid)
{
	struct launch *run;

	expire_false_matches(filter, ev->time);
	switch (ev->type) {
	case WL_EV_TASK:
		filter->last_parent = ev->task.parent_pid;
		if (is_false_match(filter, ev->tid))
			ev->task.flags |= WL_TASK_OUTSIDE;
		return LAUNCH_KEEP;
	case WL_EV_EXECUTABLE:
		on_executable(filter, ev);
		break;
	case WL_EV_SCHED_PROCESS_EXEC:
		run = launches_find(filter->launches, ev->tid);
		if (!run)
			break;
		announce(filter, run, ev);
		return LAUNCH_CHOOSE;
	case WL_EV_SCHED_PROCESS_FORK:
		if (is_false_match(filter, ev->tid))
			let_go(filter, ev->sched_process_fork.child_tid,
			       ev->sched_process_fork.child_pid);
		break;
	case WL_EV_SCHED_PROCESS_EXIT:
		if (ev->sched_process_exit.last_thread)
			on_process_exit(filter, pid, ev);
		break;
	/* The other side of these may be chosen, and any process may use the disk. */
	case WL_EV_SCHED_SWITCH:
	case WL_EV_SCHED_WAKING:
	case WL_EV_SCHED_MIGRATE_TASK:
		return LAUNCH_KEEP;
	default:
		if (event_schemas[ev->type].group == WL_GROUP_IRQ ||
		    event_schemas[ev->type].group == WL_GROUP_BLOCK)
			return LAUNCH_KEEP;
	}
	return is_false_match(filter, ev->tid) ? LAUNCH_DROP : LAUNCH_KEEP;
}

bool launch_filter_is_dropping(const struct launch_filter *filter)
{
	return g_hash_table_size(filter->false_matches);
}

void launch_filter_finish(struct launch_filter *filter)
{
	const struct launches *launches = filter->launches;
	guint all = launches->runs->len, running = g_hash_table_size(launches->running);
	struct capture *capture = filter->capture;

	capture_set_property(capture, "launches", "%u", all);
	capture_set_property(capture, "launches_not_passed", "%u", all - launches->nr_passed);
	if (!all)
		capture_note(capture, "nothing that matches '%s' was launched",
			     capture->launch_glob);
	else
		capture_note(capture, "launches of '%s': %u passed, %u failed, %u still running",
			     capture->launch_glob, launches->nr_passed,
			     all - launches->nr_passed - running, running);
}

const struct launches *launch_filter_launches(const struct launch_filter *filter)
{
	return filter->launches;
}
