// SPDX-License-Identifier: GPL-2.0-only
#include "base/units.h"
#include "cli/reading_calls.h"
#include "cli/reading_states.h"
#include "output/path_json.h"
#include "output/path_text.h"
#include "output/terminal.h"

/* Read past the end of --time, for the wake-ups of the sleeps that it cuts. */
#define LOOKAHEAD_EVENTS 250000
#define CALL_UNSET UINT64_MAX

struct path_options {
	const char *function;
	const char *host;
	u64 call;
	u64 lines;
	bool all;
	bool wakeups_only;
	bool segments;
};

static const struct option_spec specs[] = {
	OPTION(0, "func", "NAME", option_string, struct path_options, function,
	       "the slowest call of this function or span, not a whole thread"),
	OPTION(0, "call", "N", option_count, struct path_options, call, "its Nth call, from 1"),
	OPTION(0, "all", NULL, option_flag, struct path_options, all,
	       "all its calls summed, and the slowest 1% against the median"),
	OPTION(0, "host", "NAME", option_string, struct path_options, host,
	       "of merged traces: look for the thread or call on this host"),
	OPTION(0, "wakeups-only", NULL, option_flag, struct path_options, wakeups_only,
	       "follow wake-ups, and not the data on sockets and pipes"),
	OPTION(0, "segments", NULL, option_flag, struct path_options, segments,
	       "list every segment in time order"),
	OPTION('n', "top", "N", option_count, struct path_options, lines,
	       "about this many lines in the summary (default 12; 0 for no limit)"),
	{},
};

struct question {
	struct reading *reading;
	const struct path_options *options;
	struct timeline *timeline;
	struct calls *calls;
	struct call_store *store;
	struct paths *paths;
	u64 events_past_window;
};

static bool wants(const void *context, const struct thread *thread)
{
	const struct question *question = context;
	const char *host = question->options->host;

	return reading_wants(question->reading, thread) &&
	       (!host || !strcmp(host, host_label(question->timeline->catalog, thread->host)));
}

static bool wants_leader(const void *context, const struct thread *thread)
{
	return thread->tid == thread->process->pid && wants(context, thread);
}

static unsigned int summary_lines(const struct path_options *options)
{
	return MIN(options->lines ?: UINT16_MAX, UINT16_MAX);
}

static int show_path(const struct question *question, struct path_query *query, const char *title)
{
	const struct path_options *options = question->options;
	g_autofree char *label = thread_label(question->timeline->catalog, query->thread);
	struct path_summary *summary = path_summary_create(question->paths);
	struct path *path = NULL;
	struct json *json;
	int err;

	query->wakeups_only = options->wakeups_only;
	path_summary_add(summary, query);
	path_summary_finish(summary, summary_lines(options));
	if (question->reading->json || options->segments)
		path = path_create(question->paths, query);
	err = spool_error(question->timeline->spool) ?: path ? spool_error(path->spool) : 0;
	if (!err && question->reading->json) {
		json = json_begin_answer();
		json_put_string(json, "function", options->function);
		json_put_uint(json, "lost", question->timeline->trace->lost);
		path_summary_json(json, summary, 0);
		path_json(json, question->paths, path, 0);
		json_end_answer(json);
	} else if (!err) {
		pager_start();
		print_heading("%s  %s   %s", label, title, DURATION(summary->ns));
		if (path)
			path_print_segments(question->paths, path);
		else
			path_print_lines(summary);
		path_print_footer(summary, !path);
	}
	path_destroy(path);
	path_summary_destroy(summary);
	return err;
}

static const struct thread *choose_thread(const struct question *question)
{
	const struct reading *reading = question->reading;
	const struct thread *thread = paths_command_thread(question->paths);
	struct thread_filter leaders = { wants_leader, question }, any = { wants, question };

	if (thread && wants(question, thread))
		return thread;
	thread = reading->pids && !reading->tids ? paths_longest_thread(question->paths, &leaders) :
						   NULL;
	thread = thread ?: paths_longest_thread(question->paths, &any);
	if (thread && !reading_has_ids(reading))
		remark("note: no command was recorded, so this is the longest-lived thread; %s",
		       "-t TID chooses another");
	return thread;
}

static int answer_for_thread(const struct question *question)
{
	const struct window *window = &question->reading->window;
	int err = reading_require_scheduling(question->reading, question->timeline);
	const struct thread *thread = err ? NULL : choose_thread(question);
	g_autofree char *title = NULL;
	struct path_query query = {};
	const struct life *life;

	if (!thread)
		return err ?: fail_no_such_thread(question->reading);
	path_query_for_thread(question->paths, thread, &query);
	life = states_life(question->timeline->states, thread);
	if (window->from && life->start <= window->from)
		query.from = window->from;
	if (window->to <= life->end)
		query.to = window->to;
	if (query.from >= query.to)
		return fail(-ERANGE, "%s/%u did not live during the chosen time", thread->comm,
			    thread->tid);
	if (reading_has_window(question->reading))
		title = g_strdup_printf("from %s to %s", DURATION(query.from), DURATION(query.to));
	else
		title = path_thread_title(thread);
	return show_path(question, &query, title);
}

