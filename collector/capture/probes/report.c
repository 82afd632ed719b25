// SPDX-License-Identifier: GPL-2.0-only
/* Tells the user what is probed, how, and what is not. */
#include "base/units.h"
#include "capture/probes/functions.h"
#include "capture/uprobes/file_users.h"

#define MAX_NAMED_REFUSALS 8

static void append_count(GString *text, u32 count, const char *what)
{
	if (count)
		g_string_append_printf(text, ", %u %s%s", count, what, count == 1 ? "" : "s");
}

static char *describe_probes(const struct function *function)
{
	const struct body *first = function->bodies->pdata[0];
	u32 returns = 0, jumps = 0, cold = 0;
	GString *text = g_string_new("");

	for (guint i = 0; i < function->bodies->len; i++) {
		const struct function_plan *plan =
			((struct body *)function->bodies->pdata[i])->plan;

		cold += plan->pieces->len - 1;
		for (guint n = 0; n < plan->exits->len; n++)
			*(g_array_index(plan->exits, struct insn, n).flow == FLOW_RETURN ?
				  &returns :
				  &jumps) += 1;
	}
	g_string_printf(text, "entry at +%" PRIu64 " (%s)",
			first->plan->entry.address - first->address,
			first->plan->entry.method == PROBE_EMULATED ? "emulated" : "stepped");
	if (function->fast) {
		g_string_append(text, ", uretprobe");
	} else {
		append_count(text, returns, "return");
		append_count(text, jumps, "jump");
		append_count(text, cold, "cold part");
		if (!returns && !jumps)
			g_string_append(text, ", never returns");
	}
	append_count(text, function->bodies->len - 1, "more version");
	return g_string_free(text, FALSE);
}

static guint count_probed(const struct probe_batch *batch)
{
	guint count = 0;

	for (guint i = 0; i < batch->functions->len; i++)
		count += !((struct function *)batch->functions->pdata[i])->refusal;
	return count;
}

static char *summarize(const struct probe_batch *batch)
{
	guint count = count_probed(batch);

	return g_strdup_printf("%s function%s of %s, with %s probe%s", COUNT(count),
			       count == 1 ? "" : "s", image_path(batch->file->image),
			       COUNT(batch->points->len), batch->points->len == 1 ? "" : "s");
}

void report_dry_run(const struct probe_batch *batch)
{
	g_autofree char *summary = summarize(batch);
	struct planned_action *action =
		capture_would(batch->file->owner->capture, "time %s", summary);

	for (guint i = 0; i < batch->functions->len; i++) {
		const struct function *function = batch->functions->pdata[i];
		g_autofree char *how =
			function->refusal ? g_strconcat("not probed: ", function->refusal, NULL) :
					    describe_probes(function);

		planned_action_add(action, function->name, how);
	}
}

/* Every program has these, and a wide glob does not mean them. */
static bool is_runtime_stub(const char *name)
{
	static const char *const stubs[] = { "_init",
					     "_fini",
					     "_start",
					     "frame_dummy",
					     "register_tm_clones",
					     "deregister_tm_clones",
					     "__do_global_dtors_aux",
					     NULL };

	return g_strv_contains(stubs, name);
}

static void note_refusals(const struct probe_batch *batch)
{
	g_autoptr(GString) list = g_string_new("");
	guint count = 0;

	for (guint i = 0; i < batch->functions->len; i++) {
		const struct function *function = batch->functions->pdata[i];

		if (function->refusal && !is_runtime_stub(function->name) &&
		    count++ < MAX_NAMED_REFUSALS)
			g_string_append_printf(list, "%s%s (%s)", list->len ? ", " : "",
					       function->name, function->refusal);
	}
	if (count > MAX_NAMED_REFUSALS)
		g_string_append_printf(list, " and %u more, which --dry-run lists",
				       count - MAX_NAMED_REFUSALS);
	if (count)
		capture_note(batch->file->owner->capture, "not probed in %s: %s",
			     image_path(batch->file->image), list->str);
}

void report_attached(const struct probe_batch *batch)
{
	g_autofree char *summary = summarize(batch);

	if (batch->set)
		capture_inform(
			batch->file->owner->capture, "timing %s%s", summary,
			is_system_path(image_path(batch->file->image)) &&
					!batch->file->owner->capture->config.whole_machine ?
				"; it is a system file, but only the chosen processes get the probes" :
				"");
	note_refusals(batch);
}
