// SPDX-License-Identifier: GPL-2.0-only
/*
 * A parallel build's critical path has only some of the files, and only a part of some of those:
 *
 *	job 1   |========== big.c ==========|-- d.c --|
 *	job 2   |- a.c -|- b.c -|--- c.c ---|
 *
 * Had c.c ended first and made way for d.c, the path would not pass big.c at all. So "longest"
 * always goes by the time that a file's compiler ran, as the table of threads does, and a path is
 * told apart from that in so many words.
 */
#include "output/longest_file.h"

#include "base/units.h"
#include "output/commands.h"
#include "output/labels.h"
#include "query/threads.h"

/* struct tally_entry: each process that ran, by its busiest thread, with the time of them all. */
static GArray *running_processes(const struct query *query)
{
	g_autoptr(GArray) rows = thread_rows(query, THREADS_BY_RUNNING);
	g_autoptr(GHashTable) busiest = g_hash_table_new(NULL, NULL);
	struct tally running = {};
	GArray *ranked;

	for (guint i = 0; i < rows->len; i++) {
		const struct thread_row *row = &g_array_index(rows, struct thread_row, i);
		struct process *process = row->thread->process;

		if (row->thread->flags & WL_TASK_KERNEL)
			continue;
		if (!g_hash_table_contains(busiest, process))
			g_hash_table_insert(busiest, process, (void *)row->thread);
		tally_add(&running, g_hash_table_lookup(busiest, process),
			  row->times.ns[STATE_RUNNING]);
	}
	ranked = tally_ranked(&running);
	tally_release(&running);
	return ranked;
}

static void append_part_of_path(GString *text, const struct path_summary *path, const char *file)
{
	g_autoptr(GArray) threads = tally_ranked(&path->by_thread);
	struct catalog *catalog = paths_timeline(path->paths)->catalog;
	const char *first = NULL;
	u64 ns = 0;

	for (guint i = 0; i < threads->len; i++) {
		const struct thread *thread = entry_at(threads, i)->key;
		const char *other = file_of_process(catalog, thread->process);

		first = first ?: other;
		ns = ns ?: (other && !strcmp(other, file) ? entry_at(threads, i)->amount : 0);
	}
	if (!first)
		g_string_truncate(text, 0);
	else if (!ns)
		g_string_append(text,
				" It is not on this path: it was made beside the files below.");
	else if (strcmp(first, file) != 0)
		g_string_append_printf(
			text,
			" This path passes only %s of it, and the times below count only that.",
			DURATION(ns));
	else
		g_string_append_printf(text, " With its waits, it is %s of this path.",
				       DURATION(ns));
}

char *longest_file_text(const struct query *query, const struct path_summary *path)
{
	g_autoptr(GArray) processes = running_processes(query);
	g_autoptr(GArray) files = files_worked_on(query->catalog, processes);

	for (guint i = 0; files && i < processes->len; i++) {
		const struct thread *thread = entry_at(processes, i)->key;
		const char *file = file_of_process(query->catalog, thread->process);
		g_autofree char *label = NULL;
		GString *text;

		if (!file)
			continue;
		label = thread_label(query->catalog, thread);
		text = g_string_new(NULL);
		g_string_printf(text, "The file that took longest is %s: %s ran for %s.", file,
				label, DURATION(entry_at(processes, i)->amount));
		if (path)
			append_part_of_path(text, path, file);
		/* A path that passes no file has nothing to do with it. */
		return g_string_free(text, !text->len);
	}
	return NULL;
}
