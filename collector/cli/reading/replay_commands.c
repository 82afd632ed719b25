// SPDX-License-Identifier: GPL-2.0-only
#include "cli/reading/replay_commands.h"

#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/reading/at.h"
#include "output/format/terminal.h"
#include "output/heap_report.h"
#include "output/replay/replay_text.h"

#define HEAP_STACKS 5
#define HEAP_FRAMES 6

struct command {
	const char *name;
	const char *abbreviation;
	const char *argument; /* NULL if it takes none */
	const char *help;
	int (*run)(struct replayer *replayer, const struct command *command, const char *argument);
	enum replay_direction direction;
	bool (*move)(struct replay *replay, enum replay_direction direction);
};

static const char *const breakpoint_words[] = {
	[BREAK_FUNCTION] = "function",
	[BREAK_SYSCALL] = "syscall",
	[BREAK_ERROR] = "error",
	[BREAK_PROBE] = "probe",
};

/* Running out of trace is an answer, not a failure: a script may well step until it does. */
static int arrive(struct replayer *replayer, bool moved, const char *why_not)
{
	if (replayer->json)
		json_put_bool(replayer->json, "moved", moved);
	else if (!moved)
		puts(why_not);
	replay_show_position(replayer->replay, replayer->json);
	return 0;
}

static int run_move(struct replayer *replayer, const struct command *command, const char *argument)
{
	bool moved = true;
	u64 count = 1;
	int err = *argument ? parse_count(argument, &count) : 0;

	if (err)
		return err;
	while (moved && count--)
		moved = command->move(replayer->replay, command->direction);
	if (command->move == replay_finish)
		return arrive(replayer, moved, "No recorded call is open around this.");
	return arrive(replayer, moved,
		      command->direction == FORWARD ?
			      "Nothing later is recorded of this thread." :
			      "Nothing earlier is recorded of this thread.");
}

static struct breakpoint parse_target(const char *text)
{
	size_t length = strcspn(text, " \t");
	const char *rest = text + length + strspn(text + length, " \t");

	for (size_t kind = 0; kind < ARRAY_SIZE(breakpoint_words); kind++)
		if (length == strlen(breakpoint_words[kind]) &&
		    g_str_has_prefix(text, breakpoint_words[kind]))
			return (struct breakpoint){ kind, g_strdup(*rest ? rest : "*") };
	return (struct breakpoint){ BREAK_FUNCTION, g_strdup(text) };
}

static void breakpoint_release(void *breakpoint)
{
	g_free(((struct breakpoint *)breakpoint)->glob);
}

static int run_continue(struct replayer *replayer, const struct command *command,
			const char *argument)
{
	const GArray *set = replayer->breakpoints;
	struct breakpoint target;
	bool moved;

	if (*argument) {
		target = parse_target(argument);
		moved = replay_continue(replayer->replay, command->direction, &target, 1);
		breakpoint_release(&target);
	} else if (set->len) {
		moved = replay_continue(replayer->replay, command->direction, (void *)set->data,
					set->len);
	} else {
		return fail(-EUSAGE, "say where to, as in '%s error', or use 'break' first",
			    command->name);
	}
	return arrive(replayer, moved,
		      command->direction == FORWARD ? "Nothing later matches." :
						      "Nothing earlier matches.");
}

static int run_break(struct replayer *replayer, const struct command *command, const char *argument)
{
	GArray *set = replayer->breakpoints;

	if (*argument) {
		struct breakpoint target = parse_target(argument);

		g_array_append_val(set, target);
	}
	if (replayer->json)
		json_put_uint(replayer->json, "breakpoints", set->len);
	else if (!set->len)
		puts("No breakpoints.");
	for (guint i = 0; i < set->len && !replayer->json; i++) {
		const struct breakpoint *breakpoint = &g_array_index(set, struct breakpoint, i);

		print_line("%u: %s %s", i + 1, breakpoint_words[breakpoint->kind],
			   breakpoint->glob);
	}
	return 0;
}

static int run_delete(struct replayer *replayer, const struct command *command,
		      const char *argument)
{
	u64 number;

	if (!*argument)
		g_array_set_size(replayer->breakpoints, 0);
	else if (parse_count(argument, &number) || !number || number > replayer->breakpoints->len)
		return fail(-EUSAGE, "there is no breakpoint %s; 'break' lists them", argument);
	else
		g_array_remove_index(replayer->breakpoints, number - 1);
	return run_break(replayer, command, "");
}

static int run_goto(struct replayer *replayer, const struct command *command, const char *argument)
{
	struct replay *replay = replayer->replay;
	u64 time = replay->timeline->end;
	int err = 0;

	if (!strcmp(argument, "start")) {
		replay_rewind(replay, replay->at.thread);
		return arrive(replayer, true, NULL);
	}
	if (strcmp(argument, "end") != 0)
		err = parse_duration(argument, &time) ?: at_check_time(replay->timeline, time);
	if (err)
		return err;
	replay->at = (struct position){ replay->at.thread, time, BETWEEN_STEPS };
	return arrive(replayer, true, NULL);
}

