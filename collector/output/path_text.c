// SPDX-License-Identifier: GPL-2.0-only
#include "output/path_text.h"

#include "analysis/waits.h"
#include "base/text.h"
#include "base/units.h"
#include "output/table.h"
#include "output/terminal.h"

#define TEXT_COLUMN 28
#define TITLE_COLUMNS 60
#define CONTRAST_ROWS 6
#define PIDS_OFFERED 4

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
	for (guint i = 0; i < summary->lines->len; i++) {
		const struct path_line *line = &g_array_index(summary->lines, struct path_line, i);
		double percent = 100.0 * (double)line->ns / (double)summary->ns;

		printf("%11s ", DURATION(line->ns));
		if (percent < 0.5)
			printf(" <1%%  ");
		else
			printf("%3.0f%%  ", percent);
		print_what(line->state, line->inferred, line->text);
		for (guint n = 0; n < line->notes->len; n++) {
			g_autofree char *note = text_printable(line->notes->pdata[n]);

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

/* With fewer threads, the lines' notes have said it all. */
static void print_route(struct catalog *catalog, const struct path_summary *summary)
{
	g_autofree char *text = route_text(catalog, &summary->route);
	g_autofree char *printable = text_printable(text);

	if (summary->route.length > 2 && summary->route.ns >= summary->ns / 20)
		printf("Route to the longest segment: %s\n", printable);
}

void path_print_footer(const struct path_summary *summary, bool offer_segments)
{
	const struct timeline *timeline = paths_timeline(summary->paths);
	u64 lost = timeline->trace->lost, links = summary->inferred_links;

	putchar('\n');
	print_route(timeline->catalog, summary);
	printf("%s event%s lost · %s link%s inferred%s", COUNT(lost), lost == 1 ? "" : "s",
	       COUNT(links), links == 1 ? "" : "s", links ? " (~)" : "");
	if (paths_clock_error(summary->paths))
		printf(" · clocks agree within %s", DURATION(paths_clock_error(summary->paths)));
	if (offer_segments)
		printf(" · --segments lists all %s", COUNT(summary->nr_segments));
	putchar('\n');
	print_advice(summary);
}

static void append_thread_at(GString *text, struct timeline *timeline, const char *before,
			     u32 thread, const struct wait *wait)
{
	g_autofree char *label = thread_label(timeline->catalog, timeline_thread(timeline, thread));

	g_string_append_printf(text, "%s%s", before, label);
	if (wait)
		wait_append(text, wait);
}

static void describe_segment(GString *text, struct paths *paths, const struct segment *segment)
{
	struct timeline *timeline = paths_timeline(paths);
	const char *role = segment->flags & SEGMENT_IN_TRANSIT ? "; sent by " : "; woken by ";
	struct disk_wait disk;
	struct wait wait;

	segment_wait(paths, segment, &wait);
	append_thread_at(text, timeline, "", segment->thread, &wait);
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
}

/* Not a table, which would hold them all in memory. */
void path_print_segments(struct paths *paths, const struct path *path)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct segment segment;

	printf("%s%14s %10s  %-9s thread%s\n", terminal_style(STYLE_BOLD), "start (s)", "length",
	       "state", terminal_style(STYLE_PLAIN));
	for (u64 i = 0; path_segment(path, i, &segment); i++) {
		g_string_truncate(text, 0);
		describe_segment(text, paths, &segment);
		printf("%4" PRIu64 ".%09" PRIu64 " %10s  ", segment.start / NSEC_PER_SEC,
		       segment.start % NSEC_PER_SEC, DURATION(segment.end - segment.start));
		print_what(segment.state, segment.flags & SEGMENT_INFERRED, text->str);
	}
}

static void add_contrast_row(struct table *table, const struct contrast *row, const char *state)
{
	bool adds = row->tail_ns >= row->median_ns;

	table_duration(table, row->tail_ns);
	table_duration(table, row->median_ns);
	table_cell(table, "%c%s", adds ? '+' : '-',
		   DURATION(adds ? row->tail_ns - row->median_ns : row->median_ns - row->tail_ns));
	table_cell(table, "%s", state);
	table_cell(table, "%s", row->text);
}

void path_print_contrast(const struct call_paths *result)
{
	struct table *table = table_create(">  slowest", ">median", ">difference", "", "", NULL);
	struct contrast rest = { .text = "everything else",
				 .tail_ns = result->tail.mean_ns,
				 .median_ns = result->median.mean_ns };

	print_heading("The slowest 1%% (%s call%s, %s%s) against the median (%s)",
		      COUNT(result->tail.calls), result->tail.calls == 1 ? "" : "s",
		      DURATION(result->tail.mean_ns), result->tail.calls == 1 ? "" : " on average",
		      DURATION(result->median.mean_ns));
	for (guint i = 0; i < MIN(result->contrasts->len, CONTRAST_ROWS); i++) {
		const struct contrast *row = &g_array_index(result->contrasts, struct contrast, i);

		if (row->tail_ns <= row->median_ns + result->tail.mean_ns / 100)
			break;
		add_contrast_row(table, row, state_names[row->state]);
		rest.tail_ns -= row->tail_ns;
		rest.median_ns -= row->median_ns;
	}
	add_contrast_row(table, &rest, "");
	table_print(table);
}
