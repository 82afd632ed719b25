/* SPDX-License-Identifier: GPL-2.0-only */
/* What a back end implements to offer user-space probes. Features use capture/uprobes/uprobes.h. */
#ifndef CAPTURE_BACKENDS_UPROBE_BACKEND_H
#define CAPTURE_BACKENDS_UPROBE_BACKEND_H

#include <wakeline/uprobe.h>

#include "base/base.h"

struct backend;
struct backend_uprobes; /* the back end's own, one per request */

struct uprobe_site {
	u64 offset; /* in the file; two sites share one only if just one is a WL_SITE_RETURN */
	u64 semaphore; /* file offset of a USDT semaphore, or 0 */
	struct wl_uprobe_site record;
};

struct uprobe_request {
	int fd; /* the file; stays open until the detach */
	const struct uprobe_site *sites; /* these too stay */
	u32 nr_sites;
	u32 first_id; /* sites[n] is first_id + n in uprobe_hit.site */
};

/* Where breakpoints go. Wherever that is, only chosen processes are recorded, each hit once. */
struct uprobe_reach {
	bool everywhere; /* every process that maps the file */
	bool inherited; /* by new children of the pids; see children_can_inherit() */
	const u32 *
		pids; /* unless everywhere: these, which need not have mapped it yet; some may be gone */
	u32 nr_pids;
};

/* Called by one thread at a time, not always the same. */
struct uprobe_ops {
	/*
	 * The back end can by itself put breakpoints into exactly the chosen
	 * processes, present and future. It then ignores reach.
	 */
	bool follows_scope;
	/* Unless follows_scope: whether a reach may be inherited. */
	bool (*children_can_inherit)(void);
	/* Hits are recorded from the return on. */
	int (*attach)(struct backend *backend, const struct uprobe_request *request,
		      const struct uprobe_reach *reach, struct backend_uprobes **attached);
	/* No hit in a process that both the old and the new reach hold is lost or doubled. */
	int (*set_reach)(struct backend_uprobes *attached, const struct uprobe_reach *reach);
	/* Removes the breakpoints of some sites, given as indexes into the request's. */
	int (*remove)(struct backend_uprobes *attached, const u32 *indexes, u32 count);
	void (*detach)(struct backend_uprobes *attached);
};

#endif
