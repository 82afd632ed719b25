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
	struct open_calls calls;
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
	struct open_calls calls; /* on its own stack */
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
	open_calls_clear(&thread->calls);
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

static struct scene_thread *look_up(struct scene *scene, u16 host, u16 cpu, u32 tid, u64 key)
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
						 .host = host,
						 .cpu = tid ? CPU_UNKNOWN : cpu,
						 .state = STATE_UNKNOWN };
		join_process(scene, thread, tid);
		g_hash_table_insert(scene->threads, INT_KEY(key), thread);
	}
	g_queue_push_tail_link(&scene->threads_by_use, &thread->link);
	return scene->recent[slot_of(key)] = thread;
}

static inline struct scene_thread *thread_at(struct scene *scene, u16 host, u16 cpu, u32 tid)
{
	u64 key = key_of(host, tid, cpu);
	struct scene_thread *thread = scene->recent[slot_of(key)];

	return likely(thread && thread->key == key) ? thread : look_up(scene, host, cpu, tid, key);
}

static struct scene_thread *thread_of(struct scene *scene, const struct event *ev, u32 tid)
{
	return thread_at(scene, ev->host, ev->cpu, tid);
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

static void on_switch(struct scene *scene, struct scene_thread *prev, const struct batch_head *head,
		      const struct wl_sched_switch *fields)
{
	struct scene_thread *next = thread_at(scene, head->host, head->cpu, fields->next_tid);
	u64 state = fields->prev_state;

	if (state != WL_STATE_RUNNABLE && prev->woken_time &&
	    head->time - prev->woken_time < EARLY_WAKE_NS)
		state = STATE_UNKNOWN;
	prev->woken_time = 0;
	set_state(prev, state, head->cpu, head->time);
	set_state(next, WL_STATE_RUNNING, head->cpu, head->time);
	next->sleep_stack = 0;
	if (fields->prev_state == WL_STATE_DEAD)
		forget(scene, prev);
}

static void on_waking(struct scene *scene, const struct batch_head *head,
		      const struct wl_sched_waking *fields)
{
	struct scene_thread *target = thread_at(scene, head->host, head->cpu, fields->target_tid);

	if (target->state == WL_STATE_RUNNING)
		target->woken_time = head->time;
	else
		set_state(target, WL_STATE_RUNNABLE, fields->target_cpu, head->time);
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
	set_state(child, WL_STATE_RUNNABLE, ev->cpu, ev->time);
	if (pid == tid) {
		child->calls = open_calls_copy(&parent->calls);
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
	open_calls_clear(&thread->calls);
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
		open_calls_clear(&thread->calls);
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

	open_calls_clear(&coroutine->calls);
	g_free(coroutine);
}

static void on_coroutine_call(struct scene_process *process, const struct batch_head *head,
			      const struct wl_func_entry *call)
{
	u64 context = call->context;
	struct coroutine *coroutine;

	if (!process->coroutines)
		process->coroutines = g_hash_table_new_full(NULL, NULL, NULL, coroutine_destroy);
	coroutine = g_hash_table_lookup(process->coroutines, INT_KEY(context));
	if (!coroutine) {
		/* So many can only be ones that were abandoned in the middle of a call. */
		if (g_hash_table_size(process->coroutines) == MAX_COROUTINES)
			g_hash_table_remove_all(process->coroutines);
		coroutine = g_new0(struct coroutine, 1);
		g_hash_table_insert(process->coroutines, INT_KEY(context), coroutine);
	}
	coroutine->tid = head->tid;
	open_calls_follow(&coroutine->calls, head->type, call);
	if (!coroutine->calls.depth)
		g_hash_table_remove(process->coroutines, INT_KEY(context));
}

/* Whether it goes on with a thread's run of calls on its own stack, and refers to nothing new. */
static inline bool continues_calls(struct scene *scene, const struct batch *batch,
				   const struct batch_head *head)
{
	const struct wl_func_entry *call = batch_fields(batch, head);

	return (head->type == WL_EV_FUNC_ENTRY || head->type == WL_EV_FUNC_EXIT) &&
	       head->tid == head[-1].tid && head->cpu == head[-1].cpu &&
	       head->host == head[-1].host && !call->context &&
	       scene_has_stated(scene,
				(struct fact_key){ call->function, head->host, WL_EV_SYMBOL });
}

/* Instrumented programs make long runs of them. Returns how many it took. */
static u32 on_calls(struct scene *scene, struct scene_thread *thread, const struct batch *batch,
		    const struct batch_head *first)
{
	const struct batch_head *head = first, *end = batch->heads + batch->nr_events;
	const struct wl_func_entry *call = batch_fields(batch, head);
	struct open_calls calls = thread->calls;

	thread->context = call->context;
	if (call->context) {
		on_coroutine_call(thread->process, head, call);
		return 1;
	}
	do
		open_calls_follow(&calls, head->type, batch_fields(batch, head));
	while (++head < end && continues_calls(scene, batch, head));
	thread->calls = calls;
	return head - first;
}

static void on_syscall(const struct scene *scene, struct scene_thread *thread,
		       const struct batch_head *head, const struct wl_sys_enter *call)
{
	thread->in_syscall = true;
	thread->syscall = *call;
	thread->syscall_time = head->time;
	if (unlikely(scene->closes[call->id % WL_NR_SYSCALLS]))
		facts_remove(&thread->process->facts,
			     (struct fact_key){ call->arg, head->host, WL_EV_DESCRIPTOR });
}

static u64 span_id(const struct event *ev)
{
	return ev->span_begin.span ^ ev->span_begin.probe * UINT64_C(0x9e3779b97f4a7c15);
}

static void bound_threads(struct scene *scene)
{
	while (unlikely(scene->threads_by_use.length > MAX_THREADS))
		forget(scene, g_queue_peek_head(&scene->threads_by_use));
}

void scene_threads_follow(struct scene *scene, const struct event *ev)
{
	const struct event_schema *schema = &event_schemas[ev->type];
	struct scene_thread *thread = thread_of(scene, ev, ev->tid);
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
	bound_threads(scene);
}

u32 scene_threads_follow_rows(struct scene *scene, const struct batch *batch,
			      const struct batch_head *head)
{
	const void *fields = batch_fields(batch, head);
	struct scene_thread *thread;

	if (unlikely(event_schemas[head->type].group == WL_GROUP_META))
		return 0;
	bound_threads(scene);
	thread = thread_at(scene, head->host, head->cpu, head->tid);
	switch (head->type) {
	case WL_EV_SYS_ENTER:
		on_syscall(scene, thread, head, fields);
		break;
	case WL_EV_SYS_EXIT:
		thread->in_syscall = false;
		thread->woken_time = 0;
		break;
	case WL_EV_SCHED_SWITCH:
		on_switch(scene, thread, head, fields);
		break;
	case WL_EV_SCHED_WAKING:
		on_waking(scene, head, fields);
		break;
	case WL_EV_FUNC_ENTRY:
	case WL_EV_FUNC_EXIT:
		return on_calls(scene, thread, batch, head);
	case WL_EV_IRQ_HANDLER_ENTRY ... WL_EV_NETIF_RECEIVE_SKB:
	case WL_EV_HEAP_ALLOC:
	case WL_EV_HEAP_FREE:
		break;
	default:
		return 0;
	}
	return 1;
}

/* The thread of this process that has the id, or else the given one. */
static const struct scene_thread *sibling(const struct scene *scene,
					  const struct scene_thread *thread, u32 tid)
{
	const struct scene_thread *found =
		g_hash_table_lookup(scene->threads, INT_KEY(key_of(thread->host, tid, 0)));

	return found && found->process == thread->process ? found : thread;
}

static void state_calls(struct scene *scene, const struct scene_thread *thread,
			const struct open_calls *calls)
{
	struct event ev = event_of(thread, WL_EV_FUNC_ENTRY);

	for (u32 i = 0; i < calls->depth; i++) {
		ev.func_entry = calls->at[i];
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
		state_calls(scene, sibling(scene, thread, coroutine->tid), &coroutine->calls);
}

static void state_activity(struct scene *scene, const struct scene_thread *thread)
{
	struct event ev = event_of(thread, WL_EV_STACK_SWITCH);

	state_calls(scene, thread, &thread->calls);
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