/* How far the time is from the thread's life. Ids are reused, and names are shared. */
static u64 distance_from_life(const struct life *life, u64 time)
{
	return time < life->start ? life->start - time : time - MIN(time, life->end);
}

static int run_thread(struct replayer *replayer, const struct command *command,
		      const char *argument)
{
	struct replay *replay = replayer->replay;
	const GPtrArray *threads = replay->timeline->catalog->threads;
	const struct life *nearest = NULL;
	struct position *at = &replay->at;

	for (guint i = 0; *argument && i < threads->len; i++) {
		const struct thread *thread = threads->pdata[i];
		const struct life *life = states_life(replay->timeline->states, thread);
		g_autofree char *id = g_strdup_printf("%u", thread->tid);

		if (!life || thread->goroutine ||
		    (strcmp(argument, id) != 0 && strcmp(argument, thread->comm) != 0))
			continue;
		if (!nearest ||
		    distance_from_life(life, at->time) < distance_from_life(nearest, at->time)) {
			nearest = life;
			at->thread = thread;
		}
	}
	if (*argument && !nearest)
		return fail(-ESRCH, "no recorded thread has the id or name '%s'; try 'threads'",
			    argument);
	if (nearest && at->time < nearest->start)
		replay_rewind(replay, at->thread);
	return arrive(replayer, true, NULL);
}

static int run_waker(struct replayer *replayer, const struct command *command, const char *argument)
{
	struct replay *replay = replayer->replay;
	g_autofree char *why_not = NULL;
	const struct thread *waker;
	struct interval sleep;

	if (!replay_sleep(replay, &sleep))
		return arrive(replayer, false, "This thread has not slept yet.");
	waker = timeline_thread(replay->timeline, sleep.waker);
	if (waker && thread_is_traced(waker)) {
		replay->at = (struct position){ waker, sleep.end - MIN(sleep.end, sleep.woken_ago),
						BETWEEN_STEPS };
		return arrive(replayer, true, NULL);
	}
	if (waker && waker->tid != WL_TID_OTHER)
		why_not = g_strdup_printf("Its waker is outside the recording; add -p %u.",
					  waker->process->pid);
	else if (sleep.state == STATE_BLOCKED)
		why_not = g_strdup("No waker is recorded.");
	else
		why_not =
			g_strdup_printf("The %s woke it, not a thread.", state_names[sleep.state]);
	return arrive(replayer, false, why_not);
}

static int run_back(struct replayer *replayer, const struct command *command, const char *argument)
{
	GArray *history = replayer->history;

	if (!history->len)
		return arrive(replayer, false, "This is where the replay began.");
	replayer->replay->at = g_array_index(history, struct position, history->len - 1);
	g_array_set_size(history, history->len - 1);
	return arrive(replayer, true, NULL);
}

static int run_backtrace(struct replayer *replayer, const struct command *command,
			 const char *argument)
{
	replay_show_backtrace(replayer->replay, replayer->json);
	return 0;
}

static int run_threads(struct replayer *replayer, const struct command *command,
		       const char *argument)
{
	const struct replay *replay = replayer->replay;

	at_show_threads(replayer->reading, replay->timeline, replay->moments, replay->at.time,
			replayer->json);
	return 0;
}

/* Reads the trace again up to here: that costs less than keeping every block's history. */
static int run_heap(struct replayer *replayer, const struct command *command, const char *argument)
{
	struct heap_report report = { .max_stacks = HEAP_STACKS, .max_frames = HEAP_FRAMES };
	struct trace *trace;
	int err = reading_open(replayer->reading, &trace);

	if (err)
		return err;
	report.end = replayer->replay->at.time;
	trace_set_window(trace, 0, report.end);
	report.heap = heap_create(trace, NULL);
	progress_begin("reading");
	err = heap_load(report.heap);
	progress_end();
	if (!err && trace->origin != replayer->reading->trace->origin)
		err = fail(-ESTALE, "the file is now another recording; run replay again");
	report.sites = heap_report_sites(report.heap, 0);
	if (!err && replayer->json)
		heap_report_json(replayer->json, &report, 0);
	else if (!err && trace_group_events(trace, WL_GROUP_BIT(HEAP)))
		heap_report_print(&report);
	else if (!err)
		puts("No allocation is recorded up to here; they need 'record --heap'.");
	g_ptr_array_unref(report.sites);
	heap_destroy(report.heap);
	trace_destroy(trace);
	return err;
}

static int run_quit(struct replayer *replayer, const struct command *command, const char *argument)
{
	replayer->quit = true;
	return 0;
}

static int run_help(struct replayer *replayer, const struct command *command, const char *argument);

