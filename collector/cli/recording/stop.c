// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>

#include "base/progress.h"
#include "capture/procfs.h"
#include "capture/session/session.h"
#include "cli/recording/session_verb.h"

/* The collector escaped control characters as it wrote the log. */
static void show_log(const struct session *session)
{
	g_autofree char *log = procfs_read(NULL, "/proc/self/fd/%d", session->log);

	if (log)
		fputs(log, stderr);
	else
		remark("warning: the log of session '%s' cannot be read", session->name);
}

static int stop(struct session *session)
{
	struct flock lock = { .l_type = F_RDLCK };
	struct session_reply reply;

	if (session_is_running(session)) {
		int err = session_call(session->name, SESSION_STOP, -1, &reply);

		/* It may be ending by itself just now. */
		if (err && error_code(err) != -ESRCH)
			return err;
		fcntl(session->log, F_OFD_SETLKW, &lock);
	} else if (!session_has_died(session)) {
		remark("session '%s' had already ended:", session->name);
	}
	progress_end();
	show_log(session);
	if (session_has_died(session))
		return fail(-EOWNERDEAD, "session '%s' has died; its trace reads up to that moment",
			    session->name);
	return session_has_failed(session);
}

static int run_stop(const struct verb *verb, int argc, char **argv)
{
	const char *name = DEFAULT_SESSION;
	struct session session;
	int result = session_verb_parse(verb, argc, argv, &name, NULL, NULL) ?:
			     session_find(name, &session);

	if (result)
		return result;
	result = stop(&session);
	session_release(&session, session_is_running(&session));
	return result;
}

static const struct verb stop_verb = {
	.name = "stop",
	.section = VERB_SESSIONS,
	.priority = 7,
	.summary = "end a session, wait for its file and show its log",
	.examples = "  sudo wakeline stop --session web\n",
	.run = run_stop,
};
REGISTER_VERB(stop_verb);
