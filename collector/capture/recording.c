// SPDX-License-Identifier: GPL-2.0-only
/* Bringing a recording up, and taking it down again. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>

#include "capture/command.h"
#include "capture/procfs.h"
#include "capture/recording_private.h"
#include "capture/ring_source.h"
#include "capture/syscall_table.h"
#include "capture/trigger.h"
#include "trace/schema.h"

#define IDLE_SLEEP (250 * NSEC_PER_MSEC)
/* Ahead of what it records, or a busy machine would starve it until the rings overflow. */
#define COLLECTOR_NICE (-15)

struct recording *recording_create(void)
{
	struct recording *recording = g_new0(struct recording, 1);
	const struct option_group own[] = {
		{ "What to record, besides a command", scope_specs, &recording->scope.options },
		{ "Recording", recording_specs, &recording->options },
		{ "Long recordings", retention_specs, &recording->options },
		{},
	};

	feature_set_init(&recording->features, own, false);
	recording->changes = g_string_new(NULL);
	scope_init(&recording->scope);
	recording->capture.processes = g_hash_table_new(NULL, NULL);
	recording->capture.longest_sleep = IDLE_SLEEP;
	recording->watches = g_array_new(FALSE, FALSE, sizeof(struct watch));
	recording->early_notes = g_ptr_array_new_with_free_func(g_free);
	recording->signal_fd = -1;
	recording->gate = -1;
	recording->command_status = -1;
	return recording;
}

void recording_destroy(struct recording *recording)
{
	struct capture *capture = &recording->capture;

	close_if_open(&recording->gate);
	/* Sources may point into a feature's memory, and probes into the back end. */
	g_clear_pointer(&capture->drain, drain_destroy);
	for (unsigned int i = recording->features.count; i--;) {
		const struct active_feature *it = &recording->features.list[i];

		if (it->feature->destroy)
			it->feature->destroy(it->state);
	}
	if (capture->backend)
		capture->backend->ops->destroy(capture->backend);
	g_clear_pointer(&recording->writer, writer_destroy);
	output_destroy(recording->file);
	feature_set_release(&recording->features);
	scope_release(&recording->scope);
	command_release(&capture->command);
	close_if_open(&recording->signal_fd);
	g_hash_table_unref(capture->processes);
	g_array_unref(recording->watches);
	g_ptr_array_unref(recording->early_notes);
	g_string_free(recording->changes, TRUE);
	g_free(recording->absolute_output);
	g_free(recording->write_failure);
	g_free(recording);
}

const struct option_group *recording_options(struct recording *recording)
{
	return recording->features.groups;
}

static void describe_plan(const struct recording *recording)
{
	const struct capture *capture = &recording->capture;
	g_autofree char *groups = groups_text(capture->groups & WL_KERNEL_GROUPS);
	g_autofree char *scope = scope_describe(recording);

	remark("dry run: would record %s of %s into %s", groups, scope, recording->options.output);
}

static int plan(struct recording *recording, char **command)
{
	struct recording_options *options = &recording->options;
	struct capture *capture = &recording->capture;
	int err;

	trigger_imply_options(recording);
	err = recording_options_check(options);
	if (!err && *command)
		err = command_prepare(&capture->command, command, options->user);
	else if (!err && options->user)
		err = fail(-EUSAGE, "--user goes with a command");
	if (err)
		return err;
	capture->dry_run = options->dry_run;
	capture->groups = options->groups;
	capture->config.ring_size = options->buffer;
	syscall_table_plan(capture->config.syscalls);
	err = scope_plan(recording);
	for_each_feature(&recording->features, it)
		if (!err && it->feature->plan)
			err = it->feature->plan(it->state, capture);
	return err;
}

/* Signals arrive on a descriptor. The command gets them as the collector found them. */
static int fork_command_and_take_signals(struct recording *recording)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ };
	bool ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	struct command *command = &recording->capture.command;
	struct sigaction hangup;
	sigset_t mask, before;

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&mask, taken[i]);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&mask, SIGHUP);
	sigprocmask(SIG_BLOCK, &mask, &before);
	recording->signal_fd = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	if (recording->signal_fd < 0)
		return fail_errno("cannot watch for signals");
	capture_watch(&recording->capture, recording->signal_fd, recording_read_signals, recording);
	return command->argv ? command_fork(command, &before, ignores_children, &recording->gate) :
			       0;
}

