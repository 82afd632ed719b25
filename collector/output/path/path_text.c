// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/path_text.h"

#include "base/text.h"
#include "base/units.h"
#include "output/calls/hot_functions.h"
#include "output/format/table.h"
#include "output/format/terminal.h"

#define TEXT_COLUMN 28
#define TITLE_COLUMNS 60
#define CONTRAST_ROWS 6
#define PIDS_OFFERED 4
#define PEERS_SHOWN 3
#define MIN_ROUND_TRIPS_SHOWN 3

char *path_thread_title(const struct thread *thread)
{
	const char *command = thread->process->command_line;

	return text_fit(*command ? command : "from its first event to its last", TITLE_COLUMNS);
}

static const char *state_style(enum state state)
{
	static const enum style styles[NR_STATES] = {
		[STATE_RUNNING] = STYLE_GREEN, [STATE_RUNNABLE] = STYLE_YELLOW,
		[STATE_TIMER] = STYLE_BLUE,    [STATE_DISK] = STYLE_RED,
		[STATE_NETWORK] = STYLE_RED,   [STATE_INTERRUPT] = STYLE_BLUE,
		[STATE_BLOCKED] = STYLE_BLUE,  [STATE_UNKNOWN] = STYLE_DIM,
	};

	return terminal_style(styles[state]);
}

static void print_what(enum state state, bool inferred, const char *text)
{
	g_autofree char *printable = text_printable(text);

	printf("%s%-9s%s%c%s\n", state_style(state), state_names[state],
	       terminal_style(STYLE_PLAIN), inferred ? '~' : ' ', printable);
}

void path_print_lines(const struct path_summary *summary)
{
	struct catalog *catalog = paths_timeline(summary->paths)->catalog;

	for (guint i = 0; i < summary->lines->len; i++) {
		const struct path_line *line = &g_array_index(summary->lines, struct path_line, i);
		double percent = 100.0 * (double)line->ns / (double)summary->ns;
		g_autofree char *text = path_line_text(catalog, line);
		g_autoptr(GPtrArray) notes = path_line_notes(catalog, line);

		printf("%11s ", DURATION(line->ns));
		if (percent < 0.5)
			printf(" <1%%  ");
		else
			printf("%3.0f%%  ", percent);
		print_what(line->place.state, line->inferred, text);
		for (guint n = 0; n < notes->len; n++) {
			g_autofree char *note = text_printable(notes->pdata[n]);

			printf("%*s%s%s%s\n", TEXT_COLUMN, "", terminal_style(STYLE_DIM), note,
			       terminal_style(STYLE_PLAIN));
		}
	}
}

static void print_advice(const struct path_summary *summary)
{
	g_autoptr(GArray) outside = tally_ranked(&summary->outside);
	g_autoptr(GString) pids = g_string_new(NULL);
	u64 ns = 0;

	for (guint i = 0; i < MIN(outside->len, PIDS_OFFERED); i++) {
		const struct tally_entry *entry = &g_array_index(outside, struct tally_entry, i);
		const struct process *process = entry->key;

		if (entry->amount < summary->ns / 100 || process->pid >= WL_TID_FOREIGN)
			continue;
		g_string_append_printf(pids, "%s%u", pids->len ? "," : "", process->pid);
		ns += entry->amount;
	}
	if (pids->len)
		printf("The path leaves the recording for %s: to follow it, add -p %s to record.\n",
		       DURATION(ns), pids->str);
}

static void print_unnamed(const struct path_summary *summary)
{
	for (guint i = 0; i < summary->lines->len; i++) {
		const struct path_line *line = &g_array_index(summary->lines, struct path_line, i);

		if (line->breakdown && print_missing_names(line->breakdown->functions))
			return;
	}
}

/* With fewer threads, the lines' notes have said it all. */
static void print_route(struct catalog *catalog, const struct path_summary *summary)
{
	g_autofree char *text = route_text(catalog, &summary->totals.route);
	g_autofree char *printable = text_printable(text);

	if (summary->totals.route.length > 2 && summary->totals.route.ns >= summary->ns / 20)
		printf("Route to the longest segment: %s\n", printable);
}

