// SPDX-License-Identifier: GPL-2.0-only
#include "output/replay/replay_text.h"

#include <sys/wait.h>

#include "base/units.h"
#include "output/format/terminal.h"
#include "output/replay/moment_text.h"

/* Deeper steps are indented no further. */
#define MAX_INDENT 20

static const char *const kind_names[] = {
	[STEP_CALL] = "call",	[STEP_RETURN] = "return", [STEP_SYSCALL] = "syscall",
	[STEP_PROBE] = "probe", [STEP_FORK] = "fork",	  [STEP_EXEC] = "exec",
	[STEP_EXIT] = "exit",
};

static void append_call(GString *text, const struct replay *replay, const struct step *call)
{
	g_string_append(text, steps_symbol(replay->steps, call)->name);
	for (u32 i = 0; i < call->nr_words; i++) {
		g_string_append(text, i ? ", " : "(");
		append_word(text, call->words[i]);
	}
	if (call->nr_words)
		g_string_append_c(text, ')');
}

static u64 time_since_entry(const struct replay *replay, const struct step *step)
{
	struct step entry = *step;

	series_get(steps_of(replay->steps, replay->at.thread), step->link - 1, &entry);
	return step->time - entry.time;
}

static void append_result(GString *text, const struct replay *replay, const struct step *step)
{
	g_string_append(text, steps_symbol(replay->steps, step)->name);
	if (step->nr_words) {
		g_string_append(text, " = ");
		append_word(text, step->words[0]);
	}
}

static void append_syscall(GString *text, const struct replay *replay, const struct step *step)
{
	const struct thread *thread = replay->at.thread, *waker;
	g_autofree char *call = NULL;
	struct syscall_span span;
	struct interval sleep;

	if (!steps_syscall(replay->steps, thread, step, &span))
		return;
	call = syscall_span_text(replay->timeline, thread, &span);
	g_string_append(text, call);
	if (span.flags & SYSCALL_NO_EXIT)
		g_string_append(text, "  does not return");
	else if (span.flags & SYSCALL_NO_ENTRY)
		g_string_append(text, "  returns");
	else
		g_string_append_printf(text, "  %s", DURATION(span.end - span.start));
	if (!replay_sleep(replay, &sleep) || sleep.start < span.start || sleep.start == sleep.end)
		return;
	waker = timeline_thread(replay->timeline, sleep.waker);
	if (waker) {
		g_string_append(text, ", woken by ");
		append_thread_name(text, replay->moments, waker, sleep.end);
	} else if (sleep.state != STATE_BLOCKED) {
		g_string_append_printf(text, ", woken by the %s", state_names[sleep.state]);
	}
}

static void append_step(GString *text, const struct replay *replay, const struct step *step)
{
	int status = (int)step->subject;

	switch (step->kind) {
	case STEP_CALL:
		g_string_append(text, step->flags & STEP_CUT ? "goes on in " : "call ");
		append_call(text, replay, step);
		break;
	case STEP_RETURN:
		g_string_append(text, step->flags & STEP_UNWOUND ? "unwinds " :
				      step->flags & STEP_CUT	 ? "last seen in " :
								   "return ");
		append_result(text, replay, step);
		g_string_append_printf(text, "  %s", DURATION(time_since_entry(replay, step)));
		break;
	case STEP_SYSCALL:
		append_syscall(text, replay, step);
		break;
	case STEP_PROBE:
		g_string_append(text, step->flags & STEP_SPAN_BEGIN ? "begin " :
				      step->flags & STEP_SPAN_END   ? "end " :
								      "probe ");
		append_result(text, replay, step);
		g_string_append_printf(text, " %s", steps_text(replay->steps, step));
		break;
	case STEP_FORK:
		g_string_append_printf(text, "starts thread %u",
				       timeline_thread(replay->timeline, step->subject)->first_tid);
		break;
	case STEP_EXEC:
		g_string_append_printf(text, "exec %s", steps_text(replay->steps, step));
		break;
	default:
		if (WIFSIGNALED(status))
			g_string_append_printf(text, "killed by signal %d", WTERMSIG(status));
		else
			g_string_append_printf(text, "exits with %d", WEXITSTATUS(status));
	}
}

