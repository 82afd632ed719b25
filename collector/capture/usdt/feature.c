// SPDX-License-Identifier: GPL-2.0-only
/* --probe: application probes, from probe.h or any other USDT header. */
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/mappings/mappings.h"
#include "capture/usdt/usdt.h"

static const struct option_spec probes_specs[] = {
	OPTION(0, "probe", "PROVIDER:NAME", option_append, struct probes, texts,
	       "application probes, from probe.h or USDT; globs; repeatable"),
	OPTION(0, "probe-level", "LEVEL", option_string, struct probes, level_text,
	       "only those up to error, warning, info or debug (the default)"),
	{},
};

static struct probe_request *request_for(const struct usdt_file *file, const struct usdt_site *site)
{
	const GPtrArray *requests = file->owner->requests;
	struct probe_request *chosen = NULL;

	for (guint i = 0; i < requests->len; i++) {
		struct probe_request *request = requests->pdata[i];

		if (site->level > request->level || !probe_request_names(request, file, site))
			continue;
		if (request->disables) {
			chosen = NULL;
			continue;
		}
		request->matched = true;
		if (!chosen || request->types->len)
			chosen = request;
	}
	return chosen;
}

static struct armed_site *arm(struct usdt_file *file, const struct usdt_site *site,
			      const struct probe_request *request)
{
	struct armed_site *armed = g_new0(struct armed_site, 1);

	armed->site = site;
	armed->file = file;
	armed->nr_operands = MIN(site->arguments->len, WL_UPROBE_MAX_VALUES);
	for (u32 i = 0; i < armed->nr_operands; i++) {
		armed->operands[i] = arch_parse_operand(file->image, site,
							&g_array_index(site->arguments,
								       struct usdt_argument, i));
		if (i < request->types->len)
			armed->operands[i].type = g_array_index(request->types, enum usdt_type, i);
	}
	return armed;
}

/* Fills in what the kernel needs. Fails if the note does not point at a probe. */
static int armed_site_plan(const struct armed_site *armed, struct uprobe_site *planned)
{
	const struct image *image = armed->file->image;
	const struct usdt_site *site = armed->site;

	*planned = (struct uprobe_site){ .record.nr_values = armed->nr_operands };
	if (!arch_takes_probes_of(image))
		return fail(-ENOEXEC, "%s is for another architecture", image_path(image));
	/* A breakpoint anywhere but on an instruction's first byte would corrupt the program. */
	if (!image_file_offset(image, site->address, &planned->offset) ||
	    !arch_is_nop(image, site->address))
		return fail(-ENOEXEC, "%s has no nop at 0x%" PRIx64 ", where its note says",
			    image_path(image), site->address);
	if (site->semaphore && (!image_file_offset(image, site->semaphore, &planned->semaphore) ||
				planned->semaphore % sizeof(u16)))
		return fail(-ENOEXEC, "its semaphore is not in the data of %s", image_path(image));
	for (u32 i = 0; i < armed->nr_operands; i++) {
		enum usdt_type type = armed->operands[i].type;

		planned->record.values[i] = armed->operands[i].value;
		if (type == USDT_STRING || type == USDT_INTEGER_OR_STRING)
			planned->record.strings |= 1U << i;
	}
	return 0;
}

/* The sites that are asked for and are not on yet. */
static GPtrArray *select_sites(struct usdt_file *file, GArray *planned)
{
	GPtrArray *selected = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < file->sites->len; i++) {
		const struct usdt_site *site = file->sites->pdata[i];
		const struct armed_site *earlier = g_hash_table_lookup(file->armed, site);
		struct probe_request *request = request_for(file, site);
		g_autofree struct armed_site *armed = NULL;
		struct uprobe_site plan;
		int err;

		if (!request || (earlier && !earlier->off))
			continue;
		armed = arm(file, site, request);
		err = armed_site_plan(armed, &plan);
		if (err) {
			if (!request->obstacle)
				request->obstacle = g_strdup_printf("%s:%s cannot be probed: %s",
								    site->provider, site->name,
								    failure(err));
			continue;
		}
		g_array_append_val(planned, plan);
		g_ptr_array_add(selected, g_steal_pointer(&armed));
	}
	return selected;
}

static void tell_selected(const struct usdt_file *file, const struct armed_set *set)
{
	const GPtrArray *sites = set->sites;
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct capture *capture = file->owner->capture;
	g_autofree char *summary = NULL;

	for (guint i = 0; i < sites->len; i++) {
		g_autofree char *name =
			usdt_full_name(((struct armed_site *)sites->pdata[i])->site);

		if (g_hash_table_contains(places, name))
			continue;
		g_ptr_array_add(names, name);
		g_hash_table_add(places, g_steal_pointer(&name));
	}
	summary = g_strdup_printf("%s probe%s of %s", COUNT(names->len), names->len == 1 ? "" : "s",
				  image_path(file->image));
	if (capture->dry_run) {
		struct planned_action *action = capture_would(capture, "enable %s", summary);

		for (guint i = 0; i < names->len; i++)
			planned_action_add(action, names->pdata[i], NULL);
		return;
	}
	capture_inform(capture, "enabled %s", summary);
}

