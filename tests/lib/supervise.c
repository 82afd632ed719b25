// SPDX-License-Identifier: GPL-2.0-only
/* Gives each case a scratch directory, and afterwards ends every process that it left behind. */
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <glib.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"

bool test_case_selected(int argc, char **argv, const char *name)
{
	for (int i = 1; i < argc; i++) {
		if (!fnmatch(argv[i], name, 0))
			return true;
	}
	return argc < 2;
}

/* Only our own children are signalled, and their ids cannot be reused before we reap them. */
static void kill_children(void)
{
	glob_t found;

	if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		pid_t pid = atoi(found.gl_pathv[i] + strlen("/proc/"));

		if (waitpid(pid, NULL, WNOHANG) == 0)
			kill(pid, SIGKILL);
	}
	globfree(&found);
}

/* As a subreaper we inherit the children of each process that dies, daemons included. */
static void kill_descendants(void)
{
	while (waitpid(-1, NULL, WNOHANG) >= 0) {
		kill_children();
		wait(NULL);
	}
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	(void)st, (void)type, (void)walk;
	remove(path);
	return 0;
}

static _Noreturn void run_body(const char *scratch, int (*body)(void *), void *arg)
{
	int status;

	/* Commands that drop their privileges must still reach their files. */
	if (chmod(scratch, 0777) || chdir(scratch))
		test_fail("%s: %m", scratch);
	setenv("PWD", scratch, 1);
	setenv("WAKELINE_TEST_SCRATCH", scratch, 1);
	setenv("WAKELINE", build_path("wakeline"), 1);
	/* No test may ask a server that it did not start. */
	unsetenv("DEBUGINFOD_URLS");
	/* "sudo make check" must test the same things as a root shell does. */
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");
	unsetenv("SUDO_USER");
	/* GLib otherwise only prints a line when it is given a NULL table or string. */
	setenv("G_DEBUG", "fatal-criticals", 1);
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
	status = body(arg);
	fflush(NULL);
	_exit(status);
}

/* Reaps orphans meanwhile, as init would. Returns the signal that cut the wait short, or 0. */
static int wait_for_body(pid_t body, const sigset_t *signals, int *status)
{
	for (;;) {
		int signal = sigwaitinfo(signals, NULL);
		pid_t pid;

		if (signal > 0 && signal != SIGCHLD)
			return signal;
		while ((pid = waitpid(-1, status, WNOHANG)) > 0) {
			if (pid == body)
				return 0;
		}
	}
}

int test_supervise(int (*body)(void *), void *arg)
{
	char *scratch = strf("%s/wakeline-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	int status = -1, interrupted;
	sigset_t signals, before;
	pid_t pid;

	if (!mkdtemp(scratch))
		test_fail("%s: %m", scratch);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, &before);

	fflush(NULL);
	pid = fork();
	if (pid < 0)
		test_fail("fork: %m");
	if (!pid) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		run_body(scratch, body, arg);
	}
	interrupted = wait_for_body(pid, &signals, &status);
	kill_descendants();

	if (getenv("WAKELINE_TEST_KEEP"))
		printf("# kept %s\n", scratch);
	else
		nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	free(scratch);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (interrupted)
		exit(128 + interrupted);
	return status;
}
