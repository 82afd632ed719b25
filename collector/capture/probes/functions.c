// SPDX-License-Identifier: GPL-2.0-only
/* -F as a feature of the capture: its options, and when probes are attached. */
#include "capture/probes/functions.h"

#include "base/units.h"
#include "capture/mappings/mappings.h"

#define DEFAULT_BUDGET 50000
#define DEFAULT_MAX_SLOWDOWN 20
#define LEARN_EVERY_NS (20 * NSEC_PER_MSEC)

static const struct feature functions_feature;

#define FUNCTIONS_OPTION(letter, name, value, set, member, help) \
	OPTION(letter, name, value, set, struct functions, member, help)

static const struct option_spec functions_specs[] = {
	FUNCTIONS_OPTION('F', "functions", "[BINARY:]GLOB", option_append, texts,
			 "time the functions that match [BINARY:]GLOB; repeatable"),
	FUNCTIONS_OPTION(0, "args", NULL, option_flag, args,
			 "with their integer arguments and results"),
	FUNCTIONS_OPTION(0, "fast-returns", NULL, option_flag, fast_returns,
			 "use uretprobes: cheaper, but exceptions and coroutines crash"),
	FUNCTIONS_OPTION(0, "probe-budget", "RATE|off", option_string, budget_text,
			 "drop a probe that fires more often each second (default 50k)"),
	FUNCTIONS_OPTION(0, "max-slowdown", "FACTOR|off", option_string, slowdown_text,
			 "drop the costliest probes of a thread slowed more (default 20)"),
	{},
};

#define for_each_open_batch(functions, batch)                                            \
	for (guint file_ = 0; file_ < (functions)->files->len; file_++)                  \
		for (guint at_ = 0; ((batch) = nth_batch(functions, file_, at_)); at_++) \
			if (!(batch)->closed)

static struct probe_batch *nth_batch(const struct functions *functions, guint file, guint index)
{
	const GPtrArray *batches = ((struct probed_file *)functions->files->pdata[file])->batches;

	return index < batches->len ? batches->pdata[index] : NULL;
}

/* needed_since is 0 unless a process is running the code already, unprobed. */
static int attach_selected(struct functions *functions, u64 needed_since)
{
	struct probe_batch *batch;
	const char *file;
	int err = 0;
	u32 line;

	for_each_open_batch(functions, batch)
		probe_batch_place_points(batch);
	for_each_open_batch(functions, batch) {
		batch->closed = true;
		batch->needed_since = needed_since;
		if (functions->capture->dry_run) {
			if (batch->functions->len)
				report_dry_run(batch);
			continue;
		}
		if (batch->points->len && !functions->meter)
			functions->meter = cost_meter_create();
		if (batch->points->len && !err)
			err = probe_batch_attach(batch, needed_since);
		if (!batch->functions->len)
			continue;
		report_attached(batch);
		/* Reading the debug information at the first hit would hold up the draining. */
		if (!needed_since)
			image_source_line(batch->file->image, 0, &file, &line);
	}
	if (functions->meter && !needed_since)
		cost_meter_read(functions->meter);
	return err;
}

static void attach_or_note(struct functions *functions, u64 needed_since)
{
	int err = attach_selected(functions, needed_since);

	if (err)
		capture_note(functions->capture, "calls are missing: %s", failure(err));
}

static void file_mapped(void *context, u32 pid, const struct mapping *mapping)
{
	struct functions *functions = context;

	if (!functions->patterns->len)
		return;
	consider_file(functions, mapping->image, mapping->path);
	if (functions->hold && image_is_program(mapping->image))
		launch_hold_beside(functions->hold, mapping->path);
	attach_or_note(functions, mapping->since ?: monotonic_ns());
}

static void launch_held(void *context, struct image *image)
{
	consider_file(context, image, image_path(image));
	attach_or_note(context, 0);
}

static void hold_launches(struct functions *functions)
{
	struct capture *capture = functions->capture;
	int err;

	if (functions->hold || !capture->backend ||
	    (!capture->launch_glob && !functions->has_launcher))
		return;
	err = launch_hold_create(capture, launch_held, functions, &functions->hold);
	if (err && capture->launch_glob)
		capture_note(capture, "a launch of a new file cannot be held for its probes: %s",
			     failure(err));
}

static int parse_budget(struct functions *functions, const char *text)
{
	if (!text)
		return 0;
	if (!strcmp(text, "off"))
		functions->budget = 0;
	else if (parse_count(text, &functions->budget) || !functions->budget)
		return fail(-EUSAGE,
			    "--probe-budget: '%s' is neither a rate, such as 200k, nor off", text);
	return 0;
}

/* Who gives --probe-budget has decided which probes to keep, so the default limit steps aside. */
static int parse_limits(struct functions *functions, const struct functions *asked)
{
	const char *text = asked->slowdown_text;
	int err = parse_budget(functions, asked->budget_text);
	double factor = 0;
	char *end;

	if (!err && text && strcmp(text, "off")) {
		factor = g_ascii_strtod(text, &end);
		if (*end || !(factor > 1))
			return fail(-EUSAGE,
				    "--max-slowdown: '%s' is neither a factor above 1 nor off",
				    text);
	}
	if (!err && (text || (asked->budget_text && !functions->has_own_slowdown)))
		uprobes_limit_slowdown(functions->capture, factor);
	functions->has_own_slowdown |= !err && text;
	return err;
}

u64 functions_probe_budget(struct capture *capture)
{
	return ((struct functions *)capture_state(capture, &functions_feature))->budget;
}

