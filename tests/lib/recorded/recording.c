// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/recording.h"

#include <glib.h>
#include <stdlib.h>

#include "trace/trace.h"

struct puppet *puppet_adopt(struct child *child)
{
	struct puppet *puppet = g_new0(struct puppet, 1);

	puppet->child = child;
	puppet->pid = strf("%ld", child_truth_int(child, "pid"));
	return puppet;
}

struct puppet *puppet_start(const char *path)
{
	return puppet_adopt(SPAWN(path ? path : workload_path("puppet")));
}

char *puppet_do(struct puppet *puppet, const char *command)
{
	child_send(puppet->child, strf("%s\n", command));
	return child_wait_for(puppet->child, strf("done%d=1", ++puppet->commands));
}

void use_private_sessions(void)
{
	setenv("WAKELINE_SESSION_DIR", scratch_path("run"), 1);
}

struct trace *open_trace(const char *path)
{
	struct stream *stream;

	MUST(stream_open(path, &stream));
	return trace_create(stream);
}

int64_t syscall_count(const char *trace, const char *name)
{
	struct outcome run = WAKELINE("syscalls", "--json", "-i", trace);

	if (run.status)
		test_fail("syscalls: %s", run.err);
	return j_sum(j_where(j_parse(run.out), "syscalls", "name", name), "", "calls");
}

json_t *events_named(const char *trace, const char *name)
{
	return j_parse_lines(
		SHELL("\"$WAKELINE\" dump --json -i '%s' | grep -F '\"event\":\"%s\"'", trace, name)
			.out);
}
