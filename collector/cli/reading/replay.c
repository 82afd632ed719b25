// SPDX-License-Identifier: GPL-2.0-only
#include <editline/readline.h>

#include "base/dynlib.h"
#include "base/progress.h"
#include "cli/reading/replay_commands.h"
#include "query/subject.h"

#define PROMPT "(replay) "

#define EDITOR_FUNCTIONS(F) F(readline) F(add_history)
DYNLIB_DECLARE(line_editor, EDITOR_FUNCTIONS);
DYNLIB_DEFINE(line_editor, EDITOR_FUNCTIONS, "libedit.so.2 libedit.so.0", "libedit2");

/* NULL at the end of the input. */
static char *read_line(void)
{
	char *line = NULL;
	size_t size = 0;

	if (getline(&line, &size, stdin) >= 0)
		return line;
	free(line);
	return NULL;
}

/* Without the library, the terminal's own editing has to do. */
static char *prompt(void)
{
	char *line;

	if (!isatty(STDOUT_FILENO) || line_editor_load()) {
		fputs(PROMPT, stderr);
		return read_line();
	}
	line = line_editor.readline(PROMPT);
	if (line && *line)
		line_editor.add_history(line);
	return line;
}

static void converse(struct replayer *replayer)
{
	g_autofree char *last = g_strdup("thread");
	char *line;
	int err;

	fputs("Replay moves through recorded events, not instructions. 'help' lists the commands.\n",
	      stderr);
	replayer_run(replayer, last);
	while (!replayer->quit && (line = prompt())) {
		if (*g_strstrip(line)) {
			g_free(last);
			last = g_strdup(line);
		}
		free(line);
		err = replayer_run(replayer, last);
		if (err)
			remark("%s", failure(err));
	}
}

/* Editors may begin a file with a byte-order mark, and end its lines with a bare CR. */
static int run_line(struct replayer *replayer, const char *line)
{
	static const char mark[] = "\xef\xbb\xbf";
	g_auto(GStrv) commands =
		g_strsplit(line + (g_str_has_prefix(line, mark) ? strlen(mark) : 0), "\r", -1);
	int err = 0;

	for (char **command = commands; *command && !err && !replayer->quit; command++)
		err = replayer_run(replayer, *command);
	return err;
}

static int run_script(struct replayer *replayer)
{
	char *line;

	for (u64 number = 1; !replayer->quit && (line = read_line()); number++) {
		int err = run_line(replayer, line);

		free(line);
		if (err)
			return fail(err, "line %" PRIu64 ": %s", number, failure(err));
	}
	return 0;
}

/* The command's thread, or else the one of which most is recorded. */
static const struct thread *choose_threads(const struct query *query, struct replay *replay)
{
	const struct thread *first = NULL, *command = query_command_thread(query);
	u64 most = 0;

	for (guint i = 0; i < query->catalog->threads->len; i++) {
		struct thread *thread = query->catalog->threads->pdata[i];
		u64 weight = thread == command ? UINT64_MAX :
						 series_count(steps_of(query->steps, thread)) + 1;

		if (!query_covers(query, thread))
			continue;
		g_ptr_array_add(replay->threads, thread);
		if (weight > most) {
			most = weight;
			first = thread;
		}
	}
	return first;
}

static int play(const struct reading *reading, const struct query *query)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	struct replay replay = { query->timeline, query->moments, query->steps, threads };
	const struct thread *first = choose_threads(query, &replay);
	struct replayer replayer;
	int err = 0;

	if (!first)
		return fail(-ENODATA,
			    "there is no thread to replay; 'wakeline threads' lists them");
	replay_rewind(&replay, first);
	replayer_init(&replayer, reading, &replay);
	if (isatty(STDIN_FILENO))
		converse(&replayer);
	else
		err = run_script(&replayer);
	replayer_release(&replayer);
	return err;
}

static int answer(struct reading *reading, void *options)
{
	__autoquery struct query *query = reading_query(reading, NEED_STEPS);
	int err = query_load(query);

	if (err)
		return err;
	progress_end();
	return reading_check_choice(reading, THREAD_TRACED) ?: play(reading, query);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	return reading_run(verb, argc, argv, NULL, NULL, answer);
}

static const struct verb replay_verb = {
	.name = "replay",
	.section = VERB_ANSWERS,
	.summary = "step through the recorded events, forward and backward",
	.examples = "  wakeline replay\n"
		    "  printf 'continue error\\nbacktrace\\n' | wakeline replay --json\n",
	.run = run,
};
REGISTER_VERB(replay_verb);