static void print_round_trips(const struct path_summary *summary)
{
	g_autoptr(GPtrArray) peers = round_trips_by_peer(summary->round_trips);
	u64 paths = MAX(summary->nr_paths, 1);

	for (guint i = 0; i < MIN(peers->len, PEERS_SHOWN); i++) {
		const struct peer_trips *peer = peers->pdata[i];
		g_autofree char *name = round_trip_peer_text(peer);

		if (peer->count < MIN_ROUND_TRIPS_SHOWN * paths || peer->ns < summary->ns / 20)
			continue;
		print_line("%s round trips to %s%s: %s, or %s each.", COUNT(peer->count / paths),
			   name, paths > 1 ? " on average" : "", DURATION(peer->ns / paths),
			   DURATION(peer->sum_ns / peer->count));
	}
}

void path_print_totals(const struct path_summary *summary)
{
	if (summary->queued_ns && summary->queued_ns >= summary->ns / 20)
		printf("Queued for %s (%.0f%%); the lines marked so show what went on meanwhile.\n",
		       DURATION(summary->queued_ns),
		       100.0 * (double)summary->queued_ns / (double)summary->ns);
	print_round_trips(summary);
}

/* Where time is unknown, "0 events lost" would be no explanation. */
static void print_gaps(const struct explanation *explanation)
{
	u64 missed = states_missed_switches(explanation->query->timeline->states);
	u64 unknown = explanation->summary->by_state.ns[STATE_UNKNOWN];
	u64 lost = explanation->query->trace->lost;

	if (lost || (!missed && !unknown))
		printf("%s event%s lost%s", COUNT(lost), lost == 1 ? "" : "s", missed ? " · " : "");
	else if (!missed)
		printf("no scheduling recorded for %s", DURATION(unknown));
	if (missed)
		printf("%s switch%s missed", COUNT(missed), missed == 1 ? "" : "es");
}

void path_print_footer(const struct explanation *explanation, bool offer_segments)
{
	const struct path_summary *summary = explanation->summary;
	struct catalog *catalog = paths_timeline(summary->paths)->catalog;
	g_autofree char *deadline = deadline_text(explanation);
	u64 links = summary->totals.inferred_links;

	putchar('\n');
	if (deadline)
		print_line("%s.", deadline);
	path_print_totals(summary);
	print_route(catalog, summary);
	print_gaps(explanation);
	printf(" · %s link%s inferred%s", COUNT(links), links == 1 ? "" : "s", links ? " (~)" : "");
	if (paths_clock_error(summary->paths))
		printf(" · clocks agree within %s", DURATION(paths_clock_error(summary->paths)));
	if (offer_segments)
		printf(" · --segments lists all %s", COUNT(summary->nr_segments));
	putchar('\n');
	print_advice(summary);
	print_unnamed(summary);
}

static void append_thread_at(GString *text, struct timeline *timeline, const char *before,
			     u32 thread, const struct wait *wait)
{
	g_autofree char *label = thread_label(timeline->catalog, timeline_thread(timeline, thread));

	g_string_append_printf(text, "%s%s", before, label);
	if (wait)
		wait_append(text, timeline->catalog, wait);
}

static void describe_segment(GString *text, struct paths *paths, const struct segment *segment)
{
	struct timeline *timeline = paths_timeline(paths);
	const char *role = segment->flags & SEGMENT_IN_TRANSIT ? "; sent by " : "; woken by ";
	struct disk_wait disk;
	struct wait wait;

	segment_wait(paths, segment, &wait);
	append_thread_at(text, timeline, segment->flags & SEGMENT_QUEUED ? "queued: " : "",
			 segment->thread, &wait);
	if (segment_disk_wait(paths, segment, &disk))
		g_string_append_printf(text, " > %s (%s queued, %s in service)", disk.device,
				       DURATION(disk.queued_ns), DURATION(disk.service_ns));
	if (segment->state == STATE_RUNNABLE && segment->counterpart != NO_INDEX) {
		g_string_append_printf(text, "; CPU %u", segment->cpu);
		role = " held by ";
	}
	if (segment->counterpart != NO_INDEX)
		append_thread_at(text, timeline, role, segment->counterpart, NULL);
	if (segment_waiter_wait(paths, segment, &wait))
		append_thread_at(text, timeline, "; for ", segment->waiter, &wait);
	if (segment->for_request && paths_know_request_ids(paths))
		g_string_append_printf(text, "; serving request %u", segment->for_request);
}

