// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads interleave differently in every run, so deeds are compared as sets, and only then
 * put in time order:
 *
 *	passing  open(/tmp/a1/conf) ok       start sort   exit 0
 *	failing  open(/tmp/b7/conf) ENOENT                exit 1
 *
 * A file is looked for under its whole path, then under its base name, and for a temporary
 * file at last under the mere shape of its name.
 */
#include "analysis/diff/outcomes.h"

#include "analysis/diff/run_times.h"
#include "base/ranking.h"

/* A run that touches more files than this is compared by its first ones. */
#define MAX_DEEDS 200000

enum likeness {
	SAME_PATH,
	SAME_BASE_NAME,
	SAME_SHAPE,
	NR_LIKENESSES
};

struct outcomes {
	struct timeline *timeline; /* while it is loaded */
	struct thread_filter filter;
	GPtrArray *deeds;
	GHashTable *by_key; /* the first, by key_of() with and without its result */
};

static bool is_temporary(const char *path)
{
	const char *base = strrchr(path, '/') ?: path;

	return strstr(path, "/tmp/") || g_str_has_prefix(path, "/dev/shm/") || strstr(base, "tmp");
}

static char *file_key(const char *path, enum likeness likeness)
{
	g_autofree char *base = g_path_get_basename(path);
	const char *extension = strrchr(base, '.');

	if (likeness == SAME_PATH)
		return g_strdup(path);
	if (likeness == SAME_BASE_NAME)
		return g_steal_pointer(&base);
	if (!is_temporary(path))
		return g_strdup(name_without_numbers(base));
	/* In "tmp.Xa81bQ" the end is the random part. */
	return g_strdup_printf("%zu%s", strlen(base),
			       extension && strlen(extension) <= strlen(".json") ? extension : "");
}

static char *key_of(const struct deed *deed, enum likeness likeness, bool with_result)
{
	g_autofree char *file = deed->file ? file_key(deed->file, likeness) : NULL;
	const char *name = deed->kind == DEED_SYSCALL ? deed->name :
							name_without_numbers(deed->name);

	return g_strdup_printf("%d %d %" PRId64 " %s\n%s", deed->kind, likeness,
			       with_result ? deed->result : INT64_MIN, name, file ?: "");
}

static const struct deed *find(const struct outcomes *outcomes, const struct deed *like,
			       enum likeness likeness, bool with_result)
{
	g_autofree char *key = key_of(like, likeness, with_result);

	return g_hash_table_lookup(outcomes->by_key, key);
}

static void add_deed(struct outcomes *outcomes, struct deed deed)
{
	struct deed *kept;

	if ((deed.kind == DEED_SYSCALL && outcomes->deeds->len >= MAX_DEEDS) ||
	    find(outcomes, &deed, SAME_PATH, true))
		return;
	deed.comm = g_intern_string(deed.comm);
	deed.name = g_intern_string(deed.name);
	deed.file = g_intern_string(deed.file);
	kept = g_memdup2(&deed, sizeof(deed));
	g_ptr_array_add(outcomes->deeds, kept);
	for (int likeness = 0; likeness < NR_LIKENESSES; likeness++)
		for (int with_result = 0; with_result < 2; with_result++)
			if (!find(outcomes, kept, likeness, with_result))
				g_hash_table_insert(outcomes->by_key,
						    key_of(kept, likeness, with_result), kept);
}

static bool is_wanted(const struct outcomes *outcomes, const struct thread *thread)
{
	return thread_is_traced(thread) && !(thread->flags & WL_TASK_KERNEL) &&
	       !thread->goroutine && thread_filter_wants(&outcomes->filter, thread);
}

/* Any run may meet these or not, by its timing. */
static bool is_matter_of_timing(s64 result)
{
	switch (-result) {
	case EAGAIN:
	case EINTR:
	case EINPROGRESS:
	case ECHILD:
		return true;
	default:
		return false;
	}
}

static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	struct outcomes *outcomes = context;
	struct timeline *timeline = outcomes->timeline;
	s64 error = span->ret < 0 && syscall_span_failed(span) ? span->ret : 0;
	const struct object *object;
	const char *file;

	if ((!span->path && !error) || is_matter_of_timing(error) || !is_wanted(outcomes, thread) ||
	    syscall_kind(&timeline->syscalls->kinds, thread->host, span->id) == SYSCALL_FUTEX)
		return;
	object = timeline_object(timeline, span->object);
	file = object && object->kind == WL_OBJECT_FILE ? object->name : NULL;
	add_deed(outcomes,
		 (struct deed){ DEED_SYSCALL, span->start, thread->comm,
				catalog_name(timeline->catalog, thread->host, WL_EV_SYSCALL_NAME,
					     span->id),
				span->path ? timeline_text(timeline, span->path) : file, error });
}

static int earliest_first(const void *a, const void *b)
{
	return least_first((*(struct deed *const *)a)->time, (*(struct deed *const *)b)->time);
}

/* Only now do processes have their last names. */
static void add_processes(void *context, u64 end)
{
	struct outcomes *outcomes = context;
	const struct timeline *timeline = outcomes->timeline;

	for (guint i = 0; i < timeline->catalog->threads->len; i++) {
		const struct thread *thread = timeline_thread(timeline, i);
		const struct life *life = states_life(timeline->states, thread);
		const struct process *process = thread->process;

		if (!life || thread->tid != process->pid || !is_wanted(outcomes, thread))
			continue;
		if (thread->parent)
			add_deed(outcomes, (struct deed){ DEED_CHILD, life->start,
							  thread->parent->comm, thread->comm });
		if (process->exited)
			add_deed(outcomes, (struct deed){ DEED_EXIT, thread->dead ? life->end : end,
							  thread->comm, thread->comm, NULL,
							  process->exit_status });
	}
	g_ptr_array_sort(outcomes->deeds, earliest_first);
	outcomes->timeline = NULL;
}

struct outcomes *outcomes_create(struct timeline *timeline, struct thread_filter filter)
{
	struct outcomes *outcomes = g_new(struct outcomes, 1);

	*outcomes =
		(struct outcomes){ timeline, filter, g_ptr_array_new_with_free_func(g_free),
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	timeline_listen(timeline, &(struct timeline_listener){ .syscall = on_syscall,
							       .finish = add_processes,
							       .context = outcomes });
	return outcomes;
}

void outcomes_destroy(struct outcomes *outcomes)
{
	if (!outcomes)
		return;
	g_hash_table_unref(outcomes->by_key);
	g_ptr_array_unref(outcomes->deeds);
	g_free(outcomes);
}

static bool is_parting(const struct outcomes *other, struct parting *parting)
{
	for (int likeness = 0; likeness < NR_LIKENESSES; likeness++) {
		if (find(other, parting->deed, likeness, true))
			return false;
		/* A shape is enough to excuse a name, but not to call two files the same. */
		parting->other =
			likeness == SAME_SHAPE ? NULL : find(other, parting->deed, likeness, false);
		if (parting->other)
			return true;
	}
	/* That a process which only one run has ended well says nothing more. */
	return parting->deed->kind != DEED_EXIT || parting->deed->result;
}

GArray *outcomes_partings(const struct outcomes *own, const struct outcomes *other)
{
	GArray *partings = g_array_new(FALSE, FALSE, sizeof(struct parting));

	for (guint i = 0; i < own->deeds->len; i++) {
		struct parting parting = { own->deeds->pdata[i] };

		if (is_parting(other, &parting))
			g_array_append_val(partings, parting);
	}
	return partings;
}
