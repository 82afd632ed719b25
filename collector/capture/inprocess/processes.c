// SPDX-License-Identifier: GPL-2.0-only
/* Which processes have the library, and what they are when the kernel is not telling. */
#include "capture/inprocess/private.h"
#include "capture/procfs.h"

#define NAMED_PROGRAMS 5
#define TIME_TO_LOAD (2 * NSEC_PER_SEC)

static void define_task(struct reader *reader, u32 parent_pid)
{
	const struct thread_ring *ring = &reader->ring;
	char comm[WL_COMM_SIZE];
	struct task_status status;
	struct event ev;

	/* A thread that is still there may have named itself since. */
	if (procfs_task_status(ring->pid, ring->tid, &status))
		memcpy(comm, status.comm, sizeof(comm));
	else
		memcpy(comm, ring->control->comm, sizeof(comm));
	ev = event_definition(WL_EV_TASK, 0, comm, strnlen(comm, sizeof(comm)));
	ev.tid = ring->tid;
	ev.task = (struct wl_task){ .pid = ring->pid, .parent_pid = parent_pid };
	capture_emit(reader->inprocess->capture, &ev);
}

void reader_leave_writer(struct reader *reader)
{
	struct writer_thread *thread = g_steal_pointer(&reader->thread);
	bool will_return;

	if (!thread || --thread->nr_rings)
		return;
	/* One that borrows rings holds none between its records. */
	will_return = thread_ring_is_pooled(&reader->ring) &&
		      (thread->defined || thread->context || thread->signal_stack_size);
	if (!will_return)
		g_hash_table_remove(reader->inprocess->threads, INT_KEY(reader->thread_id));
}

void reader_follow_writer(struct reader *reader)
{
	GHashTable *threads = reader->inprocess->threads;

	reader_leave_writer(reader);
	reader->admitted = false;
	reader->thread_id = reader->ring.tid;
	reader->thread = g_hash_table_lookup(threads, INT_KEY(reader->thread_id));
	if (!reader->thread) {
		reader->thread = g_new0(struct writer_thread, 1);
		g_hash_table_insert(threads, INT_KEY(reader->thread_id), reader->thread);
	}
	reader->thread->nr_rings++;
}

/* A ring may claim any pid. Root must not read the files of a process that was not chosen. */
bool admit_thread(struct reader *reader)
{
	struct capture *capture = reader->inprocess->capture;
	struct backend *backend = capture->backend;
	u32 pid = reader->ring.pid;

	reader->admitted = pid && reader->ring.tid &&
			   (!backend || g_hash_table_contains(capture->processes, INT_KEY(pid)) ||
			    backend->ops->get_scope(backend, pid) == WL_SCOPE_CHOSEN);
	if (reader->admitted && !backend &&
	    !(reader->thread->defined && thread_ring_is_pooled(&reader->ring))) {
		define_task(reader, 0);
		reader->thread->defined = true;
	}
	return reader->admitted;
}

struct inheritance {
	struct mappings *mappings;
	u32 child;
	u64 time;
};

static void inherit_mapping(void *context, u32 pid, const struct mapping *mapping)
{
	const struct inheritance *heir = context;

	mappings_add(heir->mappings, heir->child, heir->time, mapping->start, mapping->end,
		     mapping->file_offset, mapping->path);
}

static void describe_exec(struct reader *reader)
{
	const struct thread_ring *ring = &reader->ring;
	struct capture *capture = reader->inprocess->capture;
	size_t size = MIN(ring->site_or_amount, MIN(ring->extra_size, MAX_RECORD_TEXT)), path_size;
	char text[MAX_RECORD_TEXT + 1] = "";
	struct event ev;

	memcpy(text, ring->extra, size);
	path_size = MIN(strlen(text) + 1, size);
	capture_define(capture, WL_EV_EXECUTABLE, ring->tid, 0, text);
	ev = event_definition(WL_EV_SCHED_PROCESS_EXEC, 0, text + path_size, size - path_size);
	ev.tid = ev.sched_process_exec.old_tid = ring->tid;
	ev.flags = EVENT_CONTEXT;
	capture_emit(capture, &ev);
}

static void add_object(struct reader *reader, u64 time)
{
	const struct thread_ring *ring = &reader->ring;
	u64 start = RECORD_VALUE(ring->head), file_offset;
	g_autofree char *path = NULL;

	if (ring->extra_size <= sizeof(file_offset) || ring->extra_size > MAX_RECORD_TEXT)
		return;
	memcpy(&file_offset, ring->extra, sizeof(file_offset));
	path = g_strndup((const char *)ring->extra + sizeof(file_offset),
			 ring->extra_size - sizeof(file_offset));
	mappings_add(reader->inprocess->mappings, ring->pid, time, start,
		     start + RECORD_VALUE(ring->site_or_amount), file_offset, path);
}

