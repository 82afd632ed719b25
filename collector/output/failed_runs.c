// SPDX-License-Identifier: GPL-2.0-only
/*
 * In JSON, each of a run's fatal_stacks[] has pid, tid, comm, signal, truncated, frames[] and
 * locations[]. Its last failing syscalls include those of its descendants.
 */
#include "output/failed_runs.h"

#include <sys/wait.h>

#include "base/errno_name.h"
#include "base/units.h"
#include "output/calls/stack_frames.h"
#include "output/format/table.h"
#include "output/format/terminal.h"
#include "output/labels.h"

#define RUNS_SHOWN 10
#define DEATHS_SHOWN 3
#define FRAMES_SHOWN 16

static int signal_of(const struct fatal_stack *death)
{
	return WTERMSIG((int)death->thread->process->exit_status);
}

static void print_deaths(struct catalog *catalog, const GPtrArray *deaths)
{
	for (guint i = 0; i < MIN(deaths->len, DEATHS_SHOWN); i++) {
		const struct fatal_stack *death = deaths->pdata[i];
		g_autofree char *label = thread_label(catalog, death->thread);

		print_line("%s was here at signal %d (%s):", label, signal_of(death),
			   strsignal(signal_of(death)));
		stack_frames_print(death->stack, FRAMES_SHOWN);
		putchar('\n');
	}
	if (deaths->len > DEATHS_SHOWN)
		printf("%s more of its processes crashed; --json has every stack.\n\n",
		       COUNT(deaths->len - DEATHS_SHOWN));
}

char *exit_status_text(u32 status)
{
	if (WIFSIGNALED(status))
		return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
				       strsignal(WTERMSIG((int)status)));
	return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}

static void print_run(struct catalog *catalog, const struct run *run)
{
	g_autofree char *how = exit_status_text(run->process->exit_status);
	struct table *table;

	print_heading("Failed: process %u %s: %s", run->process->pid, how,
		      run->process->command_line);
	print_deaths(catalog, run->deaths);
	if (!run->failures->len)
		return;
	table = table_create(">       at", "thread", "error", "last failing syscalls", NULL);
	for (u32 i = 0; i < run->failures->len; i++) {
		const struct syscall_failure *call =
			&g_array_index(run->failures, struct syscall_failure, i);
		g_autofree char *label = thread_label(catalog, call->thread);

		table_duration(table, call->time);
		table_cell(table, "%s", label);
		table_cell(table, "%s", errno_name(call->ret));
		table_cell(table, "%s(%s)", call->name, call->subject);
	}
	table_print(table);
	putchar('\n');
}

void failed_runs_print(struct catalog *catalog, const GPtrArray *runs)
{
	for (guint i = 0; i < MIN(runs->len, RUNS_SHOWN); i++)
		print_run(catalog, runs->pdata[i]);
	if (runs->len > RUNS_SHOWN)
		printf("%s more runs failed; --json lists them all.\n\n",
		       COUNT(runs->len - RUNS_SHOWN));
}

static void put_failure(struct json *json, const struct syscall_failure *call)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "time_ns", call->time);
	json_put_uint(json, "tid", call->thread->tid);
	json_put_string(json, "name", call->name);
	json_put_string(json, "object", call->subject);
	json_put_string(json, "error", errno_name(call->ret));
	json_end_object(json);
}

static void put_death(struct json *json, const struct fatal_stack *death)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "pid", death->thread->process->pid);
	json_put_uint(json, "tid", death->thread->tid);
	json_put_string(json, "comm", death->thread->comm);
	json_put_uint(json, "signal", signal_of(death));
	json_put_bool(json, "truncated", death->stack->truncated);
	stack_frames_json(json, death->stack);
	json_end_object(json);
}

void failed_runs_json(struct json *json, const GPtrArray *runs)
{
	json_begin_array(json, "failed_runs");
	for (guint i = 0; i < runs->len; i++) {
		const struct run *run = runs->pdata[i];
		int status = (int)run->process->exit_status;

		json_begin_object(json, NULL);
		json_put_uint(json, "pid", run->process->pid);
		json_put_string(json, "command_line", run->process->command_line);
		json_put_uint(json, "exit_status",
			      WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
		json_begin_array(json, "fatal_stacks");
		for (guint n = 0; n < run->deaths->len; n++)
			put_death(json, run->deaths->pdata[n]);
		json_end_array(json);
		json_put_bool(json, "oom_killed", run->process->oom_kill.happened);
		json_begin_array(json, "last_failing_syscalls");
		for (u32 n = 0; n < run->failures->len; n++)
			put_failure(json, &g_array_index(run->failures, struct syscall_failure, n));
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}
