/* SPDX-License-Identifier: GPL-2.0-only */
/* The two ways in which a kernel runs a BPF program at many places of a file. */
#ifndef CAPTURE_BACKENDS_UPROBE_LINKS_H
#define CAPTURE_BACKENDS_UPROBE_LINKS_H

#include "base/base.h"

struct link_sites {
	int file_fd;
	int program_fd;
	bool on_return;
	GArray *offsets; /* u64, like the next two */
	GArray *semaphores;
	GArray *cookies;
	char *event; /* for the method's own use */
	u64 event_id;
};

struct link_method {
	const char *program; /* in bpf/uprobe.bpf.c */
	int attach_type;
	/* Optional: before the first open(), and after the last descriptor is closed. */
	int (*define)(struct link_sites *sites);
	void (*undefine)(struct link_sites *sites);
	/*
	 * Appends descriptors that keep the probes in a process, or in all with pid
	 * 0. If the method has define(), the very first must be closed last.
	 */
	int (*open)(struct link_sites *sites, u32 pid, bool first, GArray *fds);
};

extern const struct link_method uprobe_multi_method, uprobe_event_method;

bool uprobe_multi_works(void);

/*
 * Trace events serve where there is no uprobe_multi. Where there is, they still are the
 * only probes that children inherit, and are used for that if tracefs is mounted.
 */
bool uprobe_events_are_used(void);
/* Removes the trace events that a killed collector left. */
void uprobe_events_sweep(void);

#endif
