// SPDX-License-Identifier: GPL-2.0-only
#include "capture/recording/signals.h"

#include <poll.h>
#include <sys/signalfd.h>

static void read_signals(void *context, int fd)
{
	struct signals *signals = context;
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) == sizeof(info)) {
		switch (info.ssi_signo) {
		case SIGCHLD:
			command_reap(&signals->capture->command);
			break;
		case SIGUSR1:
		case SIGUSR2:
			signals->capture->snapshot_wanted = true;
			break;
		case SIGPIPE:
		case SIGXFSZ:
			/* The write that caused it reports the error. */
			break;
		default:
			signals->ask_to_stop = true;
			signals->from_terminal = info.ssi_code == SI_KERNEL;
		}
	}
}

int signals_take(struct signals *signals, struct capture *capture, struct inheritance *inheritance)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ };
	struct sigaction hangup;
	sigset_t mask;

	/* While SIGCHLD is ignored, the kernel throws a child's exit status away. */
	inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&mask, taken[i]);
	/* Under nohup, a hangup must not end the recording. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&mask, SIGHUP);
	sigprocmask(SIG_BLOCK, &mask, &inheritance->blocked);
	*signals = (struct signals){ capture, signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK) };
	if (signals->fd < 0)
		return fail_errno("cannot watch for signals");
	capture_watch(capture, signals->fd, read_signals, signals);
	return 0;
}

void signals_release(struct signals *signals)
{
	if (signals->capture)
		close_if_open(&signals->fd);
}

void signals_await_command(struct signals *signals)
{
	struct pollfd polled = { signals->fd, POLLIN };

	/* Ctrl-C reached the command too, which may be cleaning up; a second one gives up on it. */
	if (signals->from_terminal)
		signals->ask_to_stop = false;
	while (signals->capture->command.status < 0 && !signals->ask_to_stop) {
		poll(&polled, 1, -1);
		read_signals(signals, signals->fd);
	}
}
