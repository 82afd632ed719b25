/* SPDX-License-Identifier: GPL-2.0-only */
/* The whole of a recording, for the files that make up its core. */
#ifndef CAPTURE_RECORDING_PRIVATE_H
#define CAPTURE_RECORDING_PRIVATE_H

#include <signal.h>

#include "capture/feature.h"
#include "capture/recording.h"
#include "capture/scope.h"
#include "capture/output.h"
#include "trace/writer.h"

#define MAX_FEATURES 32

struct recording_options {
	const char *output;
	const char *backend;
	const char *user;
	u32 groups;
	u64 buffer;
	u64 duration;
	bool dry_run;
	u64 rotate_size;
	u64 rotate_age;
	u64 max_size;
	u64 flight;
	u64 flight_memory;
};

struct active_feature {
	const struct feature *feature;
	void *state;
};

/* All features, each with a state, and the options that fill those in. */
struct feature_set {
	struct active_feature list[MAX_FEATURES];
	unsigned int count;
	struct option_group groups[MAX_FEATURES + 6];
};

#define for_each_feature(set, it) \
	for (struct active_feature *it = (set)->list; (it) < (set)->list + (set)->count; (it)++)

/* Their options follow the leading groups, which end with an empty one. */
void feature_set_init(struct feature_set *set, const struct option_group *leading,
		      bool only_changeable);
void feature_set_release(struct feature_set *set);

struct watch {
	int fd;
	void (*ready)(void *context, int fd);
	void *context;
};

struct recording {
	struct capture capture;
	struct recording_options options;
	struct scope scope;
	struct feature_set features;
	const char *session;
	GString *changes; /* made to the session so far */
	u32 groups_ever;

	/* By event type, a bit for each feature that wants it; observers come last. */
	u32 subscribers[WL_MAX_TYPES];
	u32 observers;
	bool syscall_is_named[WL_NR_SYSCALLS];
	GArray *watches;
	GPtrArray *early_notes; /* made before there was a writer */
	struct stamp_clock kernel_clock;

	struct output *file;
	char *absolute_output;
	struct writer *writer;
	int write_error;
	char *write_failure;
	u64 time; /* of the last event written */
	u64 file_started_at;
	u64 snapshots;
	bool snapshot_wanted;

	int signal_fd;
	int gate;
	int command_status; /* negative while it runs */
	int stop_signal;
	bool stop_came_from_terminal;
	bool stopping;
	u64 live_at; /* when the groups were switched on */
	u64 started_at; /* when the rundown was over, too */
	u64 paused_at; /* 0 unless paused */
	u64 missed;
	u64 events_per_second;
	u64 events_at_housekeeping;
	u64 housekept_at;
};

static inline struct recording *to_recording(struct capture *capture)
{
	return container_of(capture, struct recording, capture);
}

static inline struct wl_ring *capture_ring(const struct capture *capture, u32 cpu)
{
	return (void *)((u8 *)capture->backend->rings +
			cpu * WL_RING_BYTES(capture->config.ring_size));
}

/* capture.c: the way of an event from the drain to the writer. */
void capture_deliver(void *context, struct event *ev);
void capture_tell_process(struct recording *recording, u32 pid, enum process_change change);
/* Remembers the first failure to write, which ends the recording. */
void capture_check_write(struct recording *recording, int err);

/* recording_options.c */
extern const struct option_spec recording_specs[];
extern const struct option_spec retention_specs[];
int option_groups(void *member, const char *value);
int recording_options_check(struct recording_options *options);

/* recording_loop.c */
void recording_sync_clock(struct recording *recording);
/* Writes everything that has happened up to now. */
void recording_catch_up(struct recording *recording);
void recording_read_signals(void *context, int fd);

/* recording_control.c */
int recording_set_groups(struct recording *recording, u32 groups);
int recording_pause(struct recording *recording);
int recording_resume(struct recording *recording);
void recording_end_pause(struct recording *recording);

/* retention.c: the file, its rotation, and snapshots of a flight recorder. */
int retention_check(struct recording *recording);
int retention_start(struct recording *recording);
int retention_publish(struct recording *recording);
void retention_tick(struct recording *recording, u64 now);
int retention_finish(struct recording *recording);

#endif
