// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runtimes name cgroups in one way under systemd's driver, and in another under cgroupfs:
 *
 *	/system.slice/docker-ID.scope                                     /docker/ID
 *	/machine.slice/libpod-ID.scope/container                          /libpod_parent/libpod-ID
 *	/kubepods.slice/.../kubepods-burstable-podUID.slice/crio-ID.scope /kubepods/burstable/podUID/ID
 *
 * where ID has 64 hexadecimal digits. A container's monitor, crio-conmon-ID, is not part of it.
 */
#include "trace/cgroup_owner.h"

enum pattern {
	CONTAINER,
	POD,
	UNIT,
	NR_PATTERNS
};

static const char *const patterns[NR_PATTERNS] = {
	[CONTAINER] = "^(?|(?!.*conmon-)(?:.*[-:])?([0-9a-f]{64})(?:\\.scope)?"
		      "|(?:crun|runc)-(.+)\\.scope|lxc\\.payload\\.(.+))$",
	/* A static pod has a hash in place of a uid. */
	[POD] = "(?:^|-)pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:$|\\.slice)",
	/* Everything that a user starts is in a session, which says nothing about it. */
	[UNIT] = "^(?!user@|session-|init\\.scope)(.+\\.(?:service|scope))$",
};

/* Replaces *found if the name matches. */
static bool take_match(enum pattern pattern, const char *name, char **found)
{
	static GRegex *compiled[NR_PATTERNS];
	g_autoptr(GMatchInfo) match = NULL;

	if (g_once_init_enter(&compiled[pattern]))
		g_once_init_leave(&compiled[pattern],
				  g_regex_new(patterns[pattern], G_REGEX_RAW, 0, NULL));
	if (!g_regex_match(compiled[pattern], name, 0, &match))
		return false;
	g_free(*found);
	*found = g_match_info_fetch(match, 1);
	return true;
}

struct cgroup_owner cgroup_owner_of(const char *path)
{
	g_auto(GStrv) names = g_strsplit(path ?: "", "/", -1);
	struct cgroup_owner owner = {};

	for (char **name = names; *name; name++) {
		if (take_match(POD, *name, &owner.pod))
			g_strdelimit(owner.pod, "_", '-');
		/* A unit around a container is the runtime's own. */
		if (take_match(CONTAINER, *name, &owner.container))
			g_clear_pointer(&owner.unit, g_free);
		else
			take_match(UNIT, *name, &owner.unit);
	}
	return owner;
}

void cgroup_owner_release(struct cgroup_owner *owner)
{
	g_free(owner->container);
	g_free(owner->pod);
	g_free(owner->unit);
}
