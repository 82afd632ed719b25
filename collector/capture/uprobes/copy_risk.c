// SPDX-License-Identifier: GPL-2.0-only
#include "capture/uprobes/copy_risk.h"

#include "capture/feature.h"
#include "capture/uprobes/code_makers.h"
#include "capture/uprobes/file_users.h"

struct copy_risk {
	struct capture *capture;
	bool may_ptrace;
	GHashTable *harmless; /* for find_code_maker() */
	GHashTable *makers; /* those that it has found */
};

static void note_moved_code(struct capture *capture, const struct uprobe_set_config *config)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(capture->processes);

	for (const GList *pid = pids; pid && !config->only_helps; pid = pid->next)
		if (has_moved_code(KEY_INT(pid->data), config->image, config->sites,
				   config->nr_sites))
			capture_note(
				capture,
				"process %u has moved the code of %s out of the file, as huge-page loaders do; probes cannot reach it there, so its calls are missing",
				(u32)KEY_INT(pid->data), image_path(config->image));
}

int copy_risk_assess(struct copy_risk *risk, const struct uprobe_set_config *config,
		     bool *needs_ptrace)
{
	struct image *image = config->image;
	struct image *maker = find_code_maker(risk->capture, image, risk->harmless);

	*needs_ptrace = false;
	if (!maker)
		return 0;
	if (config->is_unasked)
		return fail(
			-EOPNOTSUPP,
			"%s makes executable memory, and would die if it copied a breakpoint there",
			image_path(maker));
	note_moved_code(risk->capture, config);
	if (!risk->may_ptrace)
		return 0;
	if (risk->capture->config.whole_machine)
		return fail(
			-EOPNOTSUPP,
			"%s makes executable memory, and would die if it copied a breakpoint there; choose its processes instead of -a, or take the risk with --no-ptrace",
			image_path(maker));
	if (program_uses_ptrace(image))
		return fail(
			-EOPNOTSUPP,
			"%s makes executable memory, and would die if it copied a breakpoint there; ptrace cannot guard it, since the program needs ptrace itself; --no-ptrace takes the risk",
			image_path(maker));
	if (g_hash_table_add(risk->makers, maker))
		capture_inform(
			risk->capture,
			"%s makes executable memory, so it is followed with ptrace, in case it copies a breakpoint there",
			image_path(maker));
	*needs_ptrace = true;
	return 0;
}

bool copy_risk_was_found(const struct copy_risk *risk)
{
	return g_hash_table_size(risk->makers);
}

struct copy_risk *copy_risk_create(struct capture *capture, bool may_ptrace)
{
	struct copy_risk *risk = g_new(struct copy_risk, 1);

	*risk = (struct copy_risk){ capture, may_ptrace, g_hash_table_new(NULL, NULL),
				    g_hash_table_new(NULL, NULL) };
	return risk;
}

void copy_risk_destroy(struct copy_risk *risk)
{
	g_hash_table_unref(risk->makers);
	g_hash_table_unref(risk->harmless);
	g_free(risk);
}
