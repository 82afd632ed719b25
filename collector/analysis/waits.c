// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/waits.h"

#include "analysis/path_private.h"

static bool is_runtime_library(const struct binary *binary)
{
	static const char *const prefixes[] = { "/libc.so", "/libc-", "/libpthread", "/ld-",
						"/libstdc++" };
	const char *file = binary ? strrchr(binary->path, '/') : NULL;

	for (size_t i = 0; file && i < ARRAY_SIZE(prefixes); i++)
		if (g_str_has_prefix(file, prefixes[i]))
			return true;
	return false;
}

static const char *own_function(const struct stack *stack)
{
	for (u32 i = 0; stack && i < stack->depth; i++)
		if (stack->frames[i]->named && !is_runtime_library(stack->frames[i]->binary))
			return stack->frames[i]->name;
	return NULL;
}

static const char *function_at(struct paths *paths, const struct thread *thread, u64 time)
{
	const struct call_node *node =
		paths->calls ? call_store_stack_at(paths->calls, thread, time) : NULL;

	return node ? node->symbol->name : NULL;
}

static const char *futex_name(struct paths *paths, const struct process *process, u64 address)
{
	/* User addresses leave the top bits free. */
	void *key = INT_KEY(address ^ (u64)process->index << 47 ^ process->index >> 17);
	const char *name = g_hash_table_lookup(paths->futex_names, key);
	const char *variable;

	if (name)
		return name;
	variable = catalog_variable(paths->timeline->catalog, process, address);
	name = catalog_take(paths->timeline->catalog,
			    variable ? g_strdup_printf("futex %s", variable) :
				       g_strdup_printf("futex 0x%" PRIx64, address));
	g_hash_table_insert(paths->futex_names, key, (void *)name);
	return name;
}

static void name_object(const struct object *object, struct wait *wait)
{
	if (!object)
		return;
	wait->object = *object->name ? object->name : NULL;
	if (object->kind == WL_OBJECT_FILE)
		wait->kind = WAIT_FILE;
	else if (object->kind != WL_OBJECT_OTHER)
		wait->kind = WAIT_CHANNEL;
}

/* A wait for children or a join: the waker is on its way out. */
static bool name_child(struct paths *paths, const struct thread *thread, enum syscall_kind kind,
		       const struct interval *sleep, struct wait *wait)
{
	const struct thread *waker = timeline_thread(paths->timeline, sleep->waker);

	if (!waker || waker->flags & WL_TASK_KERNEL ||
	    (kind != SYSCALL_WAIT && !paths_ended_by_exit(paths, sleep)))
		return false;
	wait->kind = WAIT_CHILD;
	wait->object = catalog_take(
		paths->timeline->catalog,
		g_strdup_printf("%s %s/%u", waker->process == thread->process ? "thread" : "child",
				waker->comm, waker->tid));
	return true;
}

static void name_syscall(struct paths *paths, const struct thread *thread, enum syscall_kind kind,
			 const struct syscall_span *span, const struct interval *sleep,
			 struct wait *wait)
{
	struct timeline *timeline = paths->timeline;
	struct receipt receipt;

	wait->syscall = catalog_name(timeline->catalog, thread->host, WL_EV_SYSCALL_NAME, span->id);
	if (syscall_polls(kind)) {
		if (sleep->state != STATE_TIMER &&
		    paths_receipt_after(paths, thread, sleep, &receipt))
			name_object(timeline_object(timeline, receipt.object), wait);
	} else if (span->path) {
		wait->kind = WAIT_FILE;
		wait->object =
			catalog_intern(timeline->catalog, timeline_text(timeline, span->path));
	} else if (span->object != NO_INDEX) {
		name_object(timeline_object(timeline, span->object), wait);
	} else if (kind == SYSCALL_SYNC) {
		wait->kind = WAIT_FILE;
	} else if (!name_child(paths, thread, kind, sleep, wait) && kind == SYSCALL_FUTEX) {
		wait->kind = WAIT_FUTEX;
		if (!(span->flags & SYSCALL_NO_ENTRY))
			wait->object = futex_name(paths, thread->process, span->arg);
	}
}

/* The wait of a thread that is asleep at this time. */
static void wait_describe(struct paths *paths, const struct thread *thread, u64 time,
			  struct wait *wait)
{
	struct timeline *timeline = paths->timeline;
	struct interval sleep;
	struct syscall_span span;
	enum syscall_kind kind = paths_syscall_at(paths, thread, time, &span);

	if (!timeline_state_at(timeline, thread, time, &sleep) || !state_is_sleep(sleep.state))
		sleep = (struct interval){ .waker = NO_INDEX, .stack = NO_INDEX };
	*wait = (struct wait){ .function = own_function(timeline_stack(timeline, sleep.stack)) };
	if (!wait->function)
		wait->function = function_at(paths, thread, time);
	if (kind != SYSCALL_UNCLASSIFIED) {
		name_syscall(paths, thread, kind, &span, &sleep, wait);
	} else if (sleep.state == STATE_DISK && !(thread->flags & WL_TASK_KERNEL) &&
		   timeline->trace->events[WL_EV_SYS_ENTER]) {
		wait->kind = WAIT_PAGE_FAULT;
		wait->object = catalog_intern(timeline->catalog, "page fault");
	}
}

void segment_wait(struct paths *paths, const struct segment *segment, struct wait *wait)
{
	const struct thread *thread = timeline_thread(paths->timeline, segment->thread);

	if (!state_is_sleep(segment->state)) {
		*wait = (struct wait){};
		if (segment->node != NO_INDEX)
			wait->function = function_at(paths, thread, segment->end - 1);
		return;
	}
	wait_describe(paths, thread, segment->asleep_at, wait);
	/* What it read next was another request. */
	if (segment->flags & SEGMENT_PARKED) {
		wait->kind = WAIT_OTHER;
		wait->object = NULL;
	}
	name_object(timeline_object(paths->timeline, segment->object), wait);
}

bool segment_waiter_wait(struct paths *paths, const struct segment *segment, struct wait *wait)
{
	if (segment->waiter == NO_INDEX)
		return false;
	wait_describe(paths, timeline_thread(paths->timeline, segment->waiter), segment->waiter_at,
		      wait);
	name_object(timeline_object(paths->timeline, segment->waiter_object), wait);
	return true;
}

const char *segment_interrupt(struct paths *paths, const struct segment *segment)
{
	const struct thread *thread = timeline_thread(paths->timeline, segment->thread);
	struct interval sleep;

	if (segment->state != STATE_INTERRUPT ||
	    !timeline_state_at(paths->timeline, thread, segment->asleep_at, &sleep) ||
	    !sleep.request)
		return NULL;
	return catalog_name(paths->timeline->catalog, thread->host, WL_EV_IRQ_NAME, sleep.request);
}

void wait_append(GString *text, const struct wait *wait)
{
	const char *object = wait->object;

	if (wait->function)
		g_string_append_printf(text, " in %s", wait->function);
	if (wait->syscall)
		g_string_append(text, wait->function ? " > " : " in ");
	else if (object)
		g_string_append(text, " on ");
	if (wait->syscall && object && g_str_has_prefix(wait->syscall, "futex") &&
	    g_str_has_prefix(object, "futex "))
		object += strlen("futex ");
	if (wait->syscall && object)
		g_string_append_printf(text, "%s(%s)", wait->syscall, object);
	else if (wait->syscall || object)
		g_string_append(text, wait->syscall ?: object);
}