/* needed_since is 0 unless a process is running the code already, unprobed. */
static int attach_file(struct usdt_file *file, u64 needed_since)
{
	g_autoptr(GArray) planned = g_array_new(FALSE, FALSE, sizeof(struct uprobe_site));
	g_autoptr(GPtrArray) sites = select_sites(file, planned);
	struct capture *capture = file->owner->capture;
	struct armed_set *set;
	int err = 0;

	if (!sites->len)
		return 0;
	set = g_new(struct armed_set, 1);
	*set = (struct armed_set){ g_ptr_array_ref(sites), NULL, needed_since };
	g_ptr_array_add(file->sets, set);
	if (!capture->dry_run)
		err = uprobes_attach(capture,
				     &(struct uprobe_set_config){
					     .image = file->image,
					     .sites = (struct uprobe_site *)planned->data,
					     .nr_sites = planned->len,
					     .in_background = needed_since,
					     .hit = usdt_take_hit,
					     .ops = &usdt_site_ops,
					     .context = set,
				     },
				     &set->uprobes);
	for (guint i = 0; i < sites->len; i++) {
		struct armed_site *armed = sites->pdata[i];

		armed->off = err;
		g_hash_table_insert(file->armed, (void *)armed->site, armed);
	}
	if (!err)
		tell_selected(file, set);
	return err;
}

static int attach_files(struct probes *probes, guint first, u64 needed_since)
{
	int err = 0;

	for (guint i = first; !err && i < probes->files->len; i++)
		err = attach_file(probes->files->pdata[i], needed_since);
	return err;
}

/* Files from this one on are new. */
static void attach_or_note(struct probes *probes, guint first, u64 needed_since)
{
	int err = attach_files(probes, first, needed_since);

	if (err)
		capture_note(probes->capture, "probes are missing: %s", failure(err));
}

static void file_mapped(void *context, u32 pid, const struct mapping *mapping)
{
	struct probes *probes = context;
	guint known = probes->files->len;

	if (!probes->requests->len || !mapping->image)
		return;
	usdt_file_of(probes, mapping->image);
	attach_or_note(probes, known, mapping->since ?: monotonic_ns());
}

static void launch_held(void *context, struct image *image)
{
	struct probes *probes = context;
	guint known = probes->files->len;

	usdt_add_program(probes, image);
	attach_or_note(probes, known, 0);
}

static int go_live(struct probes *probes)
{
	struct capture *capture = probes->capture;
	int err = 0;

	if (capture->launch_glob && !probes->hold)
		err = launch_hold_create(capture, launch_held, probes, &probes->hold);
	if (err)
		capture_note(capture, "a launch of a new file cannot be held for its probes: %s",
			     failure(err));
	return attach_files(probes, 0, 0);
}

/* Marks the requests that match, and those that meet an obstacle. Returns how many sites are new. */
static guint try_requests(struct probes *probes)
{
	g_autoptr(GArray) planned = g_array_new(FALSE, FALSE, sizeof(struct uprobe_site));

	for (guint i = 0; i < probes->files->len; i++)
		g_ptr_array_unref(select_sites(probes->files->pdata[i], planned));
	return planned->len;
}

static int add_requests(struct probes *probes, const struct probes *asked)
{
	guint first = probes->requests->len, nr_sites;
	struct probe_request *request;
	bool launches;
	int err = 0;

	for (guint i = 0; !err && i < asked->texts->len; i++)
		if (!(err = probe_request_create(asked->texts->pdata[i], asked->level_text,
						 &request)))
			g_ptr_array_add(probes->requests, request);
	launches = !err && usdt_find_files(probes);
	nr_sites = err ? 0 : try_requests(probes);
	for (guint i = first; !err && i < probes->requests->len; i++) {
		g_autofree char *why = NULL;
		bool may_come;

		request = probes->requests->pdata[i];
		may_come = request->file ? !request->file->images->len : launches;
		if (request->obstacle ? nr_sites : request->matched || may_come)
			continue;
		why = probe_request_explain(request, probes->files);
		err = fail(-ENOENT, "--probe %s: %s", request->text, why);
	}
	if (err)
		g_ptr_array_set_size(probes->requests, (int)first);
	return err;
}

