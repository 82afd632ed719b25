// SPDX-License-Identifier: GPL-2.0-only
#include "capture/scope.h"

#include <stdlib.h>

#include "capture/finder.h"
#include "capture/launches.h"
#include "capture/procfs.h"
#include "capture/recording_private.h"
#include "capture/rundown.h"

#define for_each_pid(table, pid)                    \
	GHashTableIter pid##_iter;                  \
	void *(pid);                                \
	g_hash_table_iter_init(&pid##_iter, table); \
	while (g_hash_table_iter_next(&pid##_iter, &(pid), NULL))

static int option_keep(void *member, const char *value)
{
	*(bool *)member = !strcmp(value, "failed");
	if (*(bool *)member || !strcmp(value, "all"))
		return 0;
	return fail(-EUSAGE, "'%s' is neither all nor failed", value);
}

#define SCOPE_OPTION(letter, name, value, set, member, help) \
	OPTION(letter, name, value, set, struct scope_options, member, help)

const struct option_spec scope_specs[] = {
	SCOPE_OPTION('p', "pid", "PID,...", option_ids, pids,
		     "running processes, and their future children"),
	SCOPE_OPTION(0, "name", "NAME,...", option_names, names, "the same, by program name"),
	SCOPE_OPTION(0, "cgroup", "PATH", option_append, cgroups, "the processes in a cgroup"),
	SCOPE_OPTION(0, "unit", "SERVICE", option_append, units, "those of a systemd unit"),
	SCOPE_OPTION(0, "on-launch", "GLOB", option_string, launch_glob,
		     "each process that executes a matching file"),
	SCOPE_OPTION(0, "keep", "all|failed", option_keep, keep_failed,
		     "which of those runs to keep"),
	SCOPE_OPTION('a', "all", NULL, option_flag, whole_machine, "the whole machine"),
	{},
};

/* Only as long as needed: this takes every switch through scope_event(). */
static void update_types(struct scope *scope)
{
	static const u8 always[] = { WL_EV_SCHED_PROCESS_FORK, WL_EV_SCHED_PROCESS_EXEC,
				     WL_EV_SCHED_PROCESS_EXIT, WL_EV_TASK_RENAME,
				     WL_EV_EXECUTABLE,	       WL_EV_TASK };

	scope->types = (struct event_types){};
	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		event_types_add(&scope->types, always[i]);
	if (scope_has_dying(scope))
		event_types_add(&scope->types, WL_EV_SCHED_SWITCH);
	if (scope->launches && launches_has_mistakes(scope->launches))
		memset(&scope->types, 0xff, sizeof(scope->types));
}

void scope_init(struct scope *scope)
{
	scope->cgroup_paths = g_ptr_array_new_with_free_func(g_free);
	scope->pid_of = g_hash_table_new(NULL, NULL);
	scope->adopted = g_hash_table_new(NULL, NULL);
	scope->dying = g_hash_table_new(NULL, NULL);
	scope->suspects = g_hash_table_new(NULL, NULL);
	update_types(scope);
}

void scope_release(struct scope *scope)
{
	g_ptr_array_unref(scope->cgroup_paths);
	g_hash_table_unref(scope->pid_of);
	g_hash_table_unref(scope->adopted);
	g_hash_table_unref(scope->dying);
	g_hash_table_unref(scope->suspects);
	launches_destroy(scope->launches);
}

static int find_processes(struct scope *scope, GHashTable *found)
{
	const struct scope_options *options = &scope->options;
	int err = 0;

	for (guint i = 0; !err && options->pids && i < options->pids->len; i++)
		err = find_by_id(g_array_index(options->pids, u32, i), found);
	for (guint i = 0; !err && options->names && i < options->names->len; i++)
		err = find_by_name(options->names->pdata[i], found);
	for (guint i = 0; !err && options->cgroups && i < options->cgroups->len; i++)
		err = find_cgroup(options->cgroups->pdata[i], scope->cgroup_paths);
	for (guint i = 0; !err && options->units && i < options->units->len; i++)
		err = find_unit(options->units->pdata[i], scope->cgroup_paths);
	for (guint i = 0; !err && i < scope->cgroup_paths->len; i++)
		if (!find_in_cgroup(scope->cgroup_paths->pdata[i], found))
			err = fail(-ESRCH, "there is no process in %s",
				   (char *)scope->cgroup_paths->pdata[i]);
	return err;
}

int scope_plan(struct recording *recording)
{
	g_autofree char *self = procfs_link("/proc/self");
	struct capture *capture = &recording->capture;
	struct scope *scope = &recording->scope;
	int err;

	if (!self || strtol(self, NULL, 10) != getpid())
		return fail(-ENOENT, "/proc is not that of this pid namespace; mount one, %s",
			    "as 'unshare --mount-proc' does");
	if (scope->options.keep_failed && !scope->options.launch_glob)
		return fail(-EUSAGE, "--keep failed goes with --on-launch");
	err = find_processes(scope, capture->processes);
	if (!err && scope->options.launch_glob)
		err = launches_create(scope->options.launch_glob, &capture->config.launch,
				      &scope->launches);
	if (err)
		return err;
	capture->launch_glob = scope->options.launch_glob;
	capture->config.whole_machine = scope->options.whole_machine;
	/* Without a command to wait for, only the events tell that it is over. */
	capture->config.prompt = !capture->command.argv || scope->launches;
	if (!capture->command.argv && scope_is_only_command(recording))
		return fail(-EUSAGE,
			    "nothing to record: give -- COMMAND, -p PID, --name NAME or -a");
	return 0;
}

bool scope_is_only_command(const struct recording *recording)
{
	return !g_hash_table_size(recording->capture.processes) && !recording->scope.launches &&
	       !recording->scope.options.whole_machine;
}

char *scope_describe(const struct recording *recording)
{
	const struct capture *capture = &recording->capture;
	guint count = g_hash_table_size(capture->processes);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *running = g_strdup_printf("%u process%s", count, count == 1 ? "" : "es");
	g_autofree char *launches = g_strconcat("launches of ", capture->launch_glob, NULL);
	g_auto(GStrv) parts = NULL;

	if (capture->config.whole_machine)
		g_strv_builder_add(builder, "the whole machine");
	if (capture->command.argv)
		g_strv_builder_add(builder, capture->command.path);
	else if (count)
		g_strv_builder_add(builder, running);
	if (capture->launch_glob)
		g_strv_builder_add(builder, launches);
	parts = g_strv_builder_end(builder);
	return g_strjoinv(" and ", parts);
}

static int set_scope(struct recording *recording, u32 pid, enum wl_scope scope)
{
	struct backend *backend = recording->capture.backend;

	return backend ? backend->ops->set_scope(backend, pid, scope) : 0;
}

int scope_start(struct recording *recording)
{
	struct capture *capture = &recording->capture;
	g_autoptr(GString) pids = g_string_new(NULL);
	int err = 0;

	for_each_pid(capture->processes, pid) {
		g_string_append_printf(pids, "%s%" PRIu64, pids->len ? "," : "", KEY_INT(pid));
		err = err ?: set_scope(recording, KEY_INT(pid), WL_SCOPE_CHOSEN);
	}
	capture_set_property(capture, "scope", capture->config.whole_machine ? "all" : "chosen");
	if (pids->len)
		capture_set_property(capture, "chosen_pids", "%s", pids->str);
	if (capture->launch_glob)
		capture_set_property(capture, "launch_glob", "%s", capture->launch_glob);
	if (!capture->command.argv)
		return err;
	capture_set_property(capture, "command_pid", "%d", capture->command.pid);
	return err ?: set_scope(recording, capture->command.pid, WL_SCOPE_AT_EXEC);
}

static void adopt(struct recording *recording, u32 pid)
{
	g_autoptr(GArray) tids = procfs_numbers("/proc/%u/task", pid);

	for (guint i = 0; i < tids->len; i++)
		g_hash_table_insert(recording->scope.pid_of, INT_KEY(g_array_index(tids, u32, i)),
				    INT_KEY(pid));
	g_hash_table_add(recording->scope.adopted, INT_KEY(pid));
	rundown_threads(&recording->capture, pid);
	rundown_descriptors(&recording->capture, pid);
	capture_tell_process(recording, pid, PROCESS_FOUND);
}

static void rundown_others(struct capture *capture)
{
	g_autoptr(GArray) pids = NULL;

	if (!capture->config.whole_machine)
		return;
	pids = procfs_numbers("/proc");
	for (guint i = 0; i < pids->len; i++)
		if (!g_hash_table_contains(capture->processes,
					   INT_KEY(g_array_index(pids, u32, i))))
			rundown_threads(capture, g_array_index(pids, u32, i));
}

void scope_rundown(struct recording *recording)
{
	struct capture *capture = &recording->capture;

	for_each_pid(capture->processes, pid) {
		if (procfs_is_alive(KEY_INT(pid))) {
			adopt(recording, KEY_INT(pid));
			continue;
		}
		capture_note(capture, "process %" PRIu64 " exited while it was being attached",
			     KEY_INT(pid));
		g_hash_table_iter_remove(&pid_iter);
	}
	rundown_others(capture);
	rundown_process_list(capture, false);
	/* With no back end, no event will tell of the command. */
	if (capture->command.argv && !capture->backend)
		rundown_command(capture);
}

void scope_restate(struct recording *recording)
{
	for_each_pid(recording->capture.processes, pid)
		rundown_threads(&recording->capture, KEY_INT(pid));
	rundown_others(&recording->capture);
}

static void process_began(struct recording *recording, u32 pid, enum process_change change)
{
	g_hash_table_add(recording->capture.processes, INT_KEY(pid));
	g_hash_table_insert(recording->scope.pid_of, INT_KEY(pid), INT_KEY(pid));
	capture_tell_process(recording, pid, change);
}

static void process_ended(struct recording *recording, u32 pid)
{
	g_hash_table_remove(recording->scope.suspects, INT_KEY(pid));
	if (g_hash_table_remove(recording->capture.processes, INT_KEY(pid)))
		capture_tell_process(recording, pid, PROCESS_EXITED);
}

static void take_in_newcomers(struct recording *recording)
{
	g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
	struct capture *capture = &recording->capture;

	for (guint i = 0; i < recording->scope.cgroup_paths->len; i++)
		find_in_cgroup(recording->scope.cgroup_paths->pdata[i], members);
	for_each_pid(members, pid) {
		/* One that the kernel has chosen already was forked: its event is on the way. */
		if (capture->backend->ops->get_scope(capture->backend, KEY_INT(pid)) ||
		    set_scope(recording, KEY_INT(pid), WL_SCOPE_CHOSEN))
			continue;
		g_hash_table_add(capture->processes, pid);
		adopt(recording, KEY_INT(pid));
	}
}

void scope_refresh(struct recording *recording)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(recording->capture.processes);

	/* Gone twice in a row: by now its exit would have been delivered. */
	for (GList *pid = pids; pid; pid = pid->next)
		if (kill((pid_t)KEY_INT(pid->data), 0) && errno == ESRCH &&
		    !g_hash_table_add(recording->scope.suspects, pid->data))
			process_ended(recording, KEY_INT(pid->data));
	take_in_newcomers(recording);
	if (recording->scope.launches)
		launches_forget_mistakes(recording->scope.launches, recording->time);
	g_hash_table_remove_all(recording->scope.dying);
	update_types(&recording->scope);
}

void scope_finish(struct recording *recording)
{
	struct capture *capture = &recording->capture;
	guint left = g_hash_table_size(capture->processes);

	rundown_process_list(capture, true);
	if (recording->scope.launches)
		launches_finish(recording->scope.launches, capture);
	else if (left && recording->command_status >= 0 && !recording->scope.options.pids &&
		 !recording->scope.options.names && !recording->scope.cgroup_paths->len)
		capture_note(capture, "the recording ends with the command; %u of its %s", left,
			     "descendants ran on");
}

static u32 chosen_pid_of(const struct scope *scope, u32 tid)
{
	return KEY_INT(g_hash_table_lookup(scope->pid_of, INT_KEY(tid)));
}

static void on_fork(struct recording *recording, const struct event *ev)
{
	u32 tid = ev->sched_process_fork.child_tid, pid = ev->sched_process_fork.child_pid;

	if (!chosen_pid_of(&recording->scope, ev->tid))
		return;
	if (tid == pid)
		process_began(recording, pid, PROCESS_FORKED);
	else
		g_hash_table_insert(recording->scope.pid_of, INT_KEY(tid), INT_KEY(pid));
}

static void on_exec(struct recording *recording, const struct event *ev)
{
	struct capture *capture = &recording->capture;

	g_hash_table_remove(recording->scope.pid_of, INT_KEY(ev->sched_process_exec.old_tid));
	g_hash_table_remove(recording->scope.dying, INT_KEY(ev->tid));
	if (!capture->config.whole_machine || ev->tid == (u32)capture->command.pid ||
	    g_hash_table_contains(capture->processes, INT_KEY(ev->tid)) ||
	    (recording->scope.launches && launches_has(recording->scope.launches, ev->tid)))
		process_began(recording, ev->tid, PROCESS_EXECUTED);
}

static void on_exit_event(struct recording *recording, const struct event *ev)
{
	struct scope *scope = &recording->scope;
	u32 pid = chosen_pid_of(scope, ev->tid);

	if (!g_hash_table_remove(scope->pid_of, INT_KEY(ev->tid)))
		return;
	if (!(ev->flags & EVENT_CONTEXT))
		g_hash_table_add(scope->dying, INT_KEY(ev->tid));
	if (!ev->sched_process_exit.last_thread)
		return;
	/* Children fail all the time; the flight recorder is about those that were asked for. */
	if ((g_hash_table_remove(scope->adopted, INT_KEY(pid)) ||
	     (scope->launches && launches_exit(scope->launches, pid, ev))) &&
	    ev->sched_process_exit.status)
		recording->snapshot_wanted = true;
	process_ended(recording, pid);
}

bool scope_event(struct recording *recording, struct event *ev)
{
	struct capture *capture = &recording->capture;
	struct scope *scope = &recording->scope;
	bool keep = !scope->launches || launches_event(scope->launches, capture, ev);

	/* These come whatever the groups, since names and the scope depend on them. */
	if (ev->type >= WL_EV_SCHED_PROCESS_FORK && ev->type <= WL_EV_TASK_RENAME &&
	    (!(capture->groups & WL_GROUP_BIT(SCHED)) || recording->paused_at ||
	     ev->time < recording->live_at))
		ev->flags |= EVENT_CONTEXT;

	switch (keep ? ev->type : 0) {
	case WL_EV_TASK:
		if (g_hash_table_contains(capture->processes, INT_KEY(ev->task.pid)))
			g_hash_table_insert(scope->pid_of, INT_KEY(ev->tid), INT_KEY(ev->task.pid));
		break;
	case WL_EV_SCHED_PROCESS_FORK:
		on_fork(recording, ev);
		break;
	case WL_EV_SCHED_PROCESS_EXEC:
		on_exec(recording, ev);
		break;
	case WL_EV_SCHED_PROCESS_EXIT:
		on_exit_event(recording, ev);
		break;
	case WL_EV_SCHED_SWITCH:
		if (ev->sched_switch.prev_state != WL_STATE_DEAD)
			return true;
		g_hash_table_remove(scope->dying, INT_KEY(ev->tid));
		break;
	default:
		break;
	}
	update_types(scope);
	return keep;
}

bool scope_has_ended(const struct recording *recording)
{
	const struct capture *capture = &recording->capture;

	return !capture->command.argv && scope_is_only_command(recording);
}

bool scope_has_dying(const struct scope *scope)
{
	return g_hash_table_size(scope->dying);
}
