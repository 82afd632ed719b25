// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows identity as the catalog does, but forgets the dead. An exec from a thread
 * that is not the leader swaps two ids, which the tasks' keys show:
 *
 *   task 10 key A, task 11 key B    thread 11 calls exec
 *   task 10 key B                   so the record that was 11 is now 10, with its state
 *   exec 10, old_tid 11
 */
#include "trace/checkpoint/tasks.h"

#define MAX_THREADS 131072
#define MAX_PROCESS_BYTES (4U << 20)

static void clear_process(struct live_process *process)
{
	event_cache_clear(&process->events);
	g_clear_pointer(&process->coroutines, g_hash_table_unref);
}

static void leave_process(struct live_tasks *tasks, struct live_thread *thread)
{
	struct live_process *process = g_steal_pointer(&thread->process);

	if (!process || --process->nr_threads)
		return;
	if (g_hash_table_lookup(tasks->processes, INT_KEY(process->key)) == process)
		g_hash_table_remove(tasks->processes, INT_KEY(process->key));
	clear_process(process);
	g_free(process);
}

static void join_process(struct live_tasks *tasks, struct live_thread *thread, u32 pid)
{
	u64 key = live_key(thread->host, pid);
	struct live_process *process = g_hash_table_lookup(tasks->processes, INT_KEY(key));

	if (!process) {
		process = g_new0(struct live_process, 1);
		process->key = key;
		process->events.max_bytes = MAX_PROCESS_BYTES;
		g_hash_table_insert(tasks->processes, INT_KEY(key), process);
	}
	process->nr_threads++;
	leave_process(tasks, thread);
	thread->process = process;
	thread->task.pid = pid;
}

static void *task_key(u16 host, u32 key)
{
	return INT_KEY(live_key(host, key));
}

void live_thread_forget(struct live_tasks *tasks, struct live_thread *thread)
{
	void *key = task_key(thread->host, thread->task.key);

	tasks->changed(tasks, thread, true);
	tasks->recent[slot_of(thread->key)] = NULL;
	g_hash_table_remove(tasks->threads, INT_KEY(thread->key));
	if (g_hash_table_lookup(tasks->threads_by_task_key, key) == thread)
		g_hash_table_remove(tasks->threads_by_task_key, key);
	g_queue_unlink(&tasks->by_use, &thread->link);
	leave_process(tasks, thread);
	open_calls_clear(&thread->calls);
	g_free(thread->comm);
	g_free(thread);
}

void live_tasks_trim(struct live_tasks *tasks)
{
	while (tasks->by_use.length > MAX_THREADS)
		live_thread_forget(tasks, g_queue_peek_head(&tasks->by_use));
}

void live_tasks_init(struct live_tasks *tasks)
{
	tasks->threads = g_hash_table_new(NULL, NULL);
	tasks->threads_by_task_key = g_hash_table_new(NULL, NULL);
	tasks->processes = g_hash_table_new(NULL, NULL);
}

void live_tasks_release(struct live_tasks *tasks)
{
	while (tasks->by_use.head)
		live_thread_forget(tasks, g_queue_peek_head(&tasks->by_use));
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->threads_by_task_key);
	g_hash_table_unref(tasks->processes);
}

static bool is_task_id(u32 tid)
{
	return tid && tid != WL_TID_OTHER;
}

void live_thread_restate(struct live_tasks *tasks, struct live_thread *thread)
{
	struct event ev;

	if (thread->stated_in == tasks->defs->checkpoints || !is_task_id(thread->tid))
		return;
	thread->stated_in = tasks->defs->checkpoints;
	ev = live_thread_event(thread, WL_EV_TASK);
	ev.task = thread->task;
	ev.data = thread->comm;
	ev.size = thread->comm ? strlen(thread->comm) : 0;
	definitions_restate(tasks->defs, &ev);
}

void live_tasks_checkpoint(struct live_tasks *tasks)
{
	/* The next look-up of each thread renews its place in the queue, and restates it. */
	memset(tasks->recent, 0, sizeof(tasks->recent));
	for_each_traced(tasks, thread)
		live_thread_restate(tasks, thread);
}

struct live_thread *live_thread_find(const struct live_tasks *tasks, u16 host, u32 tid)
{
	return g_hash_table_lookup(tasks->threads, INT_KEY(live_key(host, tid)));
}

static void bind_id(struct live_tasks *tasks, struct live_thread *thread, u32 tid)
{
	thread->tid = tid;
	thread->key = live_key(thread->host, tid);
	tasks->recent[slot_of(thread->key)] = thread;
	g_hash_table_insert(tasks->threads, INT_KEY(thread->key), thread);
}

struct live_thread *live_thread_look_up(struct live_tasks *tasks, u16 host, u32 tid)
{
	struct live_thread *thread = live_thread_find(tasks, host, tid);

	if (thread) {
		g_queue_unlink(&tasks->by_use, &thread->link);
		live_thread_restate(tasks, thread);
		tasks->recent[slot_of(thread->key)] = thread;
	} else {
		thread = g_new(struct live_thread, 1);
		*thread = (struct live_thread){ .sched.cpu = CPU_UNKNOWN,
						.link.data = thread,
						.stated_in = tasks->defs->checkpoints,
						.host = host };
		bind_id(tasks, thread, tid);
		join_process(tasks, thread, tid);
	}
	g_queue_push_tail_link(&tasks->by_use, &thread->link);
	return thread;
}

