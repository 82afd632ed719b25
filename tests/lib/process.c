// SPDX-License-Identifier: GPL-2.0-only
/* Runs commands for tests. Their output goes to memory files, so they never block on us. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"

static int create_output(void)
{
	int fd = memfd_create("output", MFD_CLOEXEC);

	/* Without O_APPEND, processes that share the file can overwrite each other's lines. */
	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND))
		test_fail("memfd_create: %m");
	return fd;
}

static char *read_output(int fd, size_t *size)
{
	struct stat st;
	char *text;

	if (fstat(fd, &st))
		test_fail("reading a command's output: %m");
	text = g_malloc0(st.st_size + 1);
	if (pread(fd, text, st.st_size, 0) != st.st_size)
		test_fail("reading a command's output: %m");
	if (size)
		*size = st.st_size;
	return text;
}

static _Noreturn void fail_child(struct child *child, const char *problem)
{
	test_fail("%s: %s\n--- stdout\n%.8000s\n--- stderr\n%.8000s", child->command, problem,
		  read_output(child->out_fd, NULL), read_output(child->err_fd, NULL));
}

struct child *child_spawn(const char *const argv[])
{
	struct child *child = g_new0(struct child, 1);
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t all;
	int input[2];

	if (pipe2(input, O_CLOEXEC))
		test_fail("pipe: %m");
	child->command = g_strjoinv(" ", (char **)argv);
	child->in_fd = input[1];
	child->out_fd = create_output();
	child->err_fd = create_output();

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, input[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, child->out_fd, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, child->err_fd, STDERR_FILENO);
	/* A shell ignores SIGINT in its background jobs, and the command would inherit that. */
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

	errno = posix_spawnp(&child->pid, argv[0], &files, &attributes, (char **)argv, environ);
	if (errno)
		test_fail("cannot run %s: %m", argv[0]);
	posix_spawn_file_actions_destroy(&files);
	close(input[0]);
	return child;
}

void test_poll_pause(int64_t start_ns, const char *what)
{
	if (test_now_ns() - start_ns > TEST_COMMAND_TIMEOUT_S * 1000000000LL)
		test_fail("timed out waiting for %s", what);
	usleep(test_in_vm() ? 20000 : 5000);
}

static bool has_exited(struct child *child)
{
	siginfo_t info = {};

	return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

static char *wait_for_text(struct child *child, const char *text, bool whole_line)
{
	const char *what = strf("\"%s\" from %s", text, child->command);
	const int fds[] = { child->out_fd, child->err_fd };

	for (int64_t start_ns = test_now_ns();; test_poll_pause(start_ns, what)) {
		/* Asked first: it may print the text and exit while we read. */
		bool exited = has_exited(child);

		for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
			char *output = read_output(fds[i], NULL), *at = strstr(output, text);

			if (at && (!whole_line || strchr(at, '\n')))
				return output;
			g_free(output);
		}
		if (exited)
			fail_child(child, strf("exited without printing \"%s\"", text));
	}
}

char *child_wait_for(struct child *child, const char *text)
{
	return wait_for_text(child, text, false);
}

int64_t child_truth_int(struct child *child, const char *key)
{
	return truth_int(wait_for_text(child, strf("%s=", key), true), key);
}

void child_send(struct child *child, const char *text)
{
	if (write(child->in_fd, text, strlen(text)) != (ssize_t)strlen(text))
		fail_child(child, "does not take input");
}

static int wait_for_exit(struct child *child)
{
	struct pollfd exit = { .fd = syscall(SYS_pidfd_open, child->pid, 0), .events = POLLIN };
	int status;

	if (exit.fd < 0)
		test_fail("%s: pidfd_open: %m", child->command);
	if (TEMP_FAILURE_RETRY(poll(&exit, 1, TEST_COMMAND_TIMEOUT_S * 1000)) != 1)
		fail_child(child, "timed out");
	close(exit.fd);
	if (waitpid(child->pid, &status, 0) < 0)
		test_fail("%s: waitpid: %m", child->command);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static struct outcome finish(struct child *child, bool must_succeed)
{
	struct outcome outcome;

	close(child->in_fd);
	outcome.status = wait_for_exit(child);
	outcome.out = read_output(child->out_fd, &outcome.out_size);
	outcome.err = read_output(child->err_fd, NULL);
	/* A sanitizer exits with 1, which a test of bad input would take for the right answer. */
	if (strstr(outcome.err, "Sanitizer:") || strstr(outcome.err, ": runtime error: "))
		fail_child(child, "a sanitizer found a fault");
	if (must_succeed && outcome.status)
		fail_child(child, strf("exit status %d", outcome.status));
	close(child->out_fd);
	close(child->err_fd);
	return outcome;
}

struct outcome child_finish(struct child *child)
{
	return finish(child, false);
}

struct outcome child_finish_ok(struct child *child)
{
	return finish(child, true);
}

struct outcome child_stop(struct child *child, int signal)
{
	kill(child->pid, signal);
	return child_finish(child);
}
