// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/failed_runs.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>

#include "base/ranking.h"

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

static void run_destroy(void *object)
{
	struct run *run = object;

	g_array_unref(run->failures);
	g_ptr_array_unref(run->deaths);
	g_free(run);
}

static int oldest_first(const void *a, const void *b)
{
	const struct syscall_failure *first = a, *second = b;

	return least_first(first->time, second->time);
}

static void add_failures(struct run *run, const struct syscall_stats *stats,
			 const struct process *process)
{
	const struct syscall_failure *failures;
	size_t count = syscall_stats_last_failures(stats, process, &failures);

	if (!count)
		return;
	g_array_append_vals(run->failures, failures, count);
	g_array_sort(run->failures, oldest_first);
	if (run->failures->len > LAST_FAILURES)
		g_array_remove_range(run->failures, 0, run->failures->len - LAST_FAILURES);
}

/* A descendant that was merely killed, as by a closed pipe, is no news. */
static void add_death(struct run *run, const struct fatal_stack *death)
{
	if (death && (death->thread->process == run->process || death->signal != SIGKILL))
		g_ptr_array_add(run->deaths, (void *)death);
}

GPtrArray *failed_runs_find(struct catalog *catalog, const struct syscall_stats *stats,
			    const struct fatal_stacks *stacks)
{
	GPtrArray *runs = g_ptr_array_new_with_free_func(run_destroy);
	g_autoptr(GHashTable) run_of = g_hash_table_new(NULL, NULL);

	/* A parent comes before its children. */
	for (guint i = 0; i < catalog->processes->len; i++) {
		struct process *process = catalog->processes->pdata[i];
		struct run *run = g_hash_table_lookup(run_of, process->parent);

		if (process->exited && process->exit_status && starts_run(catalog, process)) {
			run = g_new(struct run, 1);
			run->process = process;
			run->failures = g_array_new(FALSE, FALSE, sizeof(struct syscall_failure));
			run->deaths = g_ptr_array_new();
			g_ptr_array_add(runs, run);
		}
		if (!run)
			continue;
		g_hash_table_insert(run_of, process, run);
		add_failures(run, stats, process);
		add_death(run, fatal_stack_of(stacks, process));
	}
	return runs;
}