/* After the fork, so that the command inherits neither. Both are only a help. */
static void take_resources(void)
{
	struct rlimit files;

	setpriority(PRIO_PROCESS, 0, COLLECTOR_NICE);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void acknowledge(void *backend, int fd)
{
	const struct backend_ops *ops = ((struct backend *)backend)->ops;

	if (ops->acknowledge)
		ops->acknowledge(backend);
}

static int open_backend(struct recording *recording, const struct backend_ops *ops)
{
	struct capture *capture = &recording->capture;
	const struct stamp_clock *clock;
	struct backend *backend;
	int err = ops->create(&capture->config, &backend);

	if (err)
		return err;
	capture->backend = backend;
	stamp_clock_init_kernel(&recording->kernel_clock);
	clock = backend->stamps_cycles ? &capture->cycles : &recording->kernel_clock;
	for (u32 cpu = 0; cpu < backend->nr_cpus; cpu++)
		drain_add(capture->drain,
			  ring_source_create(capture_ring(capture, cpu), capture->config.ring_size,
					     cpu, clock));
	capture_watch(capture, backend->wake_fd, acknowledge, backend);
	return ops->set_scope(backend, getpid(), WL_SCOPE_COLLECTOR);
}

static void write_properties(struct recording *recording)
{
	g_autofree char *boot_id = procfs_line("/proc/sys/kernel/random/boot_id");
	g_autofree char *clock = clock_source_name();
	struct capture *capture = &recording->capture;
	g_autofree char *groups = groups_text(capture->groups);
	struct utsname machine = {};

	uname(&machine);
	capture_set_property(capture, "backend", "%s",
			     capture->backend ? capture->backend->ops->name : "none");
	capture_set_property(capture, "version", "%s", WAKELINE_VERSION);
	capture_set_property(capture, "hostname", "%s", machine.nodename);
	capture_set_property(capture, "kernel", "%s", machine.release);
	capture_set_property(capture, "arch", "%s", machine.machine);
	capture_set_property(capture, "boot_id", "%s", boot_id ? boot_id : "");
	capture_set_property(capture, "clock", "monotonic");
	capture_set_property(capture, "clock_source", "%s", clock ? clock : "");
	capture_set_property(capture, "cpus", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	capture_set_property(capture, "groups", "%s", groups);
	recording_sync_clock(recording);
	for (guint i = 0; i < recording->early_notes->len; i++)
		capture_define(capture, WL_EV_NOTE, WL_TID_OTHER, 0,
			       recording->early_notes->pdata[i]);
}

static int go_live(struct recording *recording)
{
	struct capture *capture = &recording->capture;
	int err = 0;

	write_properties(recording);
	for_each_feature(&recording->features, it)
		if (!err && it->feature->start)
			err = it->feature->start(it->state, capture);
	err = err ?: scope_start(recording);
	recording->groups_ever = capture->groups;
	recording->live_at = monotonic_ns();
	if (!err && capture->backend)
		err = capture->backend->ops->set_groups(capture->backend, capture->groups);
	if (err)
		return err;
	/* Only now, so that whatever changes after the look at a thread is an event. */
	scope_rundown(recording);
	recording->started_at = monotonic_ns();
	if (capture->command.argv)
		err = command_execute(&capture->command, recording->gate);
	return err ?: retention_publish(recording);
}

int recording_start(struct recording *recording, char **command, const char *session)
{
	struct capture *capture = &recording->capture;
	const struct backend_ops *ops = NULL;
	int err;

	recording->session = session;
	capture->is_session = session;
	err = plan(recording, command);
	if (err)
		return err;
	if (capture->dry_run) {
		describe_plan(recording);
		return 1;
	}
	err = backend_choose(recording->options.backend, &ops);
	if (err == -EPERM && capture->kernel_optional && scope_is_only_command(recording)) {
		ops = NULL;
		capture->groups &= ~WL_KERNEL_GROUPS;
	} else if (err) {
		return err;
	}

	err = retention_check(recording) ?: fork_command_and_take_signals(recording);
	if (err)
		return err;
	take_resources();
	stamp_clock_init_cycles(&capture->cycles);
	recording->time = monotonic_ns();
	capture->drain = drain_create(capture_deliver, recording);
	err = retention_start(recording);
	if (!err && ops)
		err = open_backend(recording, ops);
	return err ?: go_live(recording);
}
