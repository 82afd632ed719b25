// SPDX-License-Identifier: GPL-2.0-only
/* Threads and processes: their names, births, execs and exits, and whose a tracepoint is. */
#include <sched.h>

#include "import/importer.h"

#define KTHREADD_PID 2
/* The id of the one thread that stands for all, in a user-space trace that names none. */
#define NAMELESS_THREAD 1

/* In lttng_statedump_process_state. */
#define LTTNG_KERNEL_THREAD 1
#define LTTNG_STATUS_WAIT 5

bool is_thread_id(s64 id)
{
	return id > 0 && id < WL_PID_LIMIT;
}

static void process_free(void *data)
{
	struct import_process *process = data;

	g_clear_pointer(&process->descriptors, g_hash_table_unref);
	g_free(process);
}

static void task_free(void *data)
{
	struct task *task = data;

	if (task->calls)
		g_array_unref(task->calls);
	g_free(task->syscall.path);
	g_free(task->comm);
	g_free(task);
}

void tasks_init(struct importer *im)
{
	im->tasks = g_hash_table_new_full(NULL, NULL, NULL, task_free);
	im->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
}

static void leave_process(struct importer *im, struct task *task)
{
	if (task->process && task->exiting)
		task->process->nr_exiting--;
	if (task->process && !--task->process->nr_threads)
		g_hash_table_remove(im->processes, INT_KEY(task->process->pid));
	task->process = NULL;
}

static void task_join(struct importer *im, struct task *task, u32 pid)
{
	struct import_process *process = g_hash_table_lookup(im->processes, INT_KEY(pid));

	if (process && process == task->process)
		return;
	if (!process) {
		process = g_new0(struct import_process, 1);
		process->pid = pid;
		g_hash_table_insert(im->processes, INT_KEY(pid), process);
	}
	leave_process(im, task);
	process->nr_threads++;
	process->nr_exiting += task->exiting;
	task->process = process;
}

struct task *task_find(struct importer *im, s64 tid)
{
	return is_thread_id(tid) ? g_hash_table_lookup(im->tasks, INT_KEY(tid)) : NULL;
}

struct task *task_get(struct importer *im, s64 tid)
{
	struct task *task = task_find(im, tid);

	if (task || !is_thread_id(tid))
		return task;
	task = g_new0(struct task, 1);
	task->tid = tid;
	task_join(im, task, tid);
	g_hash_table_insert(im->tasks, INT_KEY(tid), task);
	return task;
}

void task_forget(struct importer *im, u32 tid)
{
	struct task *task = task_find(im, tid);

	if (!task)
		return;
	if (task == im->task)
		im->task = NULL;
	leave_process(im, task);
	g_hash_table_remove(im->tasks, INT_KEY(tid));
}

