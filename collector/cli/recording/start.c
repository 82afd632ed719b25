// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "capture/scope/command.h"
#include "capture/session/session.h"
#include "cli/out_of_memory.h"
#include "cli/recording/recording_verb.h"
#include "cli/recording/session_verb.h"

/* From here on nothing may hold the caller's terminal or pipes, or it would wait for us. */
static void let_go_of_caller(const struct session *session, int live)
{
	__autoclose int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	fflush(stdout);
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	dup2(session->log, STDERR_FILENO);
	if (write(live, "", 1) < 0)
		remark("'wakeline start' did not wait; the session runs all the same");
	close(live);
}

static int run_collector(struct recording *recording, char **command, const char *name, int live)
{
	struct session session;
	bool failed;
	int result;

	out_of_memory_catch();
	clear_away_dead_sessions();
	result = session_claim(name, &session);
	if (result)
		return result;
	setsid();
	result = recording_verb_start(recording, command, name);
	if (result) {
		session_release(&session, false);
		return MIN(result, 0);
	}
	session_serve(&session, recording);
	remark("session '%s' is recording; 'wakeline stop%s%s' ends it", name,
	       strcmp(name, DEFAULT_SESSION) ? " --session " : "",
	       strcmp(name, DEFAULT_SESSION) ? name : "");
	let_go_of_caller(&session, live);
	result = recording_verb_run(recording, &failed);
	if (failed)
		session_mark_failed(&session);
	/*
	 * If 'stop' ended us, we remove the log: 'stop' has it open already, and may lack the right.
	 * Our stderr keeps the log locked until we exit, so 'stop' returns after the probes are gone.
	 */
	session_release(&session, !recording_was_stopped(recording));
	return result;
}

static int await_live(pid_t collector, int live)
{
	int status;
	char byte;

	if (read(live, &byte, 1) == 1)
		return 0;
	/* The collector has failed, and has printed the reason. */
	return waitpid(collector, &status, 0) == collector ? shell_status(status) : EXIT_FAILURE;
}

static int start(struct recording *recording, char **command, const char *name)
{
	pid_t collector;
	int live[2];

	if (pipe2(live, O_CLOEXEC))
		return fail_errno("cannot start the session");
	collector = fork();
	if (collector < 0)
		return fail_errno("cannot start the session");
	close(live[collector ? 1 : 0]);
	return collector ? await_live(collector, live[0]) :
			   run_collector(recording, command, name, live[1]);
}

static int run_start(const struct verb *verb, int argc, char **argv)
{
	g_autoptr(GArray) groups = g_array_new(TRUE, TRUE, sizeof(struct option_group));
	struct recording *recording = recording_create(printing_listener);
	struct session_options options = { DEFAULT_SESSION };
	struct option_group own = { "Session", session_specs, &options };
	int result;

	g_array_append_val(groups, own);
	for (const struct option_group *it = recording_options(recording); it->specs; it++)
		g_array_append_vals(groups, it, 1);
	result = verb_parse(verb, (void *)groups->data, argc, argv);
	if (result > 0)
		result = start(recording, argv + result, options.name);
	recording_destroy(recording);
	return result;
}

static const struct verb start_verb = {
	.name = "start",
	.section = VERB_SESSIONS,
	.priority = 8,
	.summary = "begin a session; returns once it is recording",
	.arguments = "[-- COMMAND...]",
	.takes_command = true,
	.examples = "  sudo wakeline start --session web --unit nginx --flight 30s\n"
		    "  sudo wakeline start --on-launch '*_test' --keep failed -o ci.data\n",
	.run = run_start,
};
REGISTER_VERB(start_verb);
