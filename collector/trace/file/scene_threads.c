// SPDX-License-Identifier: GPL-2.0-only
/* The living threads and processes, and what each is in the middle of. */
#include "trace/file/open_calls.h"
#include "trace/file/scene_private.h"

/* Threads are forgotten as they die; this bounds those whose death is never seen. */
#define MAX_THREADS 131072
#define MAX_PROCESS_BYTES (4U << 20)
#define MAX_COROUTINES 131072
/* A wake-up this soon before a switch-out may have been meant for that sleep. */
#define EARLY_WAKE_NS NSEC_PER_MSEC
#define STATE_UNKNOWN UINT8_MAX

struct coroutine {
	u32 tid; /* where it last ran */
	GArray *calls;
};

struct scene_process {
	u64 key;
	u32 nr_threads;
	u64 stated_in;
	struct facts facts; /* command line, mappings, descriptors, open spans and so on */
	GHashTable *coroutines; /* by context: those with open calls */
};

struct scene_thread {
	u64 key;
	GList link;
	u64 stated_in;
	u32 tid;
	u16 host;
	u16 cpu;
	u8 state;
	bool in_syscall;
	u64 state_time;
	u64 woken_time; /* while it was running */
	u64 syscall_time;
	struct wl_sys_enter syscall;
	u64 sleep_stack;
	u64 context;
	GArray *calls; /* on its own stack */
	struct wl_task task;
	char *comm;
	struct scene_process *process;
};

static u64 key_of(u16 host, u32 id, u16 cpu)
{
	return (u64)host << 48 | (id ? id : (UINT64_C(1) << 32) + cpu);
}

static void clear_process(struct scene_process *process)
{
	facts_clear(&process->facts);
	g_clear_pointer(&process->coroutines, g_hash_table_unref);
}

static void leave_process(struct scene *scene, struct scene_thread *thread)
{
	struct scene_process *process = g_steal_pointer(&thread->process);

	if (!process || --process->nr_threads)
		return;
	g_hash_table_remove(scene->processes, INT_KEY(process->key));
	clear_process(process);
	g_free(process);
}

static void join_process(struct scene *scene, struct scene_thread *thread, u32 pid)
{
	u64 key = key_of(thread->host, pid, 0);
	struct scene_process *process = g_hash_table_lookup(scene->processes, INT_KEY(key));

	if (!process) {
		process = g_new0(struct scene_process, 1);
		process->key = key;
		process->facts.max_bytes = MAX_PROCESS_BYTES;
		g_hash_table_insert(scene->processes, INT_KEY(key), process);
	}
	process->nr_threads++;
	leave_process(scene, thread);
	thread->process = process;
	thread->task.pid = pid;
}

static void forget(struct scene *scene, struct scene_thread *thread)
{
	scene->recent[slot_of(thread->key)] = NULL;
	g_hash_table_remove(scene->threads, INT_KEY(thread->key));
	g_queue_unlink(&scene->threads_by_use, &thread->link);
	leave_process(scene, thread);
	g_clear_pointer(&thread->calls, g_array_unref);
	g_free(thread->comm);
	g_free(thread);
}

void scene_threads_init(struct scene *scene)
{
	scene->threads = g_hash_table_new(NULL, NULL);
	scene->processes = g_hash_table_new(NULL, NULL);
}

void scene_threads_release(struct scene *scene)
{
	while (scene->threads_by_use.head)
		forget(scene, g_queue_peek_head(&scene->threads_by_use));
	g_hash_table_unref(scene->threads);
	g_hash_table_unref(scene->processes);
}

/* An event with a CPU would say that its thread is running there. An idle task needs one. */
static struct event event_of(const struct scene_thread *thread, enum wl_event_type type)
{
	return (struct event){ .tid = thread->tid,
			       .cpu = thread->tid ? CPU_UNKNOWN : thread->cpu,
			       .host = thread->host,
			       .type = type };
}

static void state_identity(struct scene *scene, struct scene_thread *thread)
{
	struct event ev = event_of(thread, WL_EV_TASK);

	thread->stated_in = scene->checkpoints;
	if (!thread->tid || thread->tid == WL_TID_OTHER)
		return;
	ev.task = thread->task;
	ev.data = thread->comm;
	ev.size = thread->comm ? strlen(thread->comm) : 0;
	scene_restate(scene, &ev);
}

static struct scene_thread *look_up(struct scene *scene, const struct event *ev, u32 tid, u64 key)
{
	struct scene_thread *thread = g_hash_table_lookup(scene->threads, INT_KEY(key));

