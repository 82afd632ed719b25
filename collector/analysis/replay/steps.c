// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/replay/steps.h"

#include "trace/schema.h"

struct thread_steps {
	struct series *series;
	GArray *open; /* u64: the STEP_CALL of each open call, outermost first */
	u64 time; /* of the last step */
};

struct steps {
	struct timeline *timeline;
	struct slots threads; /* struct thread_steps */
	struct texts texts;
	u64 count;
	/* The newest step is held back: its event, which has the arguments, reaches us later. */
	struct step newest;
	struct thread_steps *newest_of;
};

static void thread_steps_destroy(void *data)
{
	struct thread_steps *own = data;

	g_array_unref(own->open);
	g_free(own);
}

static struct thread_steps *find_steps(const struct steps *steps, const struct thread *thread)
{
	return slots_get(&steps->threads, thread->index);
}

static struct thread_steps *get_steps(struct steps *steps, const struct thread *thread)
{
	struct thread_steps *own = find_steps(steps, thread);

	if (own)
		return own;
	own = g_new0(struct thread_steps, 1);
	own->series = series_create(steps->timeline->spool, sizeof(struct step));
	own->open = g_array_new(FALSE, FALSE, sizeof(u64));
	return slots_set(&steps->threads, thread->index, own);
}

static void flush(struct steps *steps)
{
	if (steps->newest_of)
		series_append(steps->newest_of->series, &steps->newest);
	steps->newest_of = NULL;
}

static u64 innermost(const struct thread_steps *own)
{
	return own->open->len ? g_array_index(own->open, u64, own->open->len - 1) : 0;
}

static struct step *add_step(struct steps *steps, const struct thread *thread, enum step_kind kind,
			     u64 time, u64 subject)
{
	struct thread_steps *own = get_steps(steps, thread);
	u64 link = innermost(own), number;

	flush(steps);
	number = series_count(own->series) + 1;
	if (kind == STEP_CALL)
		g_array_append_val(own->open, number);
	else if (kind == STEP_RETURN && link)
		g_array_set_size(own->open, own->open->len - 1);
	/* That a call was unwound shows only later, maybe after the thread's next syscall. */
	own->time = MAX(own->time, time);
	steps->newest_of = own;
	steps->newest = (struct step){
		.time = own->time,
		.order = ++steps->count,
		.frame = innermost(own),
		.link = link,
		.subject = subject,
		.kind = kind,
		.depth = own->open->len,
	};
	return &steps->newest;
}

static void on_push(void *context, const struct thread *thread, const struct call_node *node,
		    u64 time)
{
	add_step(context, thread, STEP_CALL, time, node->symbol->index)->flags = STEP_CUT;
}

static void on_pop(void *context, const struct thread *thread, const struct call_node *node,
		   u64 time, const struct call *call)
{
	struct step *step = add_step(context, thread, STEP_RETURN, time, node->symbol->index);

	if (!call || call->flags & CALL_CUT_END)
		step->flags = STEP_CUT;
	else if (call->flags & CALL_UNWOUND)
		step->flags = STEP_UNWOUND;
}

static void take_words(struct steps *steps, const struct event *ev, enum step_kind kind)
{
	struct step *step = &steps->newest;

	if (!steps->newest_of || steps->newest_of != find_steps(steps, ev->thread) ||
	    step->kind != kind || (kind == STEP_RETURN && step->flags))
		return;
	step->flags = 0;
	step->nr_words = MIN(ev->size / sizeof(u64), STEP_MAX_WORDS);
	for (u32 i = 0; i < step->nr_words; i++)
		step->words[i] = event_word(ev, i);
}

static u32 text_of(struct steps *steps, const struct event *ev)
{
	return texts_add(&steps->texts, event_strings_joined(ev));
}

static void add_probe(struct steps *steps, const struct event *ev)
{
	const struct symbol *probe =
		catalog_symbol(steps->timeline->catalog, ev->host, ev->field[0]);
	struct step *step;

	if (!probe)
		return;
	step = add_step(steps, ev->thread, STEP_PROBE, ev->time, probe->index);
	if (ev->type == WL_EV_PROBE_COUNTER)
		step->words[step->nr_words++] = ev->probe_counter.value;
	else
		step->text = text_of(steps, ev);
	if (ev->type == WL_EV_SPAN_BEGIN || ev->type == WL_EV_SPAN_END)
		step->flags = ev->type == WL_EV_SPAN_BEGIN ? STEP_SPAN_BEGIN : STEP_SPAN_END;
}

