// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/slow_thing.h"
#include "base/units.h"
#include "cli/html_report.h"
#include "cli/reading_calls.h"
#include "cli/reading_states.h"
#include "output/calls_json.h"
#include "output/calls_text.h"
#include "output/failed_runs.h"
#include "output/heap_report.h"
#include "output/path_json.h"
#include "output/path_text.h"
#include "output/terminal.h"
#include "output/threads.h"
#include "trace/schema.h"

#define ROWS_SHOWN 6
#define HEAP_STACKS_SHOWN 3
#define HEAP_FRAMES_SHOWN 5

struct report_options {
	const char *html;
};

static const struct option_spec specs[] = {
	OPTION(0, "html", "FILE", option_string, struct report_options, html,
	       "write it as one page that opens from disk"),
	{},
};

/* The analyses, which all join one pass. */
struct analyses {
	struct thread_filter filter;
	struct timeline *timeline;
	struct calls *calls;
	struct call_store *store;
	struct call_stats *stats;
	struct paths *paths;
	struct syscall_stats *syscalls;
	struct heap *heap; /* NULL with a window that leaves out the start */
};

struct findings {
	const struct analyses *from;
	GPtrArray *failed_runs;
	GPtrArray *functions;
	GArray *threads;
	struct slow_thing slow;
	struct path_summary *path; /* NULL if nothing is known of any thread */
	struct heap_report heap; /* no sites if the heap was not recorded */
};

static u64 count_events(const struct trace *trace)
{
	return trace_group_events(trace, WL_GROUP_BIT(META) - 1);
}

static void print_losses(const struct trace *trace)
{
	const struct loss *first = (const struct loss *)trace->losses->data;
	u64 end = 0;

	if (!trace->losses->len)
		return;
	for (guint i = 0; i < trace->losses->len; i++)
		end = MAX(end, first[i].end);
	printf("Events are missing in %s place%s between %s and %s; 'wakeline info' lists them.\n\n",
	       COUNT(trace->losses->len), trace->losses->len == 1 ? "" : "s",
	       DURATION(first->start), DURATION(end));
}

static void print_path(const struct findings *findings)
{
	const struct slow_thing *slow = &findings->slow;
	g_autofree char *label =
		thread_label(findings->from->timeline->catalog, slow->query.thread);

	print_heading("Critical path of %s, %s   %s", label, slow->title,
		      DURATION(findings->path->ns));
	path_print_lines(findings->path);
	path_print_footer(findings->path, false);
	putchar('\n');
}

static void print_heap(struct heap_report heap)
{
	guint growing = 0;

	while (growing < heap.sites->len &&
	       ((const struct heap_site *)heap.sites->pdata[growing])->trend != HEAP_STEADY)
		growing++;
	heap.max_stacks = CLAMP(growing, 1, HEAP_STACKS_SHOWN);
	heap.max_frames = HEAP_FRAMES_SHOWN;
	print_heading("Heap");
	heap_report_print(&heap);
	putchar('\n');
}

static void print_next_steps(const struct findings *findings)
{
	const char *function = findings->slow.function;
	g_autofree char *quoted = function ? g_shell_quote(function) : NULL;
	g_autofree char *path = function ? g_strdup_printf("path --func %s --all, ", quoted) :
					   g_strdup(findings->path ? "path --segments, " : "");

	print_line("Next: wakeline %sthreads, %s%ssyscalls, io, cpus or view", path,
		   findings->functions->len ? "funcs, " : "", findings->heap.sites ? "heap, " : "");
}

static void print_text(const struct findings *findings)
{
	const struct timeline *timeline = findings->from->timeline;
	const struct trace *trace = timeline->trace;

	pager_start();
	printf("%s recorded, %s events, %s lost\n\n", DURATION(timeline->end - timeline->start),
	       COUNT(count_events(trace)), COUNT(trace->lost));
	print_losses(trace);
	failed_runs_print(timeline->catalog, findings->failed_runs);
	if (findings->path) {
		print_path(findings);
		print_heading("Threads");
		threads_print(timeline->catalog, findings->threads, ROWS_SHOWN, false);
		putchar('\n');
	}
	if (findings->functions->len) {
		print_heading("Functions");
		functions_print(findings->functions, COLUMNS_TIMES, ROWS_SHOWN);
		putchar('\n');
	}
	if (findings->heap.sites)
		print_heap(findings->heap);
	print_next_steps(findings);
}

