/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Named recordings in the background. A session is its collector and two files:
 * NAME.log, which the collector keeps locked while it lives, and NAME.sock.
 */
#ifndef CAPTURE_SESSION_H
#define CAPTURE_SESSION_H

#include <limits.h>
#include <wakeline/record.h>

#include "capture/recording.h"
#include "trace/writer.h"

#define DEFAULT_SESSION "default"

enum session_action {
	SESSION_STATUS,
	SESSION_ENABLE,
	SESSION_DISABLE,
	SESSION_PAUSE,
	SESSION_RESUME,
	SESSION_SNAPSHOT,
	SESSION_STOP,
};

struct session_status {
	u32 pid;
	u32 owner;
	u32 groups;
	u32 nr_processes;
	u32 nr_rings;
	bool paused;
	u64 ring_size;
	u64 fullest_ring; /* bytes in use */
	u64 running_ns;
	u64 flight_ns;
	u64 snapshots;
	u64 events_per_second;
	struct writer_totals totals;
	char backend[16];
	char scope[256];
	char changes[1024]; /* the enable and disable commands so far, a line each */
	char output[PATH_MAX];
};

/* Both ends are the same program; a message of another size means another release. */
struct session_request {
	u32 action;
	u32 size; /* of words */
	char words[8192]; /* the client's directory, then its arguments, each ending in NUL */
};

struct session_reply {
	s32 error;
	char failure[4096];
	struct writer_totals written; /* by a snapshot */
	struct session_status status;
};

/* session_files.c */

struct session {
	char *name;
	char *log_path;
	char *socket_path;
	int log;
	int listener;
};

/* Takes the name for a new session, and clears away what dead ones left. */
int session_claim(const char *name, struct session *session);
/* Removes the files of this user's sessions that were killed, and says so. */
void session_clear_away_dead(void);
/* Stops listening. The log stays for 'wakeline stop' to show, unless told otherwise. */
void session_release(struct session *session, bool keep_log);

/* Opens the log of a session, running or not. */
int session_find(const char *name, struct session *session);
bool session_is_running(const struct session *session);
/* For one that is not running: whether it was killed rather than ended. */
bool session_has_died(const struct session *session);
/* The names of all sessions, sorted. The caller frees them with g_strfreev(). */
char **session_names(void);

/* session_client.c */

/* arguments and fd are optional (NULL, -1). Fails if the session refuses. */
int session_call(const char *name, enum session_action action, char **arguments, int fd,
		 struct session_reply *reply);
/* The file that a running session is writing. The caller frees it. */
int session_trace_path(const char *name, char **path);

/* session_server.c */

void session_serve(struct session *session, struct recording *recording);

/* What 'enable' and 'disable' take: -e, and the options of features that can change. */
struct session_change;
struct session_change *session_change_create(const char **session_name);
const struct option_group *session_change_options(struct session_change *change);
void session_change_destroy(struct session_change *change);

#endif
