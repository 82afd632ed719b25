// SPDX-License-Identifier: GPL-2.0-only
#include "written/call_script.h"

#include "helpers.h"
#include "trace/schema.h"

struct script *script_create(bool scheduled)
{
	struct script *script = g_new0(struct script, 1);

	script->events = g_array_new(FALSE, FALSE, sizeof(struct event));
	script->symbols = g_hash_table_new(g_str_hash, g_str_equal);
	script->tid = 100;
	if (scheduled)
		script_start_thread(script, 100, 100, "app");
	return script;
}

void script_add(struct script *script, const struct event *ev)
{
	struct event copy = *ev;
	bool is_meta = event_schemas[ev->type].group == WL_GROUP_META;
	bool has_thread = !is_meta || ev->type == WL_EV_TASK || ev->type == WL_EV_COMMAND_LINE;

	copy.time = script->now;
	copy.tid = has_thread ? script->tid : WL_TID_OTHER;
	copy.cpu = !is_meta || ev->type == WL_EV_LOST ? script->tid % 10 : CPU_UNKNOWN;
	copy.data = g_memdup2(ev->data, ev->size);
	g_array_append_val(script->events, copy);
}

static void add_on_idle_cpu(struct script *script, const struct event *ev)
{
	script_add(script, ev);
	g_array_index(script->events, struct event, script->events->len - 1).tid = 0;
}

u64 script_symbol(struct script *script, const char *name)
{
	u64 id = name ? KEY_INT(g_hash_table_lookup(script->symbols, name)) : 0;

	if (id || !name)
		return id;
	id = g_hash_table_size(script->symbols) + 1;
	g_hash_table_insert(script->symbols, g_strdup(name), INT_KEY(id));
	SCRIPT_ADD(script, SYMBOL, .symbol = { .id = id, .probe_ns = script->probe_ns },
		   .data = name, .size = strlen(name));
	return id;
}

void script_start_thread(struct script *script, u32 pid, u32 tid, const char *comm)
{
	script->tid = tid;
	SCRIPT_ADD(script, TASK, .task.pid = pid, .data = comm, .size = strlen(comm));
	add_on_idle_cpu(script, EV(SCHED_SWITCH, 0, 0, 0, .sched_switch.next_tid = tid));
}

void script_enter(struct script *script, u64 after, const char *name, u64 sp, u64 flags)
{
	u64 id = script_symbol(script, name);

	script->now += after;
	SCRIPT_ADD(script, FUNC_ENTRY, .func_entry = { id, sp, flags, script->context });
}

void script_leave(struct script *script, u64 after, const char *name, u64 sp, u64 flags)
{
	u64 id = script_symbol(script, name);

	script->now += after;
	SCRIPT_ADD(script, FUNC_EXIT, .func_exit = { id, sp, flags, script->context });
}

void script_switch_stack(struct script *script, u64 after, u64 context)
{
	script->now += after;
	script->context = context;
	SCRIPT_ADD(script, STACK_SWITCH, .stack_switch.context = context);
}

void script_span(struct script *script, u64 after, bool begin, const char *name, u64 id)
{
	u64 probe = script_symbol(script, name);

	script->now += after;
	if (begin)
		SCRIPT_ADD(script, SPAN_BEGIN, .span_begin = { probe, id });
	else
		SCRIPT_ADD(script, SPAN_END, .span_end = { probe, id });
}

void script_sleep(struct script *script, u64 asleep, enum wl_cause cause, u64 runnable)
{
	SCRIPT_ADD(script, SCHED_SWITCH, .sched_switch.prev_state = WL_STATE_SLEEPING);
	script->now += asleep;
	add_on_idle_cpu(script, EV(SCHED_WAKING, 0, 0, 0,
				   .sched_waking = { script->tid, script->tid % 10, cause }));
	script->now += runnable;
	add_on_idle_cpu(script, EV(SCHED_SWITCH, 0, 0, 0, .sched_switch.next_tid = script->tid));
}

#define MAX_THREADS 256

struct checker {
	struct script *script;
	const struct call_node *top[MAX_THREADS];
	u64 time[MAX_THREADS];
};

static void check_call(void *context, const struct call *call)
{
	const struct checker *checker = context;

	if (call->end < call->start || call_times_wall(&call->total) != call->end - call->start)
		test_fail("%s from %" PRIu64 " to %" PRIu64 " has parts of %" PRIu64,
			  call->node->symbol->name, call->start, call->end,
			  call_times_wall(&call->total));
	for (int part = 0; part < NR_CALL_PARTS; part++)
		if (call->self.ns[part] > call->total.ns[part])
			test_fail("%s has more self than total time", call->node->symbol->name);
	g_array_append_vals(checker->script->reported, call, 1);
}

static void check_step(struct checker *checker, const struct thread *thread,
		       const struct call_node *from, const struct call_node *to, u64 time)
{
	if (thread->index >= MAX_THREADS || checker->top[thread->index] != from ||
	    checker->time[thread->index] > time)
		test_fail("thread %u does not nest at %" PRIu64, thread->tid, time);
	checker->top[thread->index] = to;
	checker->time[thread->index] = time;
}

static void check_push(void *context, const struct thread *thread, const struct call_node *node,
		       u64 time)
{
	check_step(context, thread, node->parent, node, time);
}

static void check_pop(void *context, const struct thread *thread, const struct call_node *node,
		      u64 time, const struct call *call)
{
	check_step(context, thread, node, node->parent, time);
}

void script_analyse_window(struct script *script, u64 from, u64 to)
{
	struct trace *trace = trace_create(
		array_stream_create((void *)script->events->data, script->events->len));
	struct checker checker = { script };

	trace_set_window(trace, from, to);
	script->reported = g_array_new(FALSE, FALSE, sizeof(struct call));
	script->timeline = timeline_create(trace, 0);
	script->calls = calls_create(script->timeline);
	script->stats = call_stats_create(script->calls, NULL, false);
	script->store = call_store_create(script->calls);
	calls_observe(script->calls,
		      &(struct call_observer){ &checker, check_call, check_push, check_pop });
	MUST(timeline_load(script->timeline));
	for (int i = 0; i < MAX_THREADS; i++)
		if (checker.top[i])
			test_fail("%s was never popped", checker.top[i]->symbol->name);
}

const struct function_stats *script_function(struct script *script, const char *name)
{
	static const struct function_stats never_called;
	g_autoptr(GPtrArray) functions = call_stats_functions(script->stats, BY_NAME);

	for (guint i = 0; i < functions->len; i++) {
		const struct function_stats *function = functions->pdata[i];

		if (!strcmp(function->totals.symbol->name, name))
			return function;
	}
	return &never_called;
}

const struct thread *script_thread(struct script *script, u32 tid)
{
	return catalog_find_thread(script->timeline->catalog, 0, tid);
}

char *script_stack_at(struct script *script, u32 tid, u64 time)
{
	const struct call_node *node =
		call_store_stack_at(script->store, script_thread(script, tid), time);
	GString *text = g_string_new(NULL);

	for (; node; node = node->parent) {
		g_string_prepend(text, node->symbol->name);
		if (node->parent)
			g_string_prepend_c(text, '>');
	}
	return g_string_free(text, FALSE);
}

void script_save(struct script *script, const char *path)
{
	struct trace_file file = trace_file_create(path);

	for (guint i = 0; i < script->events->len; i++)
		trace_file_add(file, &g_array_index(script->events, struct event, i));
	trace_file_finish(file);
}
