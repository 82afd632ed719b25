// SPDX-License-Identifier: GPL-2.0-only
/* -F: which pattern applies to which file, and when. */
#include "capture/probes/functions.h"

#include "base/units.h"
#include "capture/mappings.h"

#define DEFAULT_BUDGET 50000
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
	{},
};

/* The batch that is still being filled. */
static struct probe_batch *open_batch(struct probed_file *file)
{
	struct probe_batch *last =
		file->batches->len ? file->batches->pdata[file->batches->len - 1] : NULL;

	return last && !last->closed ? last : probe_batch_create(file);
}

static int apply(struct functions *functions, struct pattern *pattern, struct image *image)
{
	int err = arch_check(image);

	if (g_ptr_array_find(pattern->images, image, NULL))
		return 0;
	if (err) {
		if (!pattern->obstacle)
			pattern->obstacle = g_strdup(failure());
		return err;
	}
	g_ptr_array_add(pattern->images, image);
	select_functions(open_batch(probed_file_of(functions, image)), pattern);
	return 0;
}

static bool applies_to(const struct functions *functions, const struct pattern *pattern,
		       struct image *image, const char *path)
{
	return pattern->binary ? pattern_names_file(pattern, path) :
				 g_ptr_array_find(functions->programs, image, NULL);
}

/* A file that a chosen process has loaded, or is about to. */
static void consider(struct functions *functions, struct image *image, const char *path)
{
	if (image_is_program(image) && !g_ptr_array_find(functions->programs, image, NULL))
		g_ptr_array_add(functions->programs, image);
	for (guint i = 0; i < functions->patterns->len; i++)
		if (applies_to(functions, functions->patterns->pdata[i], image, path))
			apply(functions, functions->patterns->pdata[i], image);
}

static void consider_mapping(void *context, u32 pid, const struct mapping *mapping)
{
	if (mapping->image)
		consider(context, mapping->image, mapping->path);
}

static void consider_process(void *pid, void *unused, void *context)
{
	struct functions *functions = context;

	mappings_for_each(capture_mappings(functions->capture), KEY_INT(pid), monotonic_ns(),
			  consider_mapping, functions);
}

static void consider_program(void *context, const char *path)
{
	struct functions *functions = context;
	struct image *image;

	if (!mappings_open(capture_mappings(functions->capture), path, &image) &&
	    image_is_program(image))
		consider(functions, image, path);
}

struct named_binary {
	struct functions *functions;
	struct pattern *pattern;
};

static void apply_to_path(void *context, const char *path)
{
	const struct named_binary *named = context;
	struct image *image;
	int err = mappings_open(capture_mappings(named->functions->capture), path, &image);

	if (!err)
		apply(named->functions, named->pattern, image);
	else if (err != -ENOENT && !strcmp(path, named->pattern->binary) &&
		 !named->pattern->obstacle)
		named->pattern->obstacle = g_strdup(failure());
}

/* Returns whether the command is there to run other programs. */
static bool consider_command(struct functions *functions)
{
	const struct command *command = &functions->capture->command;
	struct image *image = NULL;

	if (!mappings_open(capture_mappings(functions->capture), command->path, &image))
		consider(functions, image, command->path);
	if (image && !locate_is_launcher(image))
		return false;
	locate_arguments(command, !image, consider_program, functions);
	return true;
}

static int check_pattern(const struct functions *functions, const struct pattern *pattern)
{
	const struct capture *capture = functions->capture;
	g_autofree char *why = NULL;
	bool has_near;

	if (pattern->probed)
		return 0;
	if (pattern->matched)
		return capture->dry_run ?
			       0 :
			       fail(-EOPNOTSUPP, "-F: nothing that matches '%s' can be probed: %s",
				    pattern->glob, pattern->obstacle ?: "see --dry-run");
	if (pattern->obstacle)
		return fail(-ENOEXEC, "-F: %s", pattern->obstacle);
	if (!pattern->images->len)
		return pattern->binary || capture->command.argv || capture->launch_glob ?
			       0 :
			       fail(-EUSAGE, "-F %s: say in which file, as BINARY:%s",
				    pattern->glob, pattern->glob);
	why = pattern_explain(pattern, &has_near);
	if (!pattern->binary && functions->has_launcher && !has_near)
		return 0;
	return fail(-ENOENT, "-F: %s", why);
}

