// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/fatal_stacks.h"

#include <sys/wait.h>

struct fatal_stacks {
	struct catalog *catalog;
	GHashTable *by_process;
};

/* The thread at fault gets the signal itself. The main thread follows, with SIGKILL. */
static void on_fatal_stack(void *context, const struct event *ev)
{
	struct fatal_stacks *stacks = context;
	const struct fatal_stack *known =
		g_hash_table_lookup(stacks->by_process, ev->thread->process);
	struct fatal_stack found = {
		ev->thread, catalog_stack(stacks->catalog, ev->host, ev->fatal_stack.stack),
		ev->fatal_stack.signal
	};

	if (found.stack && (!known || found.signal != SIGKILL))
		g_hash_table_insert(stacks->by_process, ev->thread->process,
				    g_memdup2(&found, sizeof(found)));
}

struct fatal_stacks *fatal_stacks_create(struct timeline *timeline)
{
	struct fatal_stacks *stacks = g_new(struct fatal_stacks, 1);

	*stacks = (struct fatal_stacks){ timeline->catalog,
					 g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	timeline_listen_to(timeline, WL_EV_FATAL_STACK, on_fatal_stack, stacks);
	return stacks;
}

void fatal_stacks_destroy(struct fatal_stacks *stacks)
{
	g_hash_table_unref(stacks->by_process);
	g_free(stacks);
}

const struct fatal_stack *fatal_stack_of(const struct fatal_stacks *stacks,
					 const struct process *process)
{
	/* A namespace's first process survives the signals that it has no handler for. */
	if (!process->exited || !WIFSIGNALED((int)process->exit_status))
		return NULL;
	return g_hash_table_lookup(stacks->by_process, process);
}
