// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/path_text.h"

#include "base/text.h"
#include "base/units.h"
#include "output/format/terminal.h"
#include "output/path/contrast.h"
#include "output/path/path_remarks.h"

#define TEXT_COLUMN 28
#define TITLE_COLUMNS 60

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

static void print_remarks(GPtrArray *remarks)
{
	for (guint i = 0; i < remarks->len; i++)
		print_line("%s", (const char *)remarks->pdata[i]);
	g_ptr_array_set_size(remarks, 0);
}

void path_print_totals(const struct path_summary *summary)
{
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);

	path_add_totals(summary, remarks);
	print_remarks(remarks);
}

void path_print_footer(const struct explanation *explanation, bool offer_segments)
{
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *quality = path_quality_text(explanation);

	putchar('\n');
	path_add_findings(explanation, remarks);
	print_remarks(remarks);
	fputs(quality, stdout);
	if (offer_segments)
		printf(" · --segments lists all %s", COUNT(explanation->summary->nr_segments));
	putchar('\n');
	path_add_advice(explanation->summary, remarks);
	print_remarks(remarks);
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

void path_print_contrast(const struct explanation *explanation)
{
	contrast_print(explanation->bands,
		       explanation->subject.kind == SUBJECT_REPLY ? "request" : "call");
}