static int answer_for_all_calls(const struct question *question, const struct call_query *query)
{
	struct call_paths *result = call_paths_create(question->paths, question->store, query,
						      question->options->wakeups_only);
	struct json *json;

	if (!result)
		return fail_no_such_call(question->calls, query->name);
	path_summary_finish(result->all.summary, summary_lines(question->options));
	if (question->reading->json) {
		json = json_begin_answer();
		json_put_string(json, "function", query->name);
		json_put_uint(json, "lost", question->timeline->trace->lost);
		call_paths_json(json, result);
		json_end_answer(json);
	} else {
		pager_start();
		print_heading("%s, all %s calls   %s", query->name, COUNT(result->all.calls),
			      DURATION(result->all.summary->ns));
		path_print_lines(result->all.summary);
		if (result->all.calls > 1) {
			putchar('\n');
			path_print_contrast(result);
		}
		path_print_footer(result->all.summary, false);
	}
	call_paths_destroy(result);
	return spool_error(question->timeline->spool);
}

static int answer_for_function(const struct question *question)
{
	const struct path_options *options = question->options;
	struct call_query query = { options->function, wants, question };
	g_autofree char *title = NULL;
	struct stored_call call;
	u64 count;

	if (!calls_tree(question->calls)->nodes->len && !reading_has_window(question->reading))
		return fail_no_calls(question->reading->trace);
	if (options->all)
		return answer_for_all_calls(question, &query);
	if (options->call == CALL_UNSET)
		count = call_store_slowest(question->store, &query, &call);
	else
		count = call_store_nth(question->store, &query, options->call, &call);
	if (!count)
		return fail_no_such_call(question->calls, options->function);
	if (options->call != CALL_UNSET && options->call > count)
		return fail(-ERANGE, "--call %" PRIu64 ": %s has only %s", options->call,
			    options->function, COUNT(count));
	if (options->call != CALL_UNSET)
		title = g_strdup_printf("%s, call %s of %s", options->function,
					COUNT(options->call), COUNT(count));
	else if (count > 1)
		title = g_strdup_printf("%s, slowest of %s calls", options->function, COUNT(count));
	else
		title = g_strdup(options->function);
	if (call.flags & CALL_CUT)
		remark("note: only a part of this call is in the trace");
	return show_path(question, &(struct path_query){ call.thread, call.start, call.end },
			 title);
}

static void stop_past_window(void *context, const struct event *ev)
{
	struct question *question = context;

	if (ev->time > question->reading->window.to &&
	    ++question->events_past_window == LOOKAHEAD_EVENTS)
		question->timeline->stop = true;
}

static int check_options(const struct reading *reading, const struct path_options *options)
{
	if (!options->function && (options->all || options->call != CALL_UNSET))
		return fail(-EUSAGE, "--%s needs --func NAME", options->all ? "all" : "call");
	if (options->all && (options->segments || options->call != CALL_UNSET))
		return fail(-EUSAGE, "--all sums every call: leave out --call and --segments");
	if (!options->call)
		return fail(-EUSAGE, "--call counts from 1");
	if (!options->function && reading->tids && reading->tids->len > 1)
		return fail(-EUSAGE, "a path belongs to one thread: give -t one id");
	return 0;
}

static int check_host(struct catalog *catalog, const char *name)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (u32 host = 0; name && host < catalog->nr_hosts; host++) {
		if (!strcmp(name, host_label(catalog, host)))
			return 0;
		g_string_append_printf(known, "%s%s", host ? ", " : "", host_label(catalog, host));
	}
	return name ? fail(-ENOENT, "--host: the trace has no '%s', only %s", name, known->str) : 0;
}

static int answer(struct reading *reading, void *data)
{
	struct question question = { .reading = reading, .options = data };
	struct timeline_listener lookahead = { WL_KERNEL_GROUPS, stop_past_window,
					       .context = &question };
	int err = check_options(reading, question.options);

	if (err)
		return err;
	question.timeline = timeline_create(reading->trace, PATH_KEEP);
	question.calls = calls_create(question.timeline);
	question.store = call_store_create(question.calls);
	question.paths = paths_create(question.timeline, question.store);
	if (!question.options->function && reading->window.to != UINT64_MAX) {
		trace_set_window(reading->trace, reading->window.from, UINT64_MAX);
		timeline_listen(question.timeline, &lookahead);
	}
	err = reading_load(reading, question.timeline);
	err = err ?: check_host(reading->trace->catalog, question.options->host);
	if (!err)
		err = question.options->function ? answer_for_function(&question) :
						   answer_for_thread(&question);
	paths_destroy(question.paths);
	call_store_destroy(question.store);
	calls_destroy(question.calls);
	timeline_destroy(question.timeline);
	return err;
}

static int run(const struct verb *verb, int argc, char **argv)
{
	struct path_options options = { .call = CALL_UNSET, .lines = PATH_SUMMARY_LINES };

	return reading_run(verb, argc, argv, specs, &options, answer);
}

static const struct verb path_verb = {
	.name = "path",
	.section = VERB_ANSWERS,
	.summary = "the critical path: what a thread or a call really waited for",
	.examples = "  wakeline path                          the recorded command\n"
		    "  wakeline path -t 1234 --time 2s,3s     one thread, for one second\n"
		    "  wakeline path --func fetch_page        the slowest call\n"
		    "  wakeline path --func fetch_page --all  what makes the slow calls slow\n"
		    "  wakeline path -i client.data -i server.data\n",
	.run = run,
};
REGISTER_VERB(path_verb);
