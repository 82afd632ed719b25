// SPDX-License-Identifier: GPL-2.0-only
/* A live recording: sleep, drain, and notice when it is over. */
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "capture/command.h"
#include "capture/recording_private.h"

/* A little under a second, so that a kill costs no more than that. */
#define HOUSEKEEPING_EVERY (700 * NSEC_PER_MSEC)
#define RETRY_SLEEP (200 * NSEC_PER_USEC)
#define LAST_SWITCH_PATIENCE (100 * NSEC_PER_MSEC)

static void reap_command(struct recording *recording)
{
	pid_t pid = recording->capture.command.pid;
	int status;

	if (pid > 0 && recording->command_status < 0 && waitpid(pid, &status, WNOHANG) == pid)
		recording->command_status = shell_status(status);
}

void recording_read_signals(void *context, int fd)
{
	struct recording *recording = context;
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) == sizeof(info)) {
		switch (info.ssi_signo) {
		case SIGCHLD:
			reap_command(recording);
			break;
		case SIGUSR1:
		case SIGUSR2:
			recording->snapshot_wanted = true;
			break;
		case SIGPIPE:
		case SIGXFSZ:
			/* The write that caused it reports the error. */
			break;
		default:
			recording->stop_signal = (int)info.ssi_signo;
			recording->stop_came_from_terminal = info.ssi_code == SI_KERNEL;
		}
	}
}

static void sleep_and_serve(struct recording *recording, u64 timeout)
{
	GArray *watches = recording->watches;
	g_autofree struct pollfd *polled = g_new0(struct pollfd, watches->len);
	struct timespec limit = { (time_t)(timeout / NSEC_PER_SEC),
				  (long)(timeout % NSEC_PER_SEC) };
	guint count = watches->len;

	for (guint i = 0; i < count; i++)
		polled[i] = (struct pollfd){ g_array_index(watches, struct watch, i).fd, POLLIN };
	if (ppoll(polled, count, &limit, NULL) <= 0)
		return;
	/* By descriptor, since a handler may add or remove watches. */
	for (guint i = 0; i < count; i++) {
		for (guint at = 0; polled[i].revents && at < watches->len; at++) {
			struct watch watch = g_array_index(watches, struct watch, at);

			if (watch.fd == polled[i].fd) {
				watch.ready(watch.context, watch.fd);
				break;
			}
		}
	}
}

void recording_sync_clock(struct recording *recording)
{
	struct event ev = event_definition(WL_EV_CLOCK_SYNC, 0, NULL, 0);

	if (recording->paused_at)
		return;
	ev.clock_sync.realtime_ns = realtime_ns() - (monotonic_ns() - recording->time);
	capture_emit(&recording->capture, &ev);
}

/* The kernel keeps only a total, so all that is known is the period. */
static void count_missed(struct recording *recording)
{
	struct backend *backend = recording->capture.backend;
	struct event ev = event_definition(WL_EV_LOST, 0, NULL, 0);

	if (!backend || !backend->ops->missed)
		return;
	ev.lost.count = backend->ops->missed(backend) - recording->missed;
	ev.lost.cause = WL_LOSS_RECURSION;
	recording->missed += ev.lost.count;
	if (ev.lost.count)
		capture_emit(&recording->capture, &ev);
}

static u64 prepare_pass(struct recording *recording)
{
	struct capture *capture = &recording->capture;
	u64 now = monotonic_ns();

	stamp_clock_sync_cycles(&capture->cycles);
	for_each_feature(&recording->features, it)
		if (it->feature->tick)
			it->feature->tick(it->state, capture, now);
	return now;
}

static bool pass(struct recording *recording)
{
	bool done = drain_pass(recording->capture.drain, prepare_pass(recording));

	recording->time = MAX(recording->time, drain_time(recording->capture.drain));
	return done;
}

void recording_catch_up(struct recording *recording)
{
	u64 now = monotonic_ns();

	while (!pass(recording) && recording->time < now)
		usleep(RETRY_SLEEP / NSEC_PER_USEC);
}