/* Only LTTng's state dump says which threads are the kernel's. */
static bool named_like_kernel_thread(const char *comm)
{
	static const char *const prefixes[] = {
		"kworker/",  "ksoftirqd/", "migration/", "kthreadd",   "rcu_",
		"rcuc/",     "jbd2/",	   "irq/",	 "napi/",      "kswapd",
		"kcompactd", "cpuhp/",	   "xfsaild/",	 "khugepaged",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (g_str_has_prefix(comm, prefixes[i]))
			return true;
	return false;
}

static void task_define(struct importer *im, const struct task *task)
{
	struct event *ev = import_emit_text(im, WL_EV_TASK, task->comm);

	ev->tid = task->tid;
	ev->task.pid = task->process->pid;
	ev->task.parent_pid = task->parent_pid;
	ev->task.flags = task->flags;
}

static bool set_comm(struct task *task, const char *comm)
{
	if (!comm || !*comm || (task->comm && !strcmp(task->comm, comm)))
		return false;
	g_free(task->comm);
	task->comm = g_strdup(comm);
	if (named_like_kernel_thread(comm))
		task->flags |= WL_TASK_KERNEL;
	return true;
}

void task_describe(struct importer *im, struct task *task, u32 pid, const char *comm)
{
	bool news;

	if (!task)
		return;
	news = set_comm(task, comm);
	if (is_thread_id(pid)) {
		news |= pid != task->process->pid;
		task->pid_known = true;
		task_join(im, task, pid);
	}
	if (news)
		task_define(im, task);
}

/* With no kernel trace and no vpid, all threads are taken to be one process's. */
static void group_user_thread(struct importer *im, struct task *task)
{
	static const char hint[] = "record with 'lttng add-context -u -t vtid -t vpid'";

	if (im->tp->tid == ID_UNKNOWN) {
		import_note(
			im,
			"user-space events name no thread: without a kernel trace they are shown as one; %s",
			hint);
		/* A merge with that kernel trace gives them to the threads on their CPUs. */
		import_property(im, "threads_unnamed", "yes");
	}
	if (!im->user_pid)
		im->user_pid = task->tid;
	task_describe(im, task, im->user_pid, NULL);
	task->pid_guessed = true;
}

static void find_user_thread(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	struct task *running = task_get(im, im->cpu->current);
	u32 tid = tp->tid, pid = tp->pid;

	/* The kernel's id for a thread in a container differs from its own. */
	if (running && (tid == ID_UNKNOWN || (tid == running->vtid && tid != running->tid))) {
		tid = running->tid;
		pid = ID_UNKNOWN;
	} else if (!is_thread_id(tid)) {
		/* A thread may move after choosing a CPU's buffer, which then seems to be idle. */
		tid = is_thread_id(pid) ? pid : im->cpu->last_user_tid ?: NAMELESS_THREAD;
	}
	im->tid = im->cpu->last_user_tid = tid;
	im->task = task_get(im, tid);
	task_describe(im, im->task, pid, im->task->scheduled ? NULL : tp->comm);
	/* A state dump is made by the tracer's own thread, whose id is not the process's. */
	if (!im->task->pid_known && im->cpu->current == ID_UNKNOWN &&
	    (tp->tid == ID_UNKNOWN || !g_str_has_prefix(tp->name, "lttng_ust_statedump:")))
		group_user_thread(im, im->task);
}

void tasks_find_current(struct importer *im)
{
	const struct tracepoint *tp = im->tp;

	if (tp->user) {
		find_user_thread(im);
		return;
	}
	if (!tp->tid || is_thread_id(tp->tid))
		im->cpu->current = tp->tid;
	im->task = task_get(im, im->cpu->current);
	im->tid = im->task || !im->cpu->current ? im->cpu->current : WL_TID_OTHER;
	if (im->task)
		task_describe(im, im->task, tp->pid, im->task->comm ? NULL : tp->comm);
}

static bool on_newtask(struct importer *im)
{
	if (im->task)
		im->task->clone_flags = field_or(im->tp, "clone_flags", 0);
	return translate_other(im);
}

static void inherit(struct importer *im, struct task *child, const struct task *parent)
{
	child->comm = g_strdup(parent->comm);
	child->flags = parent->flags;
	child->compat_votes = parent->compat_votes;
	/* The child returns from the same syscall. */
	child->syscall = parent->syscall;
	child->syscall.path = NULL;
	if (child->process == parent->process) {
		child->parent_pid = parent->parent_pid;
		return;
	}
	child->parent_pid = parent->process->pid;
	descriptors_inherit(im, child->process, parent->process);
}

static u32 innermost_id(const struct tracepoint *tp)
{
	u64 ids[32];
	size_t count = tp->ops->array(tp, "vtids", ids, ARRAY_SIZE(ids));

	return count ? ids[count - 1] : 0;
}

/* LTTng gives child_tid and child_pid; the kernel's own child_pid is a thread id. */
static bool on_fork(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	s64 pid = field_or(tp, "child_pid", 0), tid = pid;
	bool has_both = field_number(tp, "child_tid", &tid) && is_thread_id(pid);
	struct task *parent = im->task, *child;
	struct event *ev;

	if (!is_thread_id(tid) || tid == im->tid)
		return false;
	if (has_both)
		task_describe(im, parent, field_or(tp, "parent_pid", 0), NULL);
	else
		pid = parent && parent->clone_flags & CLONE_THREAD ? parent->process->pid : tid;
	task_forget(im, tid);
	child = task_get(im, tid);
	task_join(im, child, pid);
	child->pid_known = has_both;
	child->scheduled = true;
	child->vtid = innermost_id(tp);
	if (parent) {
		inherit(im, child, parent);
		parent->clone_flags = 0;
	}
	ev = import_emit(im, WL_EV_SCHED_PROCESS_FORK, NULL, 0);
	ev->sched_process_fork.child_tid = tid;
	ev->sched_process_fork.child_pid = pid;
	task_describe(im, child, ID_UNKNOWN, field_text(tp, "child_comm"));
	return true;
}

/* A thread that is not the leader takes the leader's id, and the leader is gone. */
static void take_leaders_id(struct importer *im, struct task *caller, u32 tid)
{
	task_join(im, caller, tid);
	task_forget(im, tid);
	g_hash_table_steal(im->tasks, INT_KEY(caller->tid));
	caller->tid = tid;
	g_hash_table_insert(im->tasks, INT_KEY(tid), caller);
}

static bool on_exec(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	const char *file = field_text(tp, "filename"), *base;
	s64 tid = field_or(tp, "tid", field_or(tp, "pid", im->tid));
	s64 old_tid = field_or(tp, "old_tid", field_or(tp, "old_pid", tid));
	char comm[WL_COMM_SIZE];

	if (!file || !is_thread_id(tid) || !is_thread_id(old_tid))
		return false;
	if (old_tid != tid)
		take_leaders_id(im, task_get(im, old_tid), tid);
	im->tid = im->cpu->current = tid;
	im->task = task_get(im, tid);
	im->task->compat_votes = 0;
	g_clear_pointer(&im->task->calls, g_array_unref);
	descriptors_exec(im->task->process);

	import_emit_text(im, WL_EV_SCHED_PROCESS_EXEC, file)->sched_process_exec.old_tid = old_tid;
	import_emit_text(im, WL_EV_EXECUTABLE, file);
	base = strrchr(file, '/');
	g_strlcpy(comm, base ? base + 1 : file, sizeof(comm));
	task_describe(im, im->task, tid, comm);
	return true;
}

static bool on_exit_tracepoint(struct importer *im)
{
	struct event *ev = import_emit(im, WL_EV_SCHED_PROCESS_EXIT, NULL, 0);
	struct task *task = im->task;

	if (!task || task->exiting)
		return true;
	task->exiting = true;
	ev->sched_process_exit.status = task->process->exit_status;
	ev->sched_process_exit.last_thread = ++task->process->nr_exiting >=
					     task->process->nr_threads;
	return true;
}

static bool on_rename(struct importer *im)
{
	const char *comm = field_text(im->tp, "newcomm");
	struct task *task = task_get(im, field_or(im->tp, "pid", im->tid));

	if (!comm || !task)
		return false;
	set_comm(task, comm);
	import_emit_text(im, WL_EV_TASK_RENAME, comm)->task_rename.target_tid = task->tid;
	return true;
}

static bool on_dumped_namespace(struct importer *im)
{
	struct task *task = task_find(im, field_or(im->tp, "tid", 0));

	/* The innermost namespace comes first. */
	if (task && !task->vtid)
		task->vtid = field_or(im->tp, "vtid", 0);
	return true;
}

static bool on_dumped_thread(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	struct task *task = task_get(im, field_or(tp, "tid", 0));
	s64 pid = field_or(tp, "pid", 0);
	struct event *ev;

	if (!task)
		return true;
	task->parent_pid = field_or(tp, "ppid", 0);
	if (field_or(tp, "type", 0) == LTTNG_KERNEL_THREAD &&
	    (task->parent_pid == KTHREADD_PID || pid == KTHREADD_PID))
		task->flags |= WL_TASK_KERNEL;
	set_comm(task, field_text(tp, "name"));
	if (is_thread_id(pid)) {
		task->pid_known = true;
		task_join(im, task, pid);
	}
	task_define(im, task);
	descriptors_thread_found(im, task->tid);

	if (!task->scheduled && task != im->task &&
	    field_or(tp, "status", 0) == LTTNG_STATUS_WAIT) {
		ev = import_emit(im, WL_EV_THREAD_STATE, NULL, 0);
		ev->tid = task->tid;
		ev->thread_state.state = WL_STATE_SLEEPING;
	}
	return on_dumped_namespace(im);
}

const struct translation task_translations[] = {
	{ "task_newtask", on_newtask },
	{ "sched_process_fork", on_fork },
	{ "sched_process_exec", on_exec },
	{ "sched_process_exit", on_exit_tracepoint },
	{ "task_rename", on_rename },
	{ "lttng_statedump_process_state", on_dumped_thread },
	{ "lttng_statedump_process_pid_ns", on_dumped_namespace },
	{},
};
