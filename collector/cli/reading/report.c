// SPDX-License-Identifier: GPL-2.0-only
#include "base/units.h"
#include "cli/reading/html_report.h"
#include "cli/reading_calls.h"
#include "output/calls/calls_json.h"
#include "output/calls/calls_text.h"
#include "output/failed_runs.h"
#include "output/format/terminal.h"
#include "output/heap_report.h"
#include "output/path/path_json.h"
#include "output/path/path_text.h"
#include "output/path/requests.h"
#include "output/path/whatif.h"
#include "output/reasons/oom_kills.h"
#include "output/reasons/unseen_reasons.h"
#include "output/system/threads.h"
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

struct findings {
	const struct query *query;
	GPtrArray *failed_runs;
	GPtrArray *functions;
	GArray *threads;
	struct explanation *path; /* NULL if nothing is known of any thread */
	struct explanation *service; /* of all requests; NULL unless there is one under load */
	struct whatif *whatif; /* may be NULL */
	bool service_leads;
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
	const struct explanation *path = findings->path;
	g_autofree char *label = thread_label(findings->query->catalog, path->subject.span.thread);
	g_autofree char *title = subject_title(&path->subject);

	print_heading("Critical path of %s, %s   %s", label, title, DURATION(path->summary->ns));
	path_print_lines(path->summary);
	path_print_footer(path, false);
	unseen_reasons_print(findings->query->catalog, path->summary);
	putchar('\n');
}

static void print_service(const struct findings *findings)
{
	const struct explanation *service = findings->service;

	request_groups_print(findings->query, ROWS_SHOWN);
	putchar('\n');
	path_print_contrast(service);
	putchar('\n');
	print_heading("All %s requests, summed   %s", COUNT(service->subject.count),
		      DURATION(service->summary->ns));
	path_print_lines(service->summary);
	path_print_totals(service->summary);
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
	const char *function = findings->path ? findings->path->subject.function : NULL;
	g_autofree char *quoted = function ? g_shell_quote(function) : NULL;
	bool of_request = findings->path && findings->path->subject.socket;
	g_autofree char *path =
		function   ? g_strdup_printf("path --func %s --all, ", quoted) :
		of_request ? g_strdup("path --request ID, ") :
			     g_strdup(findings->path ? "path --segments, whatif, " : "");

	print_line("Next: wakeline %s%s%sthreads, %s%ssyscalls, io, cpus or view",
		   findings->query->requests->whole->len ? "requests, " : "", path,
		   findings->query->trace->events[WL_EV_CPU_SAMPLE] ? "profile, " : "",
		   findings->functions->len ? "funcs, " : "", findings->heap.sites ? "heap, " : "");
}