static void tell_unmatched(const struct probes *probes)
{
	for (guint i = 0; i < probes->requests->len; i++) {
		const struct probe_request *request = probes->requests->pdata[i];
		g_autofree char *why = NULL;

		if (request->disables || (request->matched && !request->obstacle))
			continue;
		why = probe_request_explain(request, probes->files);
		capture_note(probes->capture, "--probe %s: %s", request->text, why);
	}
}

static int probes_plan(void *state, struct capture *capture)
{
	struct probes *probes = state;
	int err;

	probes->capture = capture;
	probes->requests = g_ptr_array_new_with_free_func((GDestroyNotify)probe_request_destroy);
	probes->files = g_ptr_array_new_with_free_func((GDestroyNotify)usdt_file_destroy);
	probes->symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (!probes->texts)
		return probes->level_text ? fail(-EUSAGE, "--probe-level goes with --probe") : 0;
	capture->config.prompt = true;
	capture->groups |= WL_GROUP_BIT(PROBE);
	err = add_requests(probes, probes);
	if (!err && capture->dry_run) {
		attach_files(probes, 0, 0);
		tell_unmatched(probes);
	}
	return err;
}

static int probes_start(void *state, struct capture *capture)
{
	struct probes *probes = state;

	mappings_watch(capture_mappings(capture), file_mapped, probes);
	return probes->requests->len ? go_live(probes) : 0;
}

static bool switch_off_matching(struct usdt_file *file, const struct probe_request *request)
{
	bool any = false;

	for (guint i = 0; i < file->sites->len; i++) {
		const struct armed_site *armed =
			g_hash_table_lookup(file->armed, file->sites->pdata[i]);

		if (armed && !armed->off && probe_request_names(request, file, armed->site)) {
			usdt_switch_off(file, armed->site);
			any = true;
		}
	}
	return any;
}

int usdt_disable(struct probes *probes, const char *text)
{
	struct probe_request *request;
	int err = probe_request_create(text, NULL, &request);
	bool any = false;

	if (err)
		return err;
	for (guint i = 0; i < probes->files->len; i++)
		any |= switch_off_matching(probes->files->pdata[i], request);
	for (guint i = probes->requests->len; i--;) {
		const struct probe_request *earlier = probes->requests->pdata[i];

		if (!strcmp(earlier->text, text) && !earlier->disables) {
			any = true;
			g_ptr_array_remove_index(probes->requests, i);
		}
	}
	if (!any) {
		probe_request_destroy(request);
		return fail(-ENOENT, "--probe %s: no such probe is enabled", text);
	}
	request->disables = true;
	g_ptr_array_add(probes->requests, request);
	return 0;
}

static int probes_change(void *state, struct capture *capture, const void *options, bool enable)
{
	const struct probes *asked = options;
	int err = 0;

	if (!asked->texts)
		return asked->level_text ? fail(-EUSAGE, "--probe-level goes with --probe") : 0;
	if (enable) {
		err = add_requests(state, asked) ?: go_live(state);
		capture->groups |= err ? 0 : WL_GROUP_BIT(PROBE);
		return err;
	}
	for (guint i = 0; !err && i < asked->texts->len; i++)
		err = usdt_disable(state, asked->texts->pdata[i]);
	return err;
}

static void tell_lateness(const struct usdt_file *file, const struct armed_set *set)
{
	u64 live = set->uprobes ? MIN(uprobes_live_since(set->uprobes), monotonic_ns()) : 0;
	const char *path = image_path(file->image);

	if (live && set->needed_since)
		capture_note(file->owner->capture,
			     "%s ran for %s before its probes were in place; --probe %s:%s", path,
			     DURATION(live - set->needed_since), path,
			     "PROVIDER:NAME places them beforehand");
}

static void probes_finish(void *state, struct capture *capture)
{
	struct probes *probes = state;

	g_clear_pointer(&probes->hold, launch_hold_finish);
	for (guint i = 0; i < probes->files->len; i++) {
		const struct usdt_file *file = probes->files->pdata[i];

		for (guint n = 0; n < file->sets->len; n++)
			tell_lateness(file, file->sets->pdata[n]);
	}
	tell_unmatched(probes);
}

static void probes_destroy(void *state)
{
	struct probes *probes = state;

	if (!probes->files)
		return;
	launch_hold_destroy(probes->hold);
	g_hash_table_unref(probes->symbols);
	g_ptr_array_unref(probes->files);
	g_ptr_array_unref(probes->requests);
}

static const struct feature probes_feature = {
	.stage = STAGE_USDT,
	.title = "Application probes",
	.options = probes_specs,
	.state_size = sizeof(struct probes),
	.plan = probes_plan,
	.start = probes_start,
	.change = probes_change,
	.finish = probes_finish,
	.destroy = probes_destroy,
};
REGISTER_FEATURE(probes_feature);