/* Selects their functions in all files known so far. On failure the patterns are left out. */
static int add_patterns(struct functions *functions, const GPtrArray *texts)
{
	struct capture *capture = functions->capture;
	guint first = functions->patterns->len;
	int err = arch_check_calls("-F");
	struct pattern *pattern;

	for (guint i = 0; !err && i < texts->len; i++)
		if (!(err = pattern_create(texts->pdata[i], &pattern)))
			g_ptr_array_add(functions->patterns, pattern);
	if (!err && capture->command.argv)
		functions->has_launcher = consider_command(functions);
	if (!err && capture->launch_glob)
		locate_launches(capture, consider_program, functions);
	if (!err)
		g_hash_table_foreach(capture->processes, consider_process, functions);
	for (guint i = first; !err && i < functions->patterns->len; i++) {
		pattern = functions->patterns->pdata[i];
		if (pattern->binary && (!pattern->images->len || capture->command.argv))
			locate_binary(capture, functions->programs, pattern, apply_to_path,
				      &(struct named_binary){ functions, pattern });
		err = check_pattern(functions, pattern);
	}
	if (err)
		g_ptr_array_set_size(functions->patterns, first);
	return err;
}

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
	if (attach_selected(functions, needed_since))
		capture_note(functions->capture, "calls are missing: %s", failure());
}

static void file_mapped(void *context, u32 pid, const struct mapping *mapping)
{
	struct functions *functions = context;

	if (!functions->patterns->len)
		return;
	consider(functions, mapping->image, mapping->path);
	attach_or_note(functions, mapping->since ?: monotonic_ns());
}

static void launch_held(void *context, struct image *image)
{
	consider(context, image, image_path(image));
	attach_or_note(context, 0);
}

static void hold_launches(struct functions *functions)
{
	struct capture *capture = functions->capture;

	if (functions->hold || !capture->backend ||
	    (!capture->launch_glob && !functions->has_launcher))
		return;
	if (launch_hold_create(capture, launch_held, functions, &functions->hold) &&
	    capture->launch_glob)
		capture_note(capture, "a launch of a new file cannot be held for its probes: %s",
			     failure());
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

u64 functions_probe_budget(struct capture *capture)
{
	return ((struct functions *)capture_state(capture, &functions_feature))->budget;
}

static void tell_unmatched(struct functions *functions)
{
	for (guint i = 0; i < functions->patterns->len; i++) {
		const struct pattern *pattern = functions->patterns->pdata[i];
		bool dry_run = functions->capture->dry_run, has_near;
		g_autofree char *why = NULL;

		if (pattern->matched)
			continue;
		if (pattern->obstacle)
			why = g_strdup(pattern->obstacle);
		else if (pattern->images->len)
			why = pattern_explain(pattern, &has_near);
		else
			why = g_strdup_printf("%s was not %s", pattern->binary ?: "its program",
					      dry_run ? "found" : "loaded");
		capture_note(functions->capture, "-F %s %s: %s", pattern->text,
			     dry_run ? "would have to wait for a file that is loaded later" :
				       "matched nothing",
			     why);
	}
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
	hits_init(functions);
	err = parse_budget(functions, functions->budget_text);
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
		tell_unmatched(functions);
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

static bool switch_off_matching(struct probed_file *file, const struct pattern *pattern)
{
	bool any = false;

	for (guint i = 0; i < file->functions->len; i++) {
		struct function *function = file->functions->pdata[i];

		if (function->off || !function_matches(function, pattern))
			continue;
		function_switch_off(function);
		any = true;
	}
	return any;
}

static void note_path(void *context, const char *path)
{
	const struct named_binary *named = context;
	struct image *image;

	if (!mappings_open(capture_mappings(named->functions->capture), path, &image))
		g_ptr_array_add(named->pattern->images, image);
}

static int disable(struct functions *functions, const char *text)
{
	struct pattern *pattern;
	int err = pattern_create(text, &pattern);
	bool any = false;

	if (err)
		return err;
	if (pattern->binary)
		locate_binary(functions->capture, functions->programs, pattern, note_path,
			      &(struct named_binary){ functions, pattern });
	for (guint i = 0; i < functions->files->len; i++) {
		struct probed_file *file = functions->files->pdata[i];

		if (!pattern->binary || pattern_names_file(pattern, image_path(file->image)) ||
		    g_ptr_array_find(pattern->images, file->image, NULL))
			any |= switch_off_matching(file, pattern);
	}
	for (guint i = functions->patterns->len; i--;) {
		if (strcmp(((struct pattern *)functions->patterns->pdata[i])->text, text))
			continue;
		g_ptr_array_remove_index(functions->patterns, i);
		any = true;
	}
	pattern_destroy(pattern);
	functions->has_idle_points = true;
	return any ? 0 : fail(-ENOENT, "-F %s: no such function is being timed", text);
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
	int err = parse_budget(functions, asked->budget_text);

	if (err || !asked->texts)
		return err;
	if (!enable) {
		for (guint i = 0; !err && i < asked->texts->len; i++)
			err = disable(functions, asked->texts->pdata[i]);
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

	g_clear_pointer(&functions->hold, launch_hold_destroy);
	for (guint file = 0; file < functions->files->len; file++)
		for (guint at = 0; (batch = nth_batch(functions, file, at)); at++)
			tell_lateness(capture, batch);
	tell_unmatched(functions);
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
}

static const struct feature functions_feature = {
	.order = FEATURE_SOURCE,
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
