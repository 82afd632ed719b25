/* SPDX-License-Identifier: GPL-2.0-only */
/* Capture prints nothing. What it has to tell the user goes to a listener that the verb supplies. */
#ifndef CAPTURE_LISTENER_H
#define CAPTURE_LISTENER_H

#include "trace/writer.h"

enum notice_kind {
	/* These have only text. */
	NOTICE_INFO,
	NOTICE_NOTE, /* it is in the trace too */
	NOTICE_WARNING,

	NOTICE_COMMAND_STARTS, /* from now on the terminal is the command's */
	NOTICE_LAUNCHED, /* launch; text is its command line */
	NOTICE_LAUNCH_ENDED, /* launch */
	NOTICE_SNAPSHOT_WRITTEN, /* written; text is the file's name */
	NOTICE_DROPPING_PASSED, /* --keep failed begins to rewrite the trace */
};

/* Valid only during the call. Text may come from a traced program, so it is not safe to print. */
struct notice {
	enum notice_kind kind;
	const char *text;
	union {
		struct {
			u32 pid;
			int wait_status;
			u64 duration_ns;
		} launch;
		struct writer_totals written;
	};
};

struct listener {
	void (*notify)(void *context, const struct notice *notice);
	void *context;
	int fd; /* for a session of release 0.1.0, which words its notices itself */
};

static inline void listener_notify(const struct listener *listener, const struct notice *notice)
{
	listener->notify(listener->context, notice);
}

#endif