/* Rings that were written before this moment belong to the program that was replaced. */
static void program_started(struct reader *reader)
{
	struct inprocess *inprocess = reader->inprocess;

	for (u32 i = 0; i < NR_OWNED_RINGS; i++) {
		struct reader *other = inprocess->readers[i];

		if (other && other != reader && other->admitted &&
		    other->ring.pid == reader->ring.pid)
			other->ring.writer_is_gone = true;
	}
	*reader->thread = (struct writer_thread){ .nr_rings = reader->thread->nr_rings };
	g_hash_table_insert(inprocess->family, INT_KEY(reader->ring.pid), NULL);
}

static void forked(struct reader *reader, u32 parent, u64 time)
{
	struct inprocess *inprocess = reader->inprocess;
	struct inheritance heir = { inprocess->mappings, reader->ring.pid, time };

	if (inprocess->capture->backend || parent == heir.child)
		return;
	define_task(reader, parent);
	mappings_for_each(heir.mappings, parent, time, inherit_mapping, &heir);
}

void translate_process_record(struct reader *reader, const struct event *ev)
{
	bool describes = !reader->inprocess->capture->backend;
	u32 parent = RECORD_VALUE(reader->ring.head) % WL_PID_LIMIT;

	switch (RECORD_TYPE(reader->ring.head)) {
	case RECORD_EXECUTED:
		reader->inprocess->nr_execs++;
		program_started(reader);
		if (describes) {
			define_task(reader, parent);
			describe_exec(reader);
		}
		break;
	case RECORD_FORKED:
		reader->inprocess->nr_execs++;
		forked(reader, parent, ev->time);
		break;
	case RECORD_OBJECT:
		if (describes)
			add_object(reader, ev->time);
		break;
	default:
		break;
	}
}

/* exec is NULL if the program loaded the library, which is what clears it from the family. */
static void remember_if_unloaded(struct inprocess *inprocess, const struct event *exec)
{
	g_autofree char *program = exec ? event_string(exec, 0) : NULL;

	if (exec && inprocess->hooked_command && exec->tid == (u32)inprocess->capture->command.pid)
		return;
	if (program && (inprocess->instrumented ||
			!g_hash_table_contains(inprocess->probed, INT_KEY(exec->tid))))
		g_hash_table_add(inprocess->unloaded_programs, g_path_get_basename(program));
}

static void remember_if_overdue(void *pid, void *value, void *context)
{
	const struct event *exec = value;
	struct inprocess *inprocess = context;

	if (exec && exec->time + TIME_TO_LOAD < drain_time(inprocess->capture->drain))
		remember_if_unloaded(inprocess, exec);
}

void follow_family(struct inprocess *inprocess, const struct event *ev)
{
	u32 pid = ev->type == WL_EV_SCHED_PROCESS_EXEC ?
			  ev->tid :
			  mappings_pid_of(inprocess->mappings, ev->tid);
	void *exec;

	if (!g_hash_table_lookup_extended(inprocess->family, INT_KEY(pid), NULL, &exec))
		return;
	if (ev->type == WL_EV_SCHED_PROCESS_EXEC) {
		remember_if_unloaded(inprocess, exec);
		g_hash_table_insert(inprocess->family, INT_KEY(pid), event_copy(ev));
	} else if (ev->sched_process_fork.child_pid != pid) {
		g_hash_table_insert(inprocess->family, INT_KEY(ev->sched_process_fork.child_pid),
				    NULL);
	}
}

void family_member_ended(struct inprocess *inprocess, u32 pid)
{
	remember_if_unloaded(inprocess, g_hash_table_lookup(inprocess->family, INT_KEY(pid)));
	g_hash_table_remove(inprocess->family, INT_KEY(pid));
	g_hash_table_remove(inprocess->probed, INT_KEY(pid));
}

void note_unloaded_programs(struct inprocess *inprocess)
{
	g_autofree char **names = NULL;
	g_autofree char *list = NULL;
	guint count;

	g_hash_table_foreach(inprocess->family, remember_if_overdue, inprocess);
	names = (char **)g_hash_table_get_keys_as_array(inprocess->unloaded_programs, &count);
	if (!count)
		return;
	names[MIN(count, NAMED_PROGRAMS)] = NULL;
	list = g_strjoinv(", ", names);
	capture_note(inprocess->capture, "%s%s did not load the preloaded library: %s", list,
		     count > NAMED_PROGRAMS ? " and others" : "",
		     "static, 32-bit and set-user-id programs do not, nor any with a cleared "
		     "environment, another user or another pid namespace");
}