static void append_between_steps(GString *text, const struct replay *replay)
{
	g_autofree char *state = NULL, *call = NULL;
	struct moment moment;

	if (!moments_get(replay->moments, replay->at.thread, replay->at.time, &moment)) {
		g_string_append(text, "is not alive at this time");
		return;
	}
	state = moment_state_text(replay->moments, &moment);
	g_string_append(text, state);
	if (moment.in_syscall) {
		call = syscall_span_text(replay->timeline, moment.thread, &moment.syscall);
		g_string_append_printf(text, ", in %s", call);
	}
	if (moment.call)
		g_string_append_printf(text, ", in %s", moment.call->symbol->name);
}

static void put_words(struct json *json, const char *key, const struct step *step)
{
	json_begin_array(json, key);
	for (u32 i = 0; i < step->nr_words; i++)
		json_put_int(json, NULL, (s64)step->words[i]);
	json_end_array(json);
}

static void put_step(struct json *json, const struct replay *replay, const struct step *step)
{
	struct syscall_span span;

	json_put_string(json, "event", kind_names[step->kind]);
	if (step->kind == STEP_CALL || step->kind == STEP_RETURN || step->kind == STEP_PROBE)
		json_put_string(json, "name", steps_symbol(replay->steps, step)->name);
	if (step->kind == STEP_CALL)
		put_words(json, "args", step);
	else if (step->nr_words)
		json_put_int(json, "result", (s64)step->words[0]);
	if (steps_syscall(replay->steps, replay->at.thread, step, &span))
		syscall_span_json(json, replay->timeline, replay->at.thread, &span);
}

void replay_show_position(const struct replay *replay, struct json *json)
{
	const struct position *at = &replay->at;
	const char *comm = moments_comm(replay->moments, at->thread, at->time);
	g_autoptr(GString) text = g_string_new(NULL);
	struct step step;
	bool on_step = replay_current(replay, &step);
	u32 indent = step.depth - (on_step && step.kind == STEP_CALL);

	if (on_step)
		append_step(text, replay, &step);
	else
		append_between_steps(text, replay);
	if (!json) {
		print_line(INSTANT_FORMAT "  %s/%u  %*s%s", INSTANT(at->time), comm,
			   at->thread->tid, 2 * (int)MIN(indent, MAX_INDENT), "", text->str);
		return;
	}
	json_put_uint(json, "time_ns", at->time);
	json_put_uint(json, "tid", at->thread->tid);
	json_put_string(json, "comm", comm);
	json_put_uint(json, "depth", step.depth);
	json_put_string(json, "text", text->str);
	if (on_step)
		put_step(json, replay, &step);
}

static void show_frame(const struct replay *replay, const struct step *call, guint number,
		       struct json *json)
{
	const struct symbol *symbol = steps_symbol(replay->steps, call);
	g_autoptr(GString) text = g_string_new(NULL);

	if (json) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", symbol->name);
		json_put_uint(json, "entered_ns", call->time);
		put_words(json, "args", call);
		json_end_object(json);
		return;
	}
	append_call(text, replay, call);
	if (*symbol->file)
		g_string_append_printf(text, "  %s:%u", symbol->file, symbol->line);
	print_line("#%-2u %s  entered %s ago", number, text->str,
		   DURATION(replay->at.time - call->time));
}

/* With no function traced, the stack that --stacks took at a sleep is all that there is. */
static void show_sleep_stack(const struct replay *replay, struct json *json)
{
	const struct stack *stack = NULL;
	struct interval sleep;

	if (replay_sleep(replay, &sleep) && sleep.end > replay->at.time)
		stack = timeline_stack(replay->timeline, sleep.stack);
	for (u32 i = 0; stack && i < stack->depth; i++) {
		if (!json) {
			print_line("#%-2u %s", i, stack->frames[i]->name);
			continue;
		}
		json_begin_object(json, NULL);
		json_put_string(json, "name", stack->frames[i]->name);
		json_end_object(json);
	}
	if (!stack && !json)
		puts("In no recorded function; record with -F, --instrumented or --stacks.");
}

void replay_show_backtrace(const struct replay *replay, struct json *json)
{
	g_autoptr(GArray) calls = replay_backtrace(replay);

	if (json)
		json_begin_array(json, "frames");
	for (guint i = 0; i < calls->len; i++)
		show_frame(replay, &g_array_index(calls, struct step, i), i, json);
	if (!calls->len)
		show_sleep_stack(replay, json);
	if (json)
		json_end_array(json);
}
