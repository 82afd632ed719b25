/* SPDX-License-Identifier: GPL-2.0-only */
/* For the suites that use the module's device directly, with no collector in between. */
#ifndef TESTS_MODULE_H
#define TESTS_MODULE_H

#include <sys/ioctl.h>
#include <wakeline/ioctl.h>

#include "helpers.h"

#define MODULE_DEVICE "/dev/" WL_DEVICE_NAME

struct raw_recording {
	int fd;
	int nr_cpus;
	uint32_t ring_size;
	void *rings;
	size_t mapped;
};

/* These return 0 or a negative errno. */
int module_load(void);
int module_unload(void);
/* Whatever an earlier case did, the module is loaded after this. */
void module_ensure_loaded(void);
int module_users(void);

/* Records the calling process, with these groups. */
struct raw_recording raw_start(uint32_t flags, uint32_t ring_size, uint32_t groups);
void raw_stop(struct raw_recording *r);
void raw_choose(struct raw_recording *r, pid_t pid);
struct wl_ring *raw_ring(struct raw_recording *r, int cpu);
/* Probes a function of the calling program. Returns the set's id. */
int raw_probe(struct raw_recording *r, void *function, struct wl_uprobe_site record);
/* The records of this type and thread whose first field has this value; rings must not wrap. */
long raw_count(struct raw_recording *r, enum wl_event_type type, pid_t tid, uint64_t first_field);
long raw_lost(struct raw_recording *r);

#endif