	if (thread) {
		g_queue_unlink(&scene->threads_by_use, &thread->link);
		if (thread->stated_in != scene->checkpoints)
			state_identity(scene, thread);
	} else {
		thread = g_new(struct scene_thread, 1);
		*thread = (struct scene_thread){ .key = key,
						 .link.data = thread,
						 .stated_in = scene->checkpoints,
						 .tid = tid,
						 .host = ev->host,
						 .cpu = tid ? CPU_UNKNOWN : ev->cpu,
						 .state = STATE_UNKNOWN };
		join_process(scene, thread, tid);
		g_hash_table_insert(scene->threads, INT_KEY(key), thread);
	}
	g_queue_push_tail_link(&scene->threads_by_use, &thread->link);
	return scene->recent[slot_of(key)] = thread;
}

static inline struct scene_thread *thread_of(struct scene *scene, const struct event *ev, u32 tid)
{
	u64 key = key_of(ev->host, tid, ev->cpu);
	struct scene_thread *thread = scene->recent[slot_of(key)];

	return likely(thread && thread->key == key) ? thread : look_up(scene, ev, tid, key);
}

static void set_state(struct scene_thread *thread, u64 state, u64 cpu, u64 time)
{
	thread->state = state <= WL_STATE_RUNNING ? state : STATE_UNKNOWN;
	thread->state_time = time;
	if (thread->tid)
		thread->cpu = cpu < MAX_CPUS ? cpu : CPU_UNKNOWN;
}

static void set_comm(struct scene_thread *thread, char *comm)
{
	g_free(thread->comm);
	thread->comm = comm;
}

static void on_switch(struct scene *scene, struct scene_thread *prev, const struct event *ev)
{
	struct scene_thread *next = thread_of(scene, ev, ev->sched_switch.next_tid);
	u64 state = ev->sched_switch.prev_state;

	if (state != WL_STATE_RUNNABLE && prev->woken_time &&
	    ev->time - prev->woken_time < EARLY_WAKE_NS)
		state = STATE_UNKNOWN;
	prev->woken_time = 0;
	set_state(prev, state, ev->cpu, ev->time);
	set_state(next, WL_STATE_RUNNING, ev->cpu, ev->time);
	next->sleep_stack = 0;
	if (ev->sched_switch.prev_state == WL_STATE_DEAD)
		forget(scene, prev);
}

static void on_waking(struct scene *scene, const struct event *ev)
{
	struct scene_thread *target = thread_of(scene, ev, ev->sched_waking.target_tid);

	if (target->state == WL_STATE_RUNNING)
		target->woken_time = ev->time;
	else
		set_state(target, WL_STATE_RUNNABLE, ev->sched_waking.target_cpu, ev->time);
}

static void inherit(struct scene_thread *child, const struct scene_thread *parent, u8 type)
{
	const struct fact *fact =
		facts_find(&parent->process->facts, (struct fact_key){ 0, parent->host, type });

	if (fact)
		facts_put(&child->process->facts, 0, &fact->ev);
}

static void on_fork(struct scene *scene, const struct scene_thread *parent, const struct event *ev)
{
	u32 tid = ev->sched_process_fork.child_tid;
	u32 pid = ev->sched_process_fork.child_pid ?: tid;
	struct scene_thread *child;

	if (!tid || tid == ev->tid)
		return;
	forget(scene, thread_of(scene, ev, tid));
	child = thread_of(scene, ev, tid);
	join_process(scene, child, pid);
	child->task.flags = parent->task.flags & WL_TASK_KERNEL;
	child->comm = g_strdup(parent->comm);
	child->calls = pid == tid && parent->calls ? g_array_copy(parent->calls) : NULL;
	set_state(child, WL_STATE_RUNNABLE, ev->cpu, ev->time);
	if (pid == tid) {
		child->task.parent_pid = parent->task.pid;
		inherit(child, parent, WL_EV_COMMAND_LINE);
		inherit(child, parent, WL_EV_EXECUTABLE);
	}
}

static void on_exec(struct scene *scene, struct scene_thread *thread, const struct event *ev)
{
	struct event command_line = *ev;
	u32 old_tid = ev->sched_process_exec.old_tid;

	if (old_tid && old_tid != ev->tid) {
		struct scene_thread *old = thread_of(scene, ev, old_tid);

		/* Unless the displaced leader has taken that id, to die with it. */
		if (!old->task.key || old->task.key == thread->task.key)
			forget(scene, old);
		set_state(thread, WL_STATE_RUNNING, ev->cpu, ev->time);
	}
	g_clear_pointer(&thread->calls, g_array_unref);
	thread->context = 0;
	clear_process(thread->process);
	command_line.type = WL_EV_COMMAND_LINE;
	facts_put(&thread->process->facts, 0, &command_line);
}