static void print_text(const struct findings *findings)
{
	const struct timeline *timeline = findings->query->timeline;
	const struct trace *trace = timeline->trace;

	pager_start();
	printf("%s recorded, %s events, %s lost%s\n\n", DURATION(timeline->end - timeline->start),
	       COUNT(count_events(trace)), COUNT(trace->lost),
	       MISSED_SWITCHES(states_missed_switches(timeline->states)));
	print_losses(trace);
	oom_kills_print(timeline->catalog);
	failed_runs_print(timeline->catalog, findings->failed_runs);
	if (findings->service && findings->service_leads)
		print_service(findings);
	if (findings->path) {
		print_path(findings);
		if (findings->whatif)
			whatif_print_brief(findings->whatif);
		if (findings->service && !findings->service_leads)
			print_service(findings);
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
	const struct timeline *timeline = findings->query->timeline;
	struct json *json = json_begin_answer();

	json_put_uint(json, "duration_ns", timeline->end - timeline->start);
	json_put_uint(json, "events", count_events(timeline->trace));
	json_put_uint(json, "lost", timeline->trace->lost);
	json_put_uint(json, "missed_switches", states_missed_switches(timeline->states));
	json_put_bool(json, "complete", trace_is_complete(timeline->trace));
	oom_kills_json(json, timeline->catalog);
	failed_runs_json(json, findings->failed_runs);
	if (findings->service) {
		json_begin_object(json, "requests");
		json_put_bool(json, "leads", findings->service_leads);
		request_groups_json(json, findings->query);
		path_bands_json(json, findings->service);
		json_end_object(json);
	}
	if (findings->path) {
		g_autofree char *title = subject_title(&findings->path->subject);

		json_begin_object(json, "path");
		json_put_string(json, "title", title);
		json_put_string(json, "function", findings->path->subject.function);
		subject_json(json, findings->path);
		path_summary_json(json, findings->path->summary, 0);
		deadline_json(json, findings->path, 0);
		json_end_object(json);
	}
	if (findings->whatif)
		candidates_json(json, findings->whatif->candidates);
	threads_json(json, timeline->catalog, findings->threads, 0);
	unseen_reasons_json(json, timeline->catalog);
	functions_json(json, findings->functions, 0);
	if (findings->heap.sites) {
		json_begin_object(json, "heap");
		heap_report_json(json, &findings->heap, 0);
		json_end_object(json);
	}
	json_end_answer(json);
}

static int show(const struct reading *reading, struct query *query)
{
	enum service_rank rank = service_rank(query);
	struct findings findings = {
		.query = query,
		.service_leads = rank == SERVICE_FIRST,
		.failed_runs =
			failed_runs_find(query->catalog, query->syscall_stats, query->fatal_stacks),
		.functions = call_stats_functions(query->call_stats, BY_WALL),
		.threads = thread_rows(query, THREADS_BY_RUNNING),
		.heap = { .heap = query->heap, .end = query->timeline->end },
	};
	struct subject subject;
	int err = 0;

	if (query->heap && trace_group_events(reading->trace, WL_GROUP_BIT(HEAP)))
		findings.heap.sites = heap_report_sites(query->heap, 0);
	if (!findings.threads->len && reading_has_ids(reading))
		err = fail_no_such_thread(reading);
	else if (subject_of_report(query, &subject))
		err = explanation_create(query, &subject, EXPLAIN_SUMMARY, PATH_SUMMARY_LINES,
					 &findings.path);
	if (findings.path)
		findings.whatif = whatif_create_brief(query, &subject);
	if (!err && rank != SERVICE_NONE)
		err = explanation_of_requests(query, false, ROWS_SHOWN, &findings.service);
	err = err ?: thread_rows_add_reasons(query, findings.threads);
	if (!err)
		(reading->json ? print_json : print_text)(&findings);

	g_clear_pointer(&findings.heap.sites, g_ptr_array_unref);
	whatif_destroy(findings.whatif);
	explanation_destroy(findings.service);
	explanation_destroy(findings.path);
	g_array_unref(findings.threads);
	g_ptr_array_unref(findings.functions);
	g_ptr_array_unref(findings.failed_runs);
	return err;
}

static int answer(struct reading *reading, void *data)
{
	const struct report_options *options = data;
	__autoquery struct query *query = NULL;
	int err;

	if (options->html)
		return html_report_write(reading, options->html);
	/* What is allocated makes sense only from the start. */
	query = reading_query(reading,
			      NEED_OUTLIER | NEED_SYSCALL_STATS | NEED_FATAL_STACKS |
				      (reading->json ? NEED_PATH_PROFILES : 0) |
				      (reading_has_window(reading) ? 0 : NEED_PREDICTIONS) |
				      (reading->window.from ? 0 : NEED_HEAP));
	err = query_load(query) ?: reading_check_window(reading);
	return err ?: show(reading, query);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	return reading_run(verb, argc, argv, specs, &(struct report_options){}, answer);
}

static const struct verb report_verb = {
	.name = "report",
	.section = VERB_ANSWERS,
	.priority = 1,
	.summary = "the summary to read first: what was slow, and why",
	.examples = "  wakeline report\n"
		    "  wakeline report --html report.html\n",
	.run = run,
};
REGISTER_VERB(report_verb);