static void swap_ids(struct live_tasks *tasks, struct live_thread *a, struct live_thread *b)
{
	u32 tid = a->tid;

	bind_id(tasks, a, b->tid);
	bind_id(tasks, b, tid);
	a->is_displaced_leader = a->tid != a->task.pid;
	b->is_displaced_leader = b->tid != b->task.pid;
	tasks->changed(tasks, a, false);
	tasks->changed(tasks, b, false);
}

static void set_comm(struct live_thread *thread, const struct event *ev)
{
	g_free(thread->comm);
	thread->comm = event_string(ev, 0);
}

void live_tasks_rename(struct live_tasks *tasks, const struct event *ev)
{
	set_comm(live_thread_get(tasks, ev->host, ev->task_rename.target_tid), ev);
}

static struct live_thread *thread_announced(struct live_tasks *tasks, const struct event *ev)
{
	struct live_thread *thread = live_thread_get(tasks, ev->host, ev->tid);
	struct live_thread *same =
		g_hash_table_lookup(tasks->threads_by_task_key, task_key(ev->host, ev->task.key));

	if (same && same != thread && same->task.pid == ev->task.pid &&
	    (ev->tid == ev->task.pid || same->tid == ev->task.pid || same->is_displaced_leader)) {
		/* In a pid namespace the leader's id changes once more, when it is reaped. */
		same->process->is_in_exec |= !same->is_displaced_leader;
		swap_ids(tasks, same, thread);
		/* It was made just now, because the other holder of that id is dead already. */
		if (!thread->task.key)
			live_thread_forget(tasks, thread);
		return same;
	}
	if (!thread->task.key || !ev->task.key || thread->task.key == ev->task.key)
		return thread;
	live_thread_forget(tasks, thread);
	return live_thread_get(tasks, ev->host, ev->tid);
}

void live_tasks_announce(struct live_tasks *tasks, const struct event *ev)
{
	struct live_thread *thread = thread_announced(tasks, ev);

	join_process(tasks, thread, ev->task.pid ?: thread->task.pid);
	thread->task.parent_pid = ev->task.parent_pid ?: thread->task.parent_pid;
	thread->task.flags = ev->task.flags;
	thread->task.cgroup = ev->task.cgroup ?: thread->task.cgroup;
	if (ev->task.key) {
		thread->task.key = ev->task.key;
		g_hash_table_insert(tasks->threads_by_task_key, task_key(ev->host, ev->task.key),
				    thread);
	}
	if (ev->size)
		set_comm(thread, ev);
}

static void inherit(struct live_thread *child, const struct live_thread *parent, u8 type)
{
	const struct cached_event *entry = event_cache_find(
		&parent->process->events, (struct cache_key){ 0, parent->host, type });

	if (entry)
		event_cache_put(&child->process->events, 0, &entry->ev);
}

struct live_thread *live_tasks_fork(struct live_tasks *tasks, const struct event *ev)
{
	struct live_thread *parent = live_thread_get(tasks, ev->host, ev->tid), *child;
	u32 tid = ev->sched_process_fork.child_tid;
	u32 pid = ev->sched_process_fork.child_pid ?: tid;

	if (!is_task_id(tid) || tid == ev->tid)
		return NULL;
	child = live_thread_find(tasks, ev->host, tid);
	if (child)
		live_thread_forget(tasks, child);
	if (pid == tid)
		g_hash_table_remove(tasks->processes, INT_KEY(live_key(ev->host, pid)));
	else if (is_task_id(ev->tid))
		join_process(tasks, parent, pid);
	child = live_thread_get(tasks, ev->host, tid);
	join_process(tasks, child, pid);
	child->task.flags = parent->task.flags & WL_TASK_KERNEL;
	child->task.cgroup = parent->task.cgroup;
	child->comm = g_strdup(parent->comm);
	if (pid == tid) {
		child->task.parent_pid = parent->task.pid;
		inherit(child, parent, WL_EV_COMMAND_LINE);
		inherit(child, parent, WL_EV_EXECUTABLE);
	}
	return child;
}

void live_tasks_exec(struct live_tasks *tasks, const struct event *ev)
{
	struct live_thread *thread = live_thread_get(tasks, ev->host, ev->tid);
	struct live_thread *caller =
		live_thread_find(tasks, ev->host, ev->sched_process_exec.old_tid);
	struct event command_line = *ev;

	/* Sources without task keys show the change of id only here. */
	if (caller && caller != thread && !caller->task.key && is_task_id(caller->tid) &&
	    is_task_id(ev->tid)) {
		join_process(tasks, caller, ev->tid);
		swap_ids(tasks, caller, thread);
		live_thread_forget(tasks, thread);
		thread = caller;
	}
	thread->process->is_in_exec = false;
	clear_process(thread->process);
	command_line.type = WL_EV_COMMAND_LINE;
	event_cache_put(&thread->process->events, 0, &command_line);
}