/* Not a table, which would hold them all in memory. */
void path_print_segments(struct paths *paths, const struct path *path)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct segment segment;

	printf("%s%14s %10s  %-8s %-9s thread%s\n", terminal_style(STYLE_BOLD), "start (s)",
	       "length", "link", "state", terminal_style(STYLE_PLAIN));
	for (u64 i = 0; path_segment(path, i, &segment); i++) {
		g_string_truncate(text, 0);
		describe_segment(text, paths, &segment);
		printf("%4" PRIu64 ".%09" PRIu64 " %10s  %-8s ", segment.start / NSEC_PER_SEC,
		       segment.start % NSEC_PER_SEC, DURATION(segment.end - segment.start),
		       segment.moved && segment.link ? link_kind_names[segment.link] : "");
		print_what(segment.state, segment.flags & SEGMENT_INFERRED, text->str);
	}
}

static void add_contrast_row(struct table *table, const struct contrast *row, const char *state,
			     const char *text)
{
	bool adds = row->ns[0] >= row->ns[1];

	table_duration(table, row->ns[0]);
	table_duration(table, row->ns[1]);
	table_cell(table, "%c%s", adds ? '+' : '-',
		   DURATION(adds ? row->ns[0] - row->ns[1] : row->ns[1] - row->ns[0]));
	table_cell(table, "%s", state);
	table_cell(table, "%s", text);
}

static void print_long_polls(struct catalog *catalog, const struct path_band *polls)
{
	const struct path_line *line = (void *)polls->summary->lines->data;
	g_autofree char *where = path_line_text(catalog, line);

	print_line("Left out as long polls: %s of about %s, mostly %s: %s", COUNT(polls->count),
		   DURATION(polls->mean_ns), state_names[line->place.state], where);
}

void path_print_contrast(const struct explanation *explanation)
{
	struct table *table = table_create(">  slowest", ">median", ">difference", "", "", NULL);
	struct catalog *catalog = paths_timeline(explanation->paths)->catalog;
	const struct path_bands *result = explanation->bands;
	struct contrast rest = { .ns = { result->tail.mean_ns, result->median.mean_ns } };

	print_heading("The slowest 1%% (%s %s%s, %s%s) against the median (%s)",
		      COUNT(result->tail.count),
		      explanation->subject.kind == SUBJECT_REPLY ? "request" : "call",
		      result->tail.count == 1 ? "" : "s", DURATION(result->tail.mean_ns),
		      result->tail.count == 1 ? "" : " on average",
		      DURATION(result->median.mean_ns));
	for (guint i = 0; i < MIN(result->contrasts->len, CONTRAST_ROWS); i++) {
		const struct contrast *row = &g_array_index(result->contrasts, struct contrast, i);
		g_autofree char *text = contrast_text(catalog, row);

		if (row->ns[0] <= row->ns[1] + result->tail.mean_ns / 100)
			break;
		add_contrast_row(table, row, state_names[row->place.state], text);
		rest.ns[0] -= row->ns[0];
		rest.ns[1] -= row->ns[1];
	}
	add_contrast_row(table, &rest, "", "everything else");
	table_print(table);
	if (result->apart.summary->lines->len)
		print_long_polls(catalog, &result->apart);
	if (result->all.walked < result->all.count)
		printf("Sums are estimated from the paths of %s requests.\n",
		       COUNT(result->all.walked));
}
