// SPDX-License-Identifier: GPL-2.0-only
#include "capture/launches.h"

#include <fnmatch.h>
#include <sys/wait.h>

#include "base/units.h"
#include "capture/procfs.h"
#include "trace/schema.h"

#define WILDCARDS "*?[]\\"
/* By then, whatever a mistake had put into the rings has been drained. */
#define MISTAKE_MEMORY NSEC_PER_SEC

static void launch_destroy(void *run)
{
	g_free(((struct launch *)run)->command_line);
	g_free(run);
}

int launches_create(const char *glob, struct wl_launch_filter *filter, struct launches **created)
{
	const char *name = strrchr(glob, '/') ? strrchr(glob, '/') + 1 : glob;
	const char *end = name + strlen(name), *suffix = end;
	struct launches *launches;

	if (!*name)
		return fail(-EUSAGE, "--on-launch: '%s' names no file", glob);
	while (suffix > name && end - suffix < WL_LAUNCH_AFFIX && !strchr(WILDCARDS, suffix[-1]))
		suffix--;
	filter->enabled = true;
	filter->prefix_length = MIN(strcspn(name, WILDCARDS), WL_LAUNCH_AFFIX);
	filter->suffix_length = end - suffix;
	memcpy(filter->prefix, name, filter->prefix_length);
	memcpy(filter->suffix, suffix, filter->suffix_length);

	launches = g_new0(struct launches, 1);
	launches->runs = g_ptr_array_new_with_free_func(launch_destroy);
	launches->running = g_hash_table_new(NULL, NULL);
	launches->mistakes = g_hash_table_new(NULL, NULL);
	*created = launches;
	return 0;
}

void launches_destroy(struct launches *launches)
{
	if (!launches)
		return;
	g_ptr_array_unref(launches->runs);
	g_hash_table_unref(launches->running);
	g_hash_table_unref(launches->mistakes);
	g_free(launches);
}

bool capture_launch_matches(const struct capture *capture, const char *path)
{
	const char *glob = capture->launch_glob;
	g_autofree char *pattern = NULL;
	g_autofree char *whole = NULL;

	if (!glob)
		return false;
	if (!strchr(glob, '/'))
		return !fnmatch(glob, strrchr(path, '/') ? strrchr(path, '/') + 1 : path, 0);
	/* A pattern that starts with a wildcard matches in any directory. */
	if (*glob == '*')
		return !fnmatch(glob, path, 0);
	pattern = g_canonicalize_filename(glob, NULL);
	whole = g_canonicalize_filename(path, NULL);
	return !fnmatch(pattern, whole, FNM_PATHNAME);
}

/* A process that is gone already most likely ran where its parent does, or where we do. */
static bool executes_match(const struct launches *launches, const struct capture *capture,
			   const struct event *ev)
{
	g_autofree char *path = event_string(ev, 0);
	g_autofree char *directory = procfs_link("/proc/%u/cwd", ev->tid) ?:
					     procfs_link("/proc/%u/cwd", launches->last_parent);
	g_autofree char *whole =
		g_canonicalize_filename(path, directory && *directory == '/' ? directory : NULL);

	return capture_launch_matches(capture, whole);
}

static void let_go(struct launches *launches, struct capture *capture, u32 tid, u32 pid, u64 time)
{
	struct event outside = event_definition(WL_EV_TASK, 0, NULL, 0);

	capture->backend->ops->set_scope(capture->backend, pid, WL_SCOPE_NONE);
	if (capture->config.whole_machine)
		return;
	g_hash_table_insert(launches->mistakes, INT_KEY(tid), INT_KEY(time));
	outside.tid = tid;
	outside.task = (struct wl_task){ .pid = pid, .flags = WL_TASK_OUTSIDE };
	capture_emit(capture, &outside);
}