static int functions_plan(void *state, struct capture *capture)
{
	struct functions *functions = state;
	int err;

	functions->capture = capture;
	functions->budget = DEFAULT_BUDGET;
	functions->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_destroy);
	functions->files = g_ptr_array_new_with_free_func((GDestroyNotify)probed_file_destroy);
	functions->programs = g_ptr_array_new();
	functions->incidental = g_hash_table_new(NULL, NULL);
	functions->left_out = g_hash_table_new(NULL, NULL);
	hits_init(functions);
	uprobes_limit_slowdown(capture, DEFAULT_MAX_SLOWDOWN);
	err = parse_limits(functions, functions);
	if (!err && !functions->texts && !capture->is_session &&
	    (functions->args || functions->fast_returns))
		return fail(-EUSAGE, "%s goes with -F",
			    functions->args ? "--args" : "--fast-returns");
	if (err || !functions->texts)
		return err;
	capture->config.prompt = true;
	capture->groups |= WL_GROUP_BIT(CALL);
	err = add_patterns(functions, functions->texts);
	if (!err && capture->dry_run) {
		attach_selected(functions, 0);
		note_unmatched_patterns(functions);
	}
	return err;
}

static int functions_start(void *state, struct capture *capture)
{
	struct functions *functions = state;

	mappings_watch(capture_mappings(capture), file_mapped, functions);
	capture_subscribe(capture, &functions_feature, WL_EV_SCHED_PROCESS_EXIT);
	if (functions->patterns->len)
		hold_launches(functions);
	return attach_selected(functions, 0);
}

static bool functions_event(void *state, struct capture *capture, struct event *ev)
{
	hits_forget_thread(state, ev->tid);
	return true;
}

static void functions_process(void *state, struct capture *capture, u32 pid,
			      enum process_change change)
{
	hits_forget_process(state, pid);
}

static void functions_tick(void *state, struct capture *capture, u64 now)
{
	struct functions *functions = state;
	bool learn = now - functions->learned_at > LEARN_EVERY_NS;

	for (guint i = 0; (learn || functions->has_idle_points) && i < functions->files->len; i++) {
		if (functions->has_idle_points)
			remove_idle_points(functions->files->pdata[i]);
		learn_returns(functions->files->pdata[i]);
	}
	functions->has_idle_points = false;
	if (learn)
		functions->learned_at = now;
}

/* What a failed enable had selected is never attached. */
static void abandon_selected(struct functions *functions)
{
	struct probe_batch *batch;

	for_each_open_batch(functions, batch) {
		batch->closed = true;
		for (guint i = 0; i < batch->functions->len; i++)
			((struct function *)batch->functions->pdata[i])->off = true;
	}
}

static int functions_change(void *state, struct capture *capture, const void *options, bool enable)
{
	const struct functions *asked = options;
	struct functions *functions = state;
	int err = parse_limits(functions, asked);

	if (err || !asked->texts)
		return err;
	if (!enable) {
		for (guint i = 0; !err && i < asked->texts->len; i++)
			err = disable_pattern(functions, asked->texts->pdata[i]);
		return err;
	}
	if ((asked->args && !functions->args) ||
	    (asked->fast_returns && !functions->fast_returns)) {
		if (functions->files->len)
			return fail(
				-EUSAGE,
				"--args and --fast-returns hold for the whole session: give them to start");
		functions->args |= asked->args;
		functions->fast_returns |= asked->fast_returns;
	}
	err = add_patterns(functions, asked->texts);
	if (err) {
		abandon_selected(functions);
		return err;
	}
	hold_launches(functions);
	capture->groups |= WL_GROUP_BIT(CALL);
	return attach_selected(functions, 0);
}

static void tell_lateness(struct capture *capture, const struct probe_batch *batch)
{
	u64 live = batch->set ? MIN(uprobes_live_since(batch->set), monotonic_ns()) : 0;

	if (live && batch->needed_since && batch->functions->len)
		capture_note(
			capture,
			"%s ran for %s before its probes were in place, and calls in that time are missing; -F %s:GLOB places them beforehand",
			image_path(batch->file->image), DURATION(live - batch->needed_since),
			image_path(batch->file->image));
}

static void functions_finish(void *state, struct capture *capture)
{
	struct functions *functions = state;
	struct probe_batch *batch;

	g_clear_pointer(&functions->hold, launch_hold_finish);
	for (guint file = 0; file < functions->files->len; file++)
		for (guint at = 0; (batch = nth_batch(functions, file, at)); at++)
			tell_lateness(capture, batch);
	note_unmatched_patterns(functions);
}

static void functions_destroy(void *state)
{
	struct functions *functions = state;

	if (!functions->files)
		return;
	launch_hold_destroy(functions->hold);
	cost_meter_destroy(functions->meter);
	hits_release(functions);
	g_ptr_array_unref(functions->files);
	g_ptr_array_unref(functions->patterns);
	g_ptr_array_unref(functions->programs);
	g_hash_table_unref(functions->incidental);
	g_hash_table_unref(functions->left_out);
}

static const struct feature functions_feature = {
	.stage = STAGE_FUNCTIONS,
	.title = "Functions",
	.options = functions_specs,
	.state_size = sizeof(struct functions),
	.plan = functions_plan,
	.start = functions_start,
	.event = functions_event,
	.process = functions_process,
	.tick = functions_tick,
	.change = functions_change,
	.finish = functions_finish,
	.destroy = functions_destroy,
};
REGISTER_FEATURE(functions_feature);
