// SPDX-License-Identifier: GPL-2.0-only
#include "output/reasons/oom_kills.h"

#include "base/units.h"
#include "output/format/terminal.h"
#include "output/system/cgroups.h"

#define KILLS_SHOWN 10

static void print_kill(const struct process *process)
{
	const struct object *cgroup = process->oom_kill.cgroup;
	g_autoptr(GString) owner = g_string_new(NULL);

	print_heading("Out of memory: the OOM killer ended process %u: %s", process->pid,
		      process->command_line);
	if (!cgroup) {
		print_line("The machine had no memory left; add some, or use less.");
		return;
	}
	cgroup_append(owner, *cgroup->name ? cgroup->name : NULL);
	print_line("It had reached the %s limit of %s; raise memory.max, or use less.",
		   SIZE(process->oom_kill.limit_bytes), owner->str);
}

void oom_kills_print(const struct catalog *catalog)
{
	u64 count = 0;

	for (guint i = 0; i < catalog->processes->len; i++) {
		const struct process *process = catalog->processes->pdata[i];

		if (process->oom_kill.happened && count++ < KILLS_SHOWN)
			print_kill(process);
	}
	if (count > KILLS_SHOWN)
		printf("It ended %s more; --json lists them all.\n", COUNT(count - KILLS_SHOWN));
	if (count)
		putchar('\n');
}

void oom_kills_json(struct json *json, const struct catalog *catalog)
{
	json_begin_array(json, "oom_kills");
	for (guint i = 0; i < catalog->processes->len; i++) {
		const struct process *process = catalog->processes->pdata[i];
		const struct object *cgroup = process->oom_kill.cgroup;

		if (!process->oom_kill.happened)
			continue;
		json_begin_object(json, NULL);
		json_put_uint(json, "pid", process->pid);
		json_put_string(json, "command_line", process->command_line);
		json_put_string(json, "cgroup", cgroup ? cgroup->name : NULL);
		if (cgroup)
			json_put_uint(json, "limit_bytes", process->oom_kill.limit_bytes);
		json_end_object(json);
	}
	json_end_array(json);
}
