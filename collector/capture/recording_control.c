// SPDX-License-Identifier: GPL-2.0-only
/* Changes to a recording that is running. */
#include "capture/recording_private.h"
#include "trace/schema.h"

/* Those whose events open something that a later one closes. */
#define STATEFUL_GROUPS (WL_GROUP_BIT(SCHED) | WL_GROUP_BIT(SYSCALL))

static int tell_kernel(struct recording *recording, u32 groups)
{
	struct backend *backend = recording->capture.backend;

	return backend ? backend->ops->set_groups(backend, groups) : 0;
}

static void write_gap(struct recording *recording, u64 duration)
{
	struct event gap = event_definition(WL_EV_LOST, 0, NULL, 0);

	gap.lost.cause = WL_LOSS_PAUSED;
	gap.lost.duration_ns = duration;
	capture_emit(&recording->capture, &gap);
}

int recording_set_groups(struct recording *recording, u32 groups)
{
	struct capture *capture = &recording->capture;
	u32 added = groups & ~capture->groups, removed = capture->groups & ~groups;
	g_autofree char *names = groups_text(added | removed);
	g_autofree char *ever = NULL;
	int err;

	if (!added && !removed)
		return 0;
	if (!capture->backend)
		return fail(-EPERM, "the session runs without privileges, so it has no %s", names);
	err = recording->paused_at ? 0 : tell_kernel(recording, groups);
	if (err) {
		tell_kernel(recording, capture->groups);
		return err;
	}
	if (removed)
		recording_catch_up(recording);
	capture->groups = groups;
	recording->groups_ever |= groups;
	ever = groups_text(recording->groups_ever);
	capture_set_property(capture, "groups", "%s", ever);
	capture_note(capture, "%s events were switched %s during the recording", names,
		     added ? "on" : "off");
	/* Otherwise each thread would seem to stay as it was last seen. */
	if (removed & STATEFUL_GROUPS)
		write_gap(recording, 0);
	if ((added | removed) & STATEFUL_GROUPS && !recording->paused_at)
		scope_restate(recording);
	return 0;
}

bool recording_was_stopped(const struct recording *recording)
{
	return recording->stopping;
}

int recording_pause(struct recording *recording)
{
	if (recording->paused_at)
		return fail(-EALREADY, "session '%s' is paused already", recording->session);
	recording->paused_at = recording->time;
	return tell_kernel(recording, 0);
}

void recording_end_pause(struct recording *recording)
{
	write_gap(recording, recording->time - recording->paused_at);
	recording->paused_at = 0;
}

int recording_resume(struct recording *recording)
{
	int err;

	if (!recording->paused_at)
		return fail(-EALREADY, "session '%s' is not paused", recording->session);
	err = tell_kernel(recording, recording->capture.groups);
	if (err)
		return err;
	recording_end_pause(recording);
	scope_restate(recording);
	return 0;
}