static void print_json(const struct findings *findings)
{
	const struct timeline *timeline = findings->from->timeline;
	struct json *json = json_begin_answer();

	json_put_uint(json, "duration_ns", timeline->end - timeline->start);
	json_put_uint(json, "events", count_events(timeline->trace));
	json_put_uint(json, "lost", timeline->trace->lost);
	json_put_bool(json, "complete", trace_is_complete(timeline->trace));
	failed_runs_json(json, findings->failed_runs);
	if (findings->path) {
		json_begin_object(json, "path");
		json_put_string(json, "title", findings->slow.title);
		json_put_string(json, "function", findings->slow.function);
		thread_identity_json(json, timeline->catalog, findings->slow.query.thread);
		json_put_uint(json, "start_ns", findings->slow.query.from);
		json_put_uint(json, "end_ns", findings->slow.query.to);
		path_summary_json(json, findings->path, 0);
		json_end_object(json);
	}
	threads_json(json, timeline->catalog, findings->threads, 0);
	functions_json(json, findings->functions, 0);
	if (findings->heap.sites) {
		json_begin_object(json, "heap");
		heap_report_json(json, &findings->heap, 0);
		json_end_object(json);
	}
	json_end_answer(json);
}

static int show(const struct reading *reading, const struct analyses *from)
{
	struct findings findings = {
		.from = from,
		.failed_runs = failed_runs_find(from->timeline->catalog, from->syscalls),
		.functions = call_stats_functions(from->stats, BY_WALL),
		.threads = thread_rows(from->timeline, &from->filter, THREADS_BY_RUNNING),
		.heap = { .heap = from->heap, .end = from->timeline->end },
	};
	int err = 0;

	if (!reading_require_scheduling(reading, from->timeline) &&
	    slow_thing_find(from->paths, findings.functions, &from->filter, &findings.slow)) {
		findings.path = path_summary_create(from->paths);
		path_summary_add(findings.path, &findings.slow.query);
		path_summary_finish(findings.path, PATH_SUMMARY_LINES);
	}
	if (from->heap && trace_group_events(reading->trace, WL_GROUP_BIT(HEAP)))
		findings.heap.sites = heap_report_sites(from->heap, 0);
	if (!findings.threads->len && reading_has_ids(reading))
		err = fail_no_such_thread(reading);
	else
		err = spool_error(from->timeline->spool);
	if (!err)
		(reading->json ? print_json : print_text)(&findings);

	g_clear_pointer(&findings.heap.sites, g_ptr_array_unref);
	path_summary_destroy(findings.path);
	g_free(findings.slow.title);
	g_array_unref(findings.threads);
	g_ptr_array_unref(findings.functions);
	g_ptr_array_unref(findings.failed_runs);
	return err;
}

static int answer(struct reading *reading, void *data)
{
	const struct report_options *options = data;
	struct analyses all = { .filter = reading_filter(reading) };
	int err;

	if (options->html)
		return html_report_write(reading, options->html);
	all.timeline = timeline_create(reading->trace, PATH_KEEP);
	all.calls = calls_create(all.timeline);
	all.store = call_store_create(all.calls);
	all.stats = call_stats_create(all.calls, &all.filter, false);
	all.paths = paths_create(all.timeline, all.store);
	all.syscalls = syscall_stats_create(all.timeline, all.filter);
	if (!reading->window.from) {
		all.heap =
			heap_create(reading->trace, &(struct heap_options){ .filter = all.filter });
		heap_listen(all.heap, all.timeline);
	}
	err = reading_load(reading, all.timeline) ?: show(reading, &all);

	g_clear_pointer(&all.heap, heap_destroy);
	syscall_stats_destroy(all.syscalls);
	paths_destroy(all.paths);
	call_stats_destroy(all.stats);
	call_store_destroy(all.store);
	calls_destroy(all.calls);
	timeline_destroy(all.timeline);
	return err;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	return reading_run(verb, argc, argv, specs, &(struct report_options){}, answer);
}

static const struct verb report_verb = {
	.name = "report",
	.section = VERB_ANSWERS,
	.comes_first = true,
	.summary = "the summary to read first: what was slow, and why",
	.examples = "  wakeline report\n"
		    "  wakeline report --html report.html\n",
	.run = run,
};
REGISTER_VERB(report_verb);
