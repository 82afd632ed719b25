// SPDX-License-Identifier: GPL-2.0-only
#include "cli/recording/recording_verb.h"

#include <stdio.h>

#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/dry_run.h"
#include "capture/session/session.h"
#include "cli/recording/launch_log.h"
#include "output/loss_advice.h"

#define NAME_COLUMN 32

void announce_trace(const char *path, const struct writer_totals *totals)
{
	g_autofree char *quoted = g_shell_quote(path);
	bool is_default = !strcmp(path, "wakeline.data");

	if (!strpbrk(path, " \t\n'\"\\$`&|;<>()*?[]#~!{}"))
		g_strlcpy(quoted, path, strlen(quoted));
	remark("wrote %s: %" PRIu64 " events, %" PRIu64 " lost%s, %s; next: wakeline report%s%s",
	       path, totals->events, totals->lost, MISSED_SWITCHES(totals->missed_switches),
	       SIZE(totals->bytes), is_default ? "" : " -i ", is_default ? "" : quoted);
}

/* A process makes one recording. */
static struct said {
	struct launch_log launches;
	u64 snapshots;
} said_so_far;

static void print_notice(void *context, const struct notice *notice)
{
	struct said *said = context;

	switch (notice->kind) {
	case NOTICE_INFO:
		remark("%s", notice->text);
		break;
	case NOTICE_NOTE:
		remark("note: %s", notice->text);
		break;
	case NOTICE_WARNING:
		remark("warning: %s", notice->text);
		break;
	case NOTICE_COMMAND_STARTS:
		progress_end();
		break;
	case NOTICE_LAUNCHED:
		launch_log_launched(&said->launches, notice);
		break;
	case NOTICE_LAUNCH_ENDED:
		launch_log_ended(&said->launches, notice);
		break;
	case NOTICE_SNAPSHOT_WRITTEN:
		/* Each failing launch writes one. */
		if (++said->snapshots <= MOST_LISTED || said->launches.failed <= MOST_LISTED)
			announce_trace(notice->text, &notice->written);
		break;
	case NOTICE_DROPPING_PASSED:
		progress_next("dropping the runs that passed");
		break;
	}
}

const struct listener printing_listener = { print_notice, &said_so_far, STDERR_FILENO };

void clear_away_dead_sessions(void)
{
	g_auto(GStrv) names = session_clear_away_dead();

	for (char **name = names; *name; name++)
		remark("session '%s' had died; its trace reads up to that moment", *name);
}

/* A list is a result, for a pipe or a pager; a single line is a remark. */
static void print_planned(const struct planned_action *action)
{
	g_autofree char *heading = text_printable(action->text);

	if (!action->items->len) {
		remark("dry run: would %s", action->text);
		return;
	}
	printf("would %s\n", heading);
	for (guint i = 0; i < action->items->len; i++) {
		const struct planned_item *item =
			&g_array_index(action->items, struct planned_item, i);
		g_autofree char *name = text_printable(item->name);
		g_autofree char *detail = item->detail ? text_printable(item->detail) : NULL;

		if (detail)
			printf("  %-*s  %s\n", NAME_COLUMN, name, detail);
		else
			printf("  %s\n", name);
	}
	fflush(stdout);
}

int recording_verb_start(struct recording *recording, char **command, const char *session)
{
	const GPtrArray *planned;
	int result;

	progress_begin("attaching");
	result = recording_start(recording, command, session);
	progress_end();
	planned = recording_planned(recording);
	for (guint i = 0; i < planned->len; i++)
		print_planned(planned->pdata[i]);
	return result;
}

static void print_summary(const struct recording_summary *summary)
{
	g_auto(GStrv) advice = loss_advice(&summary->totals.losses);

	if (summary->written)
		announce_trace(summary->output, &summary->totals);
	else if (!summary->snapshots)
		remark("nothing set off the flight recorder, so %s was not written",
		       summary->output);
	else if (summary->snapshots > MOST_LISTED)
		remark("wrote %s snapshots; the newest is %s", COUNT(summary->snapshots),
		       summary->output);
	if (summary->earlier_files)
		remark("those counts are of the whole recording; what came earlier is in %s",
		       summary->earlier_files);
	for (char **line = advice; *line; line++)
		remark("%s", *line);
}

int recording_verb_run(struct recording *recording, bool *failed)
{
	int err = recording_run(recording);

	*failed = err;
	launch_log_finish(&said_so_far.launches);
	/* Said at once: the command may run on for a long time. */
	if (err)
		remark("wakeline: %s", failure(err));
	else
		print_summary(recording_summary(recording));
	return recording_finish_command(recording) ?: err != 0;
}
