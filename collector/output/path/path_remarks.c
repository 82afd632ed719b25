// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/path_remarks.h"

#include "base/units.h"
#include "output/calls/hot_functions.h"
#include "output/path/path_lines.h"

#define PIDS_OFFERED 4
#define PEERS_SHOWN 3
#define MIN_ROUND_TRIPS_SHOWN 3

#define add_remark(remarks, ...) g_ptr_array_add(remarks, g_strdup_printf(__VA_ARGS__))

static void add_round_trips(const struct path_summary *summary, GPtrArray *remarks)
{
	g_autoptr(GPtrArray) peers = round_trips_by_peer(summary->round_trips);
	u64 paths = MAX(summary->nr_paths, 1);

	for (guint i = 0; i < MIN(peers->len, PEERS_SHOWN); i++) {
		const struct peer_trips *peer = peers->pdata[i];
		g_autofree char *name = round_trip_peer_text(peer);

		if (peer->count < MIN_ROUND_TRIPS_SHOWN * paths || peer->ns < summary->ns / 20)
			continue;
		add_remark(remarks, "%s round trips to %s%s: %s, or %s each.",
			   COUNT(peer->count / paths), name, paths > 1 ? " on average" : "",
			   DURATION(peer->ns / paths), DURATION(peer->sum_ns / peer->count));
	}
}

void path_add_totals(const struct path_summary *summary, GPtrArray *remarks)
{
	if (summary->queued_ns && summary->queued_ns >= summary->ns / 20)
		add_remark(
			remarks,
			"Queued for %s (%.0f%%); the lines marked so show what went on meanwhile.",
			DURATION(summary->queued_ns),
			100.0 * (double)summary->queued_ns / (double)summary->ns);
	add_round_trips(summary, remarks);
}

void path_add_findings(const struct explanation *explanation, GPtrArray *remarks)
{
	const struct path_summary *summary = explanation->summary;
	const struct route *route = &summary->totals.route;
	g_autofree char *threads = route_text(paths_timeline(summary->paths)->catalog, route);
	g_autofree char *deadline = deadline_text(explanation);

	if (deadline)
		add_remark(remarks, "%s.", deadline);
	path_add_totals(summary, remarks);
	/* With fewer threads, the lines' notes have said it all. */
	if (route->length > 2 && route->ns >= summary->ns / 20)
		add_remark(remarks, "Route to the longest segment: %s", threads);
}

static void add_unrecorded(const struct path_summary *summary, GPtrArray *remarks)
{
	g_autoptr(GArray) outside = tally_ranked(&summary->outside);
	g_autoptr(GString) pids = g_string_new(NULL);
	u64 ns = 0;

	for (guint i = 0; i < MIN(outside->len, PIDS_OFFERED); i++) {
		const struct tally_entry *entry = entry_at(outside, i);
		const struct process *process = entry->key;

		if (entry->amount < summary->ns / 100 || process->pid >= WL_TID_FOREIGN)
			continue;
		g_string_append_printf(pids, "%s%u", pids->len ? "," : "", process->pid);
		ns += entry->amount;
	}
	if (pids->len)
		add_remark(
			remarks,
			"The path leaves the recording for %s: to follow it, add -p %s to record.",
			DURATION(ns), pids->str);
}

void path_add_advice(const struct path_summary *summary, GPtrArray *remarks)
{
	char *unnamed = NULL;

	add_unrecorded(summary, remarks);
	for (guint i = 0; !unnamed && i < summary->lines->len; i++) {
		const struct path_line *line = &g_array_index(summary->lines, struct path_line, i);

		if (line->breakdown)
			unnamed = missing_names_text(line->breakdown->functions);
	}
	if (unnamed)
		g_ptr_array_add(remarks, unnamed);
}

/* Where time is unknown, "0 events lost" would be no explanation. */
static void append_gaps(GString *text, const struct explanation *explanation)
{
	u64 missed = states_missed_switches(explanation->query->timeline->states);
	u64 unknown = explanation->summary->by_state.ns[STATE_UNKNOWN];
	u64 lost = explanation->query->trace->lost;

	if (lost || (!missed && !unknown))
		g_string_append_printf(text, "%s event%s lost%s", COUNT(lost), lost == 1 ? "" : "s",
				       missed ? " · " : "");
	else if (!missed)
		g_string_append_printf(text, "no scheduling recorded for %s", DURATION(unknown));
	if (missed)
		g_string_append_printf(text, "%s switch%s missed", COUNT(missed),
				       missed == 1 ? "" : "es");
}

char *path_quality_text(const struct explanation *explanation)
{
	u64 links = explanation->summary->totals.inferred_links;
	u64 clock_error = paths_clock_error(explanation->summary->paths);
	GString *text = g_string_new(NULL);

	append_gaps(text, explanation);
	g_string_append_printf(text, " · %s link%s inferred%s", COUNT(links), links == 1 ? "" : "s",
			       links ? " (~)" : "");
	if (clock_error)
		g_string_append_printf(text, " · clocks agree within %s", DURATION(clock_error));
	return g_string_free(text, FALSE);
}
