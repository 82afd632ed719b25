/* SPDX-License-Identifier: GPL-2.0-only */
/* The container, pod and systemd unit that a cgroup's path shows it to belong to. */
#ifndef TRACE_CGROUP_OWNER_H
#define TRACE_CGROUP_OWNER_H

#include "base/base.h"

/* With the cgroup's path appended: the id of a chosen container whose path does not show it. */
#define PROPERTY_CONTAINER_AT "container_at:"

/* Each is NULL if there is none, and else the innermost. */
struct cgroup_owner {
	char *container;
	char *pod; /* its uid */
	char *unit;
};

struct cgroup_owner cgroup_owner_of(const char *path);
void cgroup_owner_release(struct cgroup_owner *owner);
#define __autoowner __attribute__((cleanup(cgroup_owner_release)))

#endif