static u64 syscalls_done(const struct steps *steps, const struct thread *thread)
{
	return series_count(timeline_syscalls(steps->timeline, thread));
}

static void on_event(void *context, const struct event *ev)
{
	struct steps *steps = context;

	if (!event_counts(ev) || !thread_is_traced(ev->thread)) {
		flush(steps);
		return;
	}
	if (ev->type == WL_EV_FUNC_ENTRY || ev->type == WL_EV_FUNC_EXIT)
		take_words(steps, ev, ev->type == WL_EV_FUNC_ENTRY ? STEP_CALL : STEP_RETURN);
	else if (ev->type == WL_EV_SYS_ENTER)
		add_step(steps, ev->thread, STEP_SYSCALL, ev->time,
			 syscalls_done(steps, ev->thread));
	else if (ev->type == WL_EV_SCHED_PROCESS_FORK)
		add_step(steps, ev->thread, STEP_FORK, ev->time, ev->peer->index);
	else if (ev->type == WL_EV_SCHED_PROCESS_EXEC)
		add_step(steps, ev->thread, STEP_EXEC, ev->time, 0)->text = text_of(steps, ev);
	else if (ev->type == WL_EV_SCHED_PROCESS_EXIT)
		add_step(steps, ev->thread, STEP_EXIT, ev->time, ev->sched_process_exit.status);
	else if (event_schemas[ev->type].group == WL_GROUP_PROBE)
		add_probe(steps, ev);
	flush(steps);
}

/* A syscall whose entry is missing becomes a step where it returns. */
static void on_syscall(void *context, const struct thread *thread, const struct syscall_span *span)
{
	if (span->flags & SYSCALL_NO_ENTRY && thread_is_traced(thread))
		add_step(context, thread, STEP_SYSCALL, span->end,
			 syscalls_done(context, thread) - 1);
}

static void on_finish(void *context, u64 end)
{
	flush(context);
}

struct steps *steps_create(struct timeline *timeline, struct calls *calls)
{
	struct steps *steps = g_new0(struct steps, 1);
	struct timeline_listener listener = {
		.groups = CALL_GROUPS | WL_GROUP_BIT(SYSCALL) | WL_GROUP_BIT(SCHED),
		.event = on_event,
		.syscall = on_syscall,
		.finish = on_finish,
		.context = steps,
	};

	steps->timeline = timeline;
	texts_init(&steps->texts);
	calls_observe(calls, &(struct call_observer){ steps, .push = on_push, .pop = on_pop });
	timeline_listen(timeline, &listener);
	return steps;
}

void steps_destroy(struct steps *steps)
{
	slots_release(&steps->threads, thread_steps_destroy);
	texts_release(&steps->texts);
	g_free(steps);
}

struct series *steps_of(const struct steps *steps, const struct thread *thread)
{
	const struct thread_steps *own = find_steps(steps, thread);

	return own ? own->series : NULL;
}

u64 steps_until(const struct steps *steps, const struct thread *thread, u64 time, u64 order)
{
	struct series *series = steps_of(steps, thread);
	u64 count = series_count_until(series, time);
	struct step step;

	while (series_get(series, count - 1, &step) && step.time == time && step.order > order)
		count--;
	return count;
}

const char *steps_text(const struct steps *steps, const struct step *step)
{
	return texts_get(&steps->texts, step->text);
}

const struct symbol *steps_symbol(const struct steps *steps, const struct step *step)
{
	return steps->timeline->catalog->symbols->pdata[step->subject];
}

bool steps_syscall(const struct steps *steps, const struct thread *thread, const struct step *step,
		   struct syscall_span *span)
{
	return step->kind == STEP_SYSCALL &&
	       series_get(timeline_syscalls(steps->timeline, thread), step->subject, span);
}