static const struct command commands[] = {
	{ "step", "s", "[N]", "to this thread's next event", run_move, FORWARD, replay_step },
	{ "next", "n", "[N]", "the same, passing over calls", run_move, FORWARD, replay_next },
	{ "finish", "fin", "[N]", "to the return of this call", run_move, FORWARD, replay_finish },
	{ "continue", "c", "[TARGET]", "to a target or a breakpoint, in any thread", run_continue,
	  FORWARD },
	{ "reverse-step", "rs", "[N]", "to its previous event", run_move, BACKWARD, replay_step },
	{ "reverse-next", "rn", "[N]", "the same, passing over calls", run_move, BACKWARD,
	  replay_next },
	{ "reverse-finish", "rf", "[N]", "to the entry of this call", run_move, BACKWARD,
	  replay_finish },
	{ "reverse-continue", "rc", "[TARGET]", "back to a target or a breakpoint", run_continue,
	  BACKWARD },
	{ "break", "b", "[TARGET]", "add a breakpoint, and list them", run_break },
	{ "delete", "d", "[N]", "remove one breakpoint, or all", run_delete },
	{ "goto", "g", "TIME|start|end", "to an instant", run_goto },
	{ "thread", "t", "[TID|NAME]", "to another thread, at the same time", run_thread },
	{ "waker", "w", NULL, "to the thread that ended this one's sleep, as it does", run_waker },
	{ "back", "undo", NULL, "to where the last move started", run_back },
	{ "backtrace", "bt", NULL, "the open calls, with their arguments", run_backtrace },
	{ "threads", "ps", NULL, "what every thread is doing", run_threads },
	{ "heap", "mem", NULL, "what is allocated now, by stack", run_heap },
	{ "help", "h", NULL, "this list", run_help },
	{ "quit", "q", NULL, "leave", run_quit },
};

static int run_help(struct replayer *replayer, const struct command *command, const char *argument)
{
	FILE *out = replayer->json ? stderr : stdout;

	for (const struct command *it = commands; it < commands + ARRAY_SIZE(commands); it++) {
		g_autofree char *usage = g_strjoin(" ", it->name, it->argument, NULL);

		fprintf(out, "  %-26s %-5s %s\n", usage, it->abbreviation, it->help);
	}
	fputs("\nA TARGET is FUNCTION, 'syscall [NAME]', 'error [SYSCALL|ERRNO]' or 'probe [NAME]';\n"
	      "names may be globs. Replay moves through recorded events, not instructions.\n",
	      out);
	return 0;
}

static int find_command(const char *name, const struct command **found)
{
	const struct command *nearest = commands;

	for (*found = commands; *found < commands + ARRAY_SIZE(commands); ++*found) {
		if (!strcmp(name, (*found)->name) || !strcmp(name, (*found)->abbreviation))
			return 0;
		if (text_distance(name, (*found)->name) < text_distance(name, nearest->name))
			nearest = *found;
	}
	return fail(-EUSAGE, "there is no command '%s'; the nearest is '%s', and 'help' lists all",
		    name, nearest->name);
}

static int run_command(struct replayer *replayer, const struct command *command,
		       const char *argument)
{
	struct position before = replayer->replay->at;
	const struct position *at = &replayer->replay->at;
	int err;

	if (replayer->json) {
		json_begin_object(replayer->json, NULL);
		json_put_string(replayer->json, "command", command->name);
	}
	err = command->run(replayer, command, argument);
	if (replayer->json && err)
		json_put_string(replayer->json, "failure", failure(err));
	if (replayer->json)
		json_end_object(replayer->json);
	if (command->run != run_back && memcmp(&before, at, sizeof(before)) != 0)
		g_array_append_val(replayer->history, before);
	fflush(stdout);
	return err;
}

int replayer_run(struct replayer *replayer, const char *line)
{
	g_autofree char *name = g_strstrip(g_strdup(line));
	char *argument = name + strcspn(name, " \t");
	const struct command *command;
	int err;

	if (!*name || *name == '#')
		return 0;
	if (*argument)
		*argument++ = '\0';
	g_strchug(argument);
	err = find_command(name, &command);
	if (err)
		return err;
	if (*argument && !command->argument)
		return fail(-EUSAGE, "'%s' takes no argument", command->name);
	return run_command(replayer, command, argument);
}

void replayer_init(struct replayer *replayer, const struct reading *reading, struct replay *replay)
{
	*replayer = (struct replayer){
		.reading = reading,
		.replay = replay,
		.json = reading->json ? json_create(stdout) : NULL,
		.breakpoints = g_array_new(FALSE, FALSE, sizeof(struct breakpoint)),
		.history = g_array_new(FALSE, FALSE, sizeof(struct position)),
	};
	g_array_set_clear_func(replayer->breakpoints, breakpoint_release);
}

void replayer_release(struct replayer *replayer)
{
	g_clear_pointer(&replayer->json, json_destroy);
	g_array_unref(replayer->breakpoints);
	g_array_unref(replayer->history);
}