static void on_task(struct scene *scene, struct scene_thread *thread, const struct event *ev)
{
	if (thread->task.key && ev->task.key && thread->task.key != ev->task.key) {
		thread->state = STATE_UNKNOWN;
		thread->in_syscall = false;
		g_clear_pointer(&thread->calls, g_array_unref);
	}
	join_process(scene, thread, ev->task.pid ?: thread->task.pid);
	thread->task.parent_pid = ev->task.parent_pid ?: thread->task.parent_pid;
	thread->task.key = ev->task.key ?: thread->task.key;
	thread->task.flags = ev->task.flags;
	if (ev->size)
		set_comm(thread, event_string(ev, 0));
}

static void coroutine_destroy(void *pointer)
{
	struct coroutine *coroutine = pointer;

	g_array_unref(coroutine->calls);
	g_free(coroutine);
}

static void on_coroutine_call(struct scene_process *process, u64 context, const struct event *ev)
{
	struct coroutine *coroutine;

	if (!process->coroutines)
		process->coroutines = g_hash_table_new_full(NULL, NULL, NULL, coroutine_destroy);
	coroutine = g_hash_table_lookup(process->coroutines, INT_KEY(context));
	if (!coroutine) {
		/* So many can only be ones that were abandoned in the middle of a call. */
		if (g_hash_table_size(process->coroutines) == MAX_COROUTINES)
			g_hash_table_remove_all(process->coroutines);
		coroutine = g_new(struct coroutine, 1);
		coroutine->calls = open_calls_create();
		g_hash_table_insert(process->coroutines, INT_KEY(context), coroutine);
	}
	coroutine->tid = ev->tid;
	open_calls_follow(coroutine->calls, ev);
	if (!coroutine->calls->len)
		g_hash_table_remove(process->coroutines, INT_KEY(context));
}

static void on_call(struct scene_thread *thread, const struct event *ev)
{
	thread->context = ev->type == WL_EV_FUNC_ENTRY ? ev->func_entry.context :
							 ev->func_exit.context;
	if (thread->context) {
		on_coroutine_call(thread->process, thread->context, ev);
		return;
	}
	if (unlikely(!thread->calls))
		thread->calls = open_calls_create();
	open_calls_follow(thread->calls, ev);
}

static void on_syscall(const struct scene *scene, struct scene_thread *thread,
		       const struct event *ev)
{
	thread->in_syscall = true;
	thread->syscall = ev->sys_enter;
	thread->syscall_time = ev->time;
	if (unlikely(scene->closes[ev->sys_enter.id % WL_NR_SYSCALLS]))
		facts_remove(&thread->process->facts,
			     (struct fact_key){ ev->sys_enter.arg, ev->host, WL_EV_DESCRIPTOR });
}

static u64 span_id(const struct event *ev)
{
	return ev->span_begin.span ^ ev->span_begin.probe * UINT64_C(0x9e3779b97f4a7c15);
}

static void follow_rare(struct scene *scene, struct scene_thread *thread, const struct event *ev)
{
	const struct event_schema *schema = &event_schemas[ev->type];
	struct facts *facts = &thread->process->facts;

	switch (ev->type) {
	case WL_EV_SCHED_PROCESS_FORK:
		on_fork(scene, thread, ev);
		break;
	case WL_EV_SCHED_PROCESS_EXEC:
		on_exec(scene, thread, ev);
		break;
	case WL_EV_TASK_RENAME:
		set_comm(thread_of(scene, ev, ev->task_rename.target_tid), event_string(ev, 0));
		break;
	case WL_EV_SCHED_MIGRATE_TASK:
		thread = thread_of(scene, ev, ev->sched_migrate_task.target_tid);
		set_state(thread, thread->state, ev->sched_migrate_task.dest_cpu,
			  thread->state_time);
		break;
	case WL_EV_TASK:
		on_task(scene, thread, ev);
		break;
	case WL_EV_THREAD_STATE:
		set_state(thread, ev->thread_state.state, ev->thread_state.on_cpu, ev->time);
		break;
	case WL_EV_STACK_SWITCH:
		thread->context = ev->stack_switch.context;
		break;
	case WL_EV_SLEEP_STACK:
		thread->sleep_stack = ev->sleep_stack.stack;
		break;
	case WL_EV_SPAN_BEGIN:
		facts_put(facts, span_id(ev), ev);
		break;
	case WL_EV_SPAN_END:
		facts_remove(facts, (struct fact_key){ span_id(ev), ev->host, WL_EV_SPAN_BEGIN });
		break;
	default:
		if (schema->group == WL_GROUP_META)
			facts_put(facts, schema->nr_fields ? ev->field[0] : 0, ev);
	}
	while (scene->threads_by_use.length > MAX_THREADS)
		forget(scene, g_queue_peek_head(&scene->threads_by_use));
}