static void on_executable(struct launches *launches, struct capture *capture,
			  const struct event *ev)
{
	bool chosen_anyway = g_hash_table_contains(capture->processes, INT_KEY(ev->tid)) ||
			     ev->tid == (u32)capture->command.pid;
	struct launch *run;

	if (!executes_match(launches, capture, ev)) {
		if (!chosen_anyway)
			let_go(launches, capture, ev->tid, ev->tid, ev->time);
		return;
	}
	if (launches_has(launches, ev->tid))
		return;
	if (g_hash_table_remove(launches->mistakes, INT_KEY(ev->tid))) {
		capture->backend->ops->set_scope(capture->backend, ev->tid, WL_SCOPE_CHOSEN);
		capture_define(capture, WL_EV_TASK, ev->tid, ev->tid, "");
	}
	run = g_new0(struct launch, 1);
	run->pid = ev->tid;
	run->time = ev->time;
	g_ptr_array_add(launches->runs, run);
	g_hash_table_insert(launches->running, INT_KEY(run->pid), run);
}

static bool is_mistake(const struct launches *launches, u32 tid)
{
	return g_hash_table_contains(launches->mistakes, INT_KEY(tid));
}

bool launches_event(struct launches *launches, struct capture *capture, struct event *ev)
{
	struct launch *run;

	switch (ev->type) {
	case WL_EV_TASK:
		launches->last_parent = ev->task.parent_pid;
		if (is_mistake(launches, ev->tid))
			ev->task.flags |= WL_TASK_OUTSIDE;
		return true;
	case WL_EV_EXECUTABLE:
		on_executable(launches, capture, ev);
		break;
	case WL_EV_SCHED_PROCESS_EXEC:
		run = g_hash_table_lookup(launches->running, INT_KEY(ev->tid));
		if (run && !run->command_line) {
			run->command_line = event_strings_joined(ev);
			remark("launched %u: %s", run->pid, run->command_line);
		}
		break;
	case WL_EV_SCHED_PROCESS_FORK:
		if (is_mistake(launches, ev->tid))
			let_go(launches, capture, ev->sched_process_fork.child_tid,
			       ev->sched_process_fork.child_pid, ev->time);
		break;
	/* The other side of these may be chosen, and any process may use the disk. */
	case WL_EV_SCHED_SWITCH:
	case WL_EV_SCHED_WAKING:
	case WL_EV_SCHED_MIGRATE_TASK:
		return true;
	default:
		if (event_schemas[ev->type].group == WL_GROUP_IRQ ||
		    event_schemas[ev->type].group == WL_GROUP_BLOCK)
			return true;
	}
	return !is_mistake(launches, ev->tid);
}

bool launches_exit(struct launches *launches, u32 pid, const struct event *ev)
{
	struct launch *run = g_hash_table_lookup(launches->running, INT_KEY(pid));
	int status = (int)ev->sched_process_exit.status;

	if (!run)
		return false;
	g_hash_table_remove(launches->running, INT_KEY(pid));
	run->passed = !status;
	if (WIFSIGNALED(status))
		remark("failed   %u: %s after %s", pid, strsignal(WTERMSIG(status)),
		       DURATION(ev->time - run->time));
	else if (status)
		remark("failed   %u: exit status %d after %s", pid, WEXITSTATUS(status),
		       DURATION(ev->time - run->time));
	return true;
}

void launches_finish(const struct launches *launches, struct capture *capture)
{
	guint passed = 0, running = g_hash_table_size(launches->running);

	for (guint i = 0; i < launches->runs->len; i++)
		passed += ((struct launch *)launches->runs->pdata[i])->passed;
	capture_set_property(capture, "launches", "%u", launches->runs->len);
	capture_set_property(capture, "launches_not_passed", "%u", launches->runs->len - passed);
	if (!launches->runs->len)
		capture_note(capture, "nothing that matches '%s' was launched",
			     capture->launch_glob);
	else
		capture_note(capture, "launches of '%s': %u passed, %u failed, %u still running",
			     capture->launch_glob, passed, launches->runs->len - passed - running,
			     running);
}

bool launches_has(const struct launches *launches, u32 pid)
{
	return g_hash_table_contains(launches->running, INT_KEY(pid));
}

bool launches_has_mistakes(const struct launches *launches)
{
	return g_hash_table_size(launches->mistakes);
}

static gboolean is_stale(void *tid, void *time, void *now)
{
	return KEY_INT(now) - KEY_INT(time) > MISTAKE_MEMORY;
}

void launches_forget_mistakes(struct launches *launches, u64 now)
{
	g_hash_table_foreach_remove(launches->mistakes, is_stale, INT_KEY(now));
}
