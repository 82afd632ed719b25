// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/failed_runs.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/errno_name.h"

#define FIRST_RESTART_ERRNO 512

struct failed_runs {
	struct timeline *timeline;
	GHashTable *by_process; /* struct run */
};

static bool starts_run(struct catalog *catalog, const struct process *process)
{
	const char *command = catalog_property(catalog, process->host, "command_pid");
	const char *glob = catalog_property(catalog, process->host, "launch_glob");
	const char *base = strrchr(process->executable, '/');
	const char *scope = catalog_property(catalog, process->host, "scope");

	if (command && process->pid == strtoul(command, NULL, 10))
		return true;
	if (!glob)
		return false;
	/* A launch may go on to execute something else; nothing but a launch has no parent here. */
	if (!process->parent && !g_strcmp0(scope, "chosen"))
		return true;
	return !fnmatch(glob, base && !strchr(glob, '/') ? base + 1 : process->executable, 0) &&
	       (!process->parent || process->parent->executable != process->executable);
}

static struct run *run_of(struct failed_runs *runs, const struct process *process)
{
	struct run *run = g_hash_table_lookup(runs->by_process, process);

	if (!run) {
		run = g_new0(struct run, 1);
		run->process = process;
		g_hash_table_insert(runs->by_process, (void *)process, run);
	}
	return run;
}

/* Programs that work get these all the time. */
static bool is_routine(s64 error)
{
	return error == EAGAIN || error == EINTR || error == EINPROGRESS || error == ECHILD ||
	       error == ENOTTY || error == ESPIPE || error >= FIRST_RESTART_ERRNO;
}

/* The C library looks for these in every program, even while it prints the error. */
static bool is_library_search(const char *path)
{
	return strstr(path, "/locale/") || strstr(path, "/gconv") || strstr(path, "/etc/ld.so.");
}

static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct failed_runs *runs = context;
	struct timeline *timeline = runs->timeline;
	const struct process *process = thread->process;
	const struct object *object;
	struct run *run;

	if (likely(!is_errno(span->ret)) || is_routine(-span->ret))
		return;
	if (span->ret == -ENOENT && is_library_search(timeline_text(timeline, span->path)))
		return;
	while (process && !starts_run(timeline->catalog, process))
		process = process->parent;
	if (!process)
		return;
	run = run_of(runs, process);
	if (run->nr_failures == LAST_FAILURES)
		memmove(run->failures, run->failures + 1,
			--run->nr_failures * sizeof(*run->failures));
	object = span->path ? NULL : timeline_object(timeline, span->object);
	run->failures[run->nr_failures++] = (struct failed_syscall){
		.time = span->end,
		.thread = thread,
		.name = catalog_name(timeline->catalog, thread->host, WL_EV_SYSCALL_NAME, span->id),
		.object = object ? object->name : timeline_text(timeline, span->path),
		.ret = span->ret,
	};
}

struct failed_runs *failed_runs_create(struct timeline *timeline)
{
	struct failed_runs *runs = g_new0(struct failed_runs, 1);

	runs->timeline = timeline;
	runs->by_process = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	timeline_listen(timeline,
			&(struct timeline_listener){ .syscall = on_syscall, .context = runs });
	return runs;
}

void failed_runs_destroy(struct failed_runs *runs)
{
	g_hash_table_unref(runs->by_process);
	g_free(runs);
}

GPtrArray *failed_runs_list(struct failed_runs *runs)
{
	struct catalog *catalog = runs->timeline->catalog;
	GPtrArray *list = g_ptr_array_new();

	for (guint i = 0; i < catalog->processes->len; i++) {
		const struct process *process = catalog->processes->pdata[i];

		if (process->exited && process->exit_status && starts_run(catalog, process))
			g_ptr_array_add(list, run_of(runs, process));
	}
	return list;
}
