// SPDX-License-Identifier: GPL-2.0-only
/* The two forms of a flame graph: folded stacks, and the picture. */
#include "base/text.h"
#include "output/calls/flame_svg.h"
#include "output/export/export.h"

static const struct {
	enum flame_weight weight;
	const char *title;
} weights[NR_WEIGHTS] = {
	[WEIGHT_WALL] = { FLAME_WALL, "Wall time" },
	[WEIGHT_CPU] = { FLAME_CPU, "CPU time" },
	[WEIGHT_OFF_CPU] = { FLAME_OFF_CPU, "Off-CPU time" },
	[WEIGHT_PATH] = { FLAME_WALL, "Critical path" },
	[WEIGHT_HEAP] = { FLAME_BYTES, "Live heap bytes" },
};

static int load_flame(struct export_job *job, struct flame **flame)
{
	const struct profile *profile;
	int err = export_profile(job, &profile);

	if (err)
		return err;
	*flame = flame_create(profile, weights[job->options->weight].weight,
			      job->options->per_thread);
	return 0;
}

/* The format has no quoting, so a name's own semicolons are escaped as its odd bytes are. */
static void append_frame(GString *line, const char *name)
{
	g_autofree char *printable = text_printable(name);

	if (line->len)
		g_string_append_c(line, ';');
	for (const char *at = printable; *at; at++) {
		if (*at == ';')
			g_string_append(line, "\\x3b");
		else
			g_string_append_c(line, *at);
	}
}

static int write_folded(struct export_job *job)
{
	g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* by depth */
	g_autoptr(GString) line = g_string_new(NULL);
	struct flame *flame;
	int err = load_flame(job, &flame);

	if (err)
		return err;
	for (struct flame_node *node = flame->root; (node = flame_next(node, true));) {
		g_array_set_size(lengths, node->depth + 1);
		g_string_truncate(line, g_array_index(lengths, size_t, node->depth - 1));
		append_frame(line, node->name);
		g_array_index(lengths, size_t, node->depth) = line->len;
		if (node->self)
			fprintf(job->out, "%s %" PRIu64 "\n", line->str, node->self);
	}
	flame_destroy(flame);
	return 0;
}

static int write_flamegraph(struct export_job *job)
{
	struct flame *flame;
	int err = load_flame(job, &flame);

	if (err)
		return err;
	flame_svg_write(job->out, flame,
			job->options->title ?: weights[job->options->weight].title);
	flame_destroy(flame);
	return 0;
}

static const struct export_format folded_format = {
	.name = "folded",
	.extensions = "|folded|collapsed|",
	.traits = EXPORT_STACKS,
	.hint = "speedscope and flamegraph.pl read it",
	.write = write_folded,
};
REGISTER_EXPORT_FORMAT(folded_format);

static const struct export_format flamegraph_format = {
	.name = "flamegraph",
	.extensions = "|svg|",
	.traits = EXPORT_STACKS | EXPORT_TITLE,
	.hint = "open it in a browser",
	.write = write_flamegraph,
};
REGISTER_EXPORT_FORMAT(flamegraph_format);