static bool is_over(struct recording *recording, u64 deadline)
{
	return recording->stopping || recording->stop_signal || recording->write_error ||
	       recording->command_status >= 0 || recording->time >= deadline ||
	       scope_has_ended(recording);
}

static void keep_house(struct recording *recording, u64 now)
{
	u64 events = writer_totals(recording->writer).events;

	recording->events_per_second = (events - recording->events_at_housekeeping) * NSEC_PER_SEC /
				       (now - MAX(recording->housekept_at, recording->live_at));
	recording->events_at_housekeeping = events;
	recording->housekept_at = now;
	count_missed(recording);
	recording_sync_clock(recording);
	scope_refresh(recording);
	capture_check_write(recording, writer_flush(recording->writer));
}

static void record(struct recording *recording)
{
	u64 duration = recording->options.duration;
	u64 deadline = duration ? recording->started_at + duration : UINT64_MAX;
	u64 housekeeping = recording->started_at + HOUSEKEEPING_EVERY / 4;

	for (;;) {
		u64 sleep = pass(recording) ? recording->capture.longest_sleep : RETRY_SLEEP;
		u64 now = monotonic_ns();

		if (now >= housekeeping) {
			housekeeping = now + HOUSEKEEPING_EVERY;
			keep_house(recording, now);
		}
		retention_tick(recording, now);
		if (is_over(recording, deadline))
			return;
		sleep_and_serve(recording, MIN(sleep, MIN(housekeeping, MAX(deadline, now)) - now));
	}
}

/* A process is reported dead a moment before it leaves the CPU for the last time. */
static void await_last_switches(struct recording *recording)
{
	u64 deadline = monotonic_ns() + LAST_SWITCH_PATIENCE;

	recording_catch_up(recording);
	while (scope_has_dying(&recording->scope) && monotonic_ns() < deadline) {
		usleep(RETRY_SLEEP / NSEC_PER_USEC);
		recording_catch_up(recording);
	}
}

static int finish(struct recording *recording)
{
	struct capture *capture = &recording->capture;
	u64 end;

	await_last_switches(recording);
	if (recording->paused_at)
		recording_end_pause(recording);
	/* What happens after this moment is neither written nor lost. */
	end = prepare_pass(recording);
	drain_finish(capture->drain, end);
	count_missed(recording);
	if (drain_overtaken(capture->drain))
		capture_note(
			capture,
			"%" PRIu64
			" times a thread was kept off the CPU in mid-record; that CPU's events around it are stamped late",
			drain_overtaken(capture->drain));
	scope_finish(recording);
	for (unsigned int i = recording->features.count; i--;) {
		const struct active_feature *it = &recording->features.list[i];

		if (it->feature->finish)
			it->feature->finish(it->state, capture);
	}
	if (capture->backend)
		capture->backend->ops->set_groups(capture->backend, 0);
	return retention_finish(recording);
}

/*
 * The command is never killed. It is waited for unless someone asked the
 * collector alone to go; Ctrl-C reaches the command too, and a second one gives up.
 */
static int await_command(struct recording *recording)
{
	struct pollfd signals = { recording->signal_fd, POLLIN };

	if (recording->stop_came_from_terminal)
		recording->stop_signal = 0;
	reap_command(recording);
	while (recording->command_status < 0 && !recording->stop_signal && !recording->session) {
		poll(&signals, 1, -1);
		recording_read_signals(recording, signals.fd);
	}
	if (recording->command_status >= 0)
		return recording->command_status;
	remark("%s is still running, as process %d", recording->capture.command.argv[0],
	       recording->capture.command.pid);
	return 0;
}

int recording_run(struct recording *recording)
{
	int err, status = 0;

	record(recording);
	err = finish(recording);
	/* Said at once: the command may run on for a long time. */
	if (err)
		remark("wakeline: %s", failure());
	for_each_feature(&recording->features, it)
		if (it->feature->detach)
			it->feature->detach(it->state);
	if (recording->capture.command.argv)
		status = await_command(recording);
	return status ? status : err != 0;
}
