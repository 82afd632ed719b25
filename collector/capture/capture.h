/* SPDX-License-Identifier: GPL-2.0-only */
/* One recording, as its features see it. */
#ifndef CAPTURE_CAPTURE_H
#define CAPTURE_CAPTURE_H

#include <sys/types.h>

#include "base/account.h"
#include "capture/backend.h"
#include "capture/clock.h"
#include "capture/drain.h"

struct command {
	char **argv; /* NULL if the recording has no command */
	char *path; /* the file that will be executed */
	struct account account; /* whom it runs as */
	pid_t pid; /* from start() on; it executes after every feature has started */
	char **environment; /* plan() may change it, with g_environ_setenv() */
};

struct capture {
	bool dry_run;
	bool is_session; /* features may be enabled later */
	const char *launch_glob; /* of --on-launch, or NULL */
	struct command command;
	GHashTable *processes; /* the pids, as INT_KEY()s, of the live chosen processes */
	/* With config.whole_machine, those are only the ones that were also named. */

	/* plan() may change these. */
	struct backend_config config;
	u32 groups;
	bool kernel_optional; /* without privileges, go on with no back end */
	u64 longest_sleep; /* between passes, for sources that cannot wake the collector */

	/* From start() on. */
	struct backend *backend; /* NULL only if kernel_optional */
	struct drain *drain;
	struct stamp_clock cycles; /* kept in step with CLOCK_MONOTONIC */
};

/*
 * Writes an event at the current place: before the one in hand, if called from
 * event(). Its time is set. Of the features, only observers see it.
 */
void capture_emit(struct capture *capture, struct event *ev);

/*
 * A shortcut for a flood of calls: where to append them, or NULL if a feature has to
 * see each. Then say how many there were, and the last one's time.
 */
struct batch *capture_batch_for_calls(struct capture *capture);
void capture_appended(struct capture *capture, u32 count, u64 time);

/* Emits a definition of this type, with one field and text. */
void capture_define(struct capture *capture, enum wl_event_type type, u32 tid, u64 field,
		    const char *text);
void capture_set_property(struct capture *capture, const char *key, const char *format, ...)
	__printf(3, 4);
/* Tells the user now, and every later reader of the trace. */
void capture_note(struct capture *capture, const char *format, ...) __printf(2, 3);

/* Calls ready() whenever fd is readable, before the pass that follows. */
void capture_watch(struct capture *capture, int fd, void (*ready)(void *context, int fd),
		   void *context);
void capture_unwatch(struct capture *capture, int fd);

/* Whether executing this file is what --on-launch waits for. */
bool capture_launch_matches(const struct capture *capture, const char *path);

#endif
