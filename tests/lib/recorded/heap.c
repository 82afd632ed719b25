// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/heap.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

char *last_output;

/* NULL for glibc's own. */
static const char *allocator_library(int how)
{
	if (how & JEMALLOC)
		return SYSTEM_LIBRARY("libjemalloc.so.2");
	if (how & TCMALLOC)
		return SYSTEM_LIBRARY("libtcmalloc_minimal.so.4");
	return how & MIMALLOC ? SYSTEM_LIBRARY("libmimalloc.so.2") : NULL;
}

struct child *spawn_on_private_allocator(int how, const char *const argv[])
{
	GPtrArray *words = g_ptr_array_new();

	private_copy(SYSTEM_LIBRARY("libc.so.6"));
	g_ptr_array_add(words, "env");
	g_ptr_array_add(words, strf("LD_LIBRARY_PATH=%s", scratch_path("")));
	if (allocator_library(how))
		g_ptr_array_add(words, strf("LD_PRELOAD=%s", private_copy(allocator_library(how))));
	do
		g_ptr_array_add(words, (void *)*argv);
	while (*argv++);
	return child_spawn((const char *const *)words->pdata);
}

char *stack_text(json_t *stack)
{
	char *text = "";
	json_t *frame;
	size_t i;

	json_array_foreach(j_array(stack, "frames"), i, frame)
		if (!g_str_has_prefix(json_string_value(frame), "operator new"))
			text = strf("%s%s<", text, json_string_value(frame));
	return text;
}

static int64_t sum(json_t *heap, const char *part, bool at_start, const char *member)
{
	int64_t total = 0;
	json_t *stack;
	size_t i;

	json_array_foreach(j_array(heap, "stacks"), i, stack) {
		const char *text = stack_text(stack), *found = strstr(text, part);

		if (found && (found == text || !at_start))
			total += j_int(stack, member);
	}
	return total;
}

int64_t stacks_sum(json_t *heap, const char *start, const char *member)
{
	return sum(heap, start, true, member);
}

int64_t stacks_sum_through(json_t *heap, const char *part, const char *member)
{
	return sum(heap, part, false, member);
}

struct child *start_waiting(int how, const char *const argv[], char **pid)
{
	struct child *child = spawn_on_private_allocator(how, argv);

	setenv("WAKELINE_SESSION_DIR", scratch_path("sessions"), 1);
	*pid = strf("%d", (int)child_truth_int(child, "pid"));
	return child;
}

void let_run(struct child *child)
{
	child_send(child, "\n");
	child_wait_for(child, "done=1");
}

json_t *heap_of_running(struct child *child, const char *sample_size)
{
	setenv("WAKELINE_SESSION_DIR", scratch_path("sessions"), 1);
	WAKELINE_OK("start", "--heap", "--heap-sample", sample_size, "-e", "sched", "--buffer",
		    "32M", "-p", strf("%d", (int)child_truth_int(child, "pid")));
	let_run(child);
	WAKELINE_OK("stop");
	last_output = child_finish_ok(child).out;
	return WAKELINE_JSON("heap");
}

json_t *heap_of(int how, const char *workload, const char *scenario, const char *count)
{
	const char *sample_size = how & SAMPLED ? "240" : "0";
	char *program = workload_path(workload);

	if (how & ATTACHED)
		return heap_of_running(
			spawn_on_private_allocator(how, ARGV(program, scenario, count, "wait")),
			sample_size);
	if (allocator_library(how))
		setenv("LD_PRELOAD", allocator_library(how), 1);
	last_output = WAKELINE_OK("record", "--heap", "--heap-sample", sample_size, "-e", "sched",
				  PATIENT, "--", program, scenario, count)
			      .out;
	unsetenv("LD_PRELOAD");
	return WAKELINE_JSON("heap");
}

int64_t lost_to_full_rings(json_t *info)
{
	return j_sum(j_where(info, "loss_totals", "cause", "ring_full"), "", "count");
}