void scene_threads_follow(struct scene *scene, const struct event *ev)
{
	struct scene_thread *thread = thread_of(scene, ev, ev->tid);

	switch (ev->type) {
	case WL_EV_SYS_ENTER:
		on_syscall(scene, thread, ev);
		break;
	case WL_EV_SYS_EXIT:
		thread->in_syscall = false;
		thread->woken_time = 0;
		break;
	case WL_EV_SCHED_SWITCH:
		on_switch(scene, thread, ev);
		break;
	case WL_EV_SCHED_WAKING:
		on_waking(scene, ev);
		break;
	case WL_EV_FUNC_ENTRY:
	case WL_EV_FUNC_EXIT:
		on_call(thread, ev);
		break;
	default:
		follow_rare(scene, thread, ev);
	}
}

/* The thread of this process that has the id, or else the given one. */
static const struct scene_thread *sibling(const struct scene *scene,
					  const struct scene_thread *thread, u32 tid)
{
	const struct scene_thread *found =
		g_hash_table_lookup(scene->threads, INT_KEY(key_of(thread->host, tid, 0)));

	return found && found->process == thread->process ? found : thread;
}

static void state_calls(struct scene *scene, const struct scene_thread *thread, const GArray *calls)
{
	struct event ev = event_of(thread, WL_EV_FUNC_ENTRY);

	for (guint i = 0; calls && i < calls->len; i++) {
		ev.func_entry = g_array_index(calls, struct wl_func_entry, i);
		scene_restate(scene, &ev);
	}
}

static void state_process(struct scene *scene, const struct scene_thread *thread)
{
	struct scene_process *process = thread->process;
	struct coroutine *coroutine;
	GHashTableIter iter;

	if (process->stated_in == scene->checkpoints)
		return;
	process->stated_in = scene->checkpoints;
	for_each_fact(&process->facts, fact) {
		struct event ev = fact->ev;

		ev.tid = sibling(scene, thread, ev.tid)->tid;
		ev.cpu = CPU_UNKNOWN;
		scene_restate(scene, &ev);
	}
	if (!process->coroutines)
		return;
	g_hash_table_iter_init(&iter, process->coroutines);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&coroutine))
		state_calls(scene, sibling(scene, thread, coroutine->tid), coroutine->calls);
}

static void state_activity(struct scene *scene, const struct scene_thread *thread)
{
	struct event ev = event_of(thread, WL_EV_STACK_SWITCH);

	state_calls(scene, thread, thread->calls);
	if (thread->context || thread->process->coroutines) {
		ev.stack_switch.context = thread->context;
		scene_restate(scene, &ev);
	}
	if (thread->in_syscall && thread->syscall_time >= scene->known_since) {
		ev.type = WL_EV_SYS_ENTER;
		ev.sys_enter = thread->syscall;
		scene_restate(scene, &ev);
	}
	if (thread->state == STATE_UNKNOWN || thread->state_time < scene->known_since ||
	    (!thread->tid && thread->state != WL_STATE_RUNNING))
		return;
	if (thread->sleep_stack) {
		ev.type = WL_EV_SLEEP_STACK;
		ev.sleep_stack.stack = thread->sleep_stack;
		scene_restate(scene, &ev);
	}
	ev.type = WL_EV_THREAD_STATE;
	ev.thread_state = (struct wl_thread_state){ .state = thread->state, .on_cpu = thread->cpu };
	scene_restate(scene, &ev);
}

static bool is_traced(const struct scene_thread *thread)
{
	return !(thread->task.flags & WL_TASK_OUTSIDE) && thread->tid != WL_TID_OTHER;
}

void scene_threads_checkpoint(struct scene *scene)
{
	/* The next look-up of each thread renews its place in the queue, and restates it. */
	memset(scene->recent, 0, sizeof(scene->recent));
	for (GList *link = scene->threads_by_use.head; link; link = link->next)
		if (is_traced(link->data))
			state_identity(scene, link->data);
	for (GList *link = scene->threads_by_use.head; link; link = link->next) {
		if (is_traced(link->data)) {
			state_process(scene, link->data);
			state_activity(scene, link->data);
		}
	}
}
