// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each frame is a nested <svg> placed in percent: it follows the window's width,
 * and clips its own label.
 */
#include "output/calls/flame_svg.h"

#include "base/units.h"
#include "output/format/markup.h"

#define ROW_HEIGHT 19
#define HEADER_HEIGHT 88
#define FOOTER_HEIGHT 16
#define MARGIN_PERCENT 1
/* Narrower frames are left out: they stay within their callers' width. */
#define MIN_SHARE 0.00002
#define MIN_LABELLED_SHARE 0.015

__asm__(".pushsection .rodata\n"
	"flame_script: .incbin \"collector/output/calls/flame_svg.js\"\n"
	".byte 0\n"
	".popsection");
extern const char flame_script[] __attribute__((visibility("hidden")));

/* Functions are warm and waits cool, which holds for colour-blind eyes too. */
static const char *const function_colours[] = { "#f6b26b", "#f9c784", "#f4a259",
						"#fbd38d", "#f7bc76", "#f2a97f" };
static const char *const wait_colours[NR_CALL_PARTS] = {
	[CALL_RUNNABLE] = "#7fd1b9",  [CALL_TIMER] = "#c6e2f5",	    [CALL_DISK] = "#6fa8dc",
	[CALL_NETWORK] = "#b4a7e8",   [CALL_INTERRUPT] = "#d9b3d9", [CALL_THREAD] = "#9cc3d5",
	[CALL_SUSPENDED] = "#d5dde8", [CALL_UNKNOWN] = "#bdbdbd",
};
#define THREAD_COLOUR "#e4e0d8"
#define SYSCALL_COLOUR "#f3e79b"
#define KERNEL_COLOUR "#d9cf9f"

/* By how much of a frame's width was gained or lost: from much faster to much slower. */
static const char *const change_colours[] = { "#5b9bd5", "#9dc3e6", "#d6e6f4", "#ececec",
					      "#fbdcd3", "#f4a896", "#e8735a" };

static const char style[] =
	"text{font:12px system-ui,sans-serif;fill:#1c1c1c}"
	"#title{font-size:18px;font-weight:600}#details,.note{fill:#555}"
	".frame{cursor:pointer}.frame rect{stroke:#fff}.frame:hover rect{stroke:#1c1c1c}"
	".narrow text,.hidden{display:none}.caller{opacity:.55}.match rect{fill:#e879c6}"
	"input{box-sizing:border-box;width:100%;font:13px system-ui,sans-serif;padding:3px 6px}";

static const char *colour_of_change(const struct flame_node *node)
{
	double change =
		((double)node->compared[1] - (double)node->compared[0]) / (double)node->total;
	double size = change < 0 ? -change : change;
	int steps = (size >= 0.1) + (size >= 0.3) + (size >= 0.6);

	return change_colours[(int)ARRAY_SIZE(change_colours) / 2 + (change < 0 ? -steps : steps)];
}

static const char *colour_of(const struct flame_node *node)
{
	switch (node->kind) {
	case FLAME_FUNCTION:
		return function_colours[g_str_hash(node->name) % ARRAY_SIZE(function_colours)];
	case FLAME_SYSCALL:
		return SYSCALL_COLOUR;
	case FLAME_KERNEL:
		return KERNEL_COLOUR;
	case FLAME_WAIT:
		return wait_colours[node->part];
	default:
		return THREAD_COLOUR;
	}
}

static double share(const struct flame *flame, u64 weight)
{
	return flame->root->total ? (double)weight / (double)flame->root->total : 0;
}

static bool is_drawn(const struct flame *flame, const struct flame_node *node)
{
	return share(flame, node->total) >= MIN_SHARE;
}

static struct short_text amount(const struct flame *flame, u64 weight)
{
	return flame->weight == FLAME_BYTES ? format_size(weight) : format_duration(weight);
}

static void put_frame(FILE *out, const struct flame *flame, const struct flame_node *node)
{
	double width = share(flame, node->total);

	fprintf(out,
		"<svg class=\"frame%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
		"data-offset=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\"><title>",
		width < MIN_LABELLED_SHARE ? " narrow" : "", 100 * share(flame, node->offset),
		node->depth * ROW_HEIGHT, 100 * width, ROW_HEIGHT, node->offset, node->total);
	markup_put_text(out, node->name);
	if (flame->is_comparison)
		fprintf(out, ": %s became %s", DURATION(node->compared[0]),
			DURATION(node->compared[1]));
	else
		fprintf(out, ": %s, %.2f%%", amount(flame, node->total).text, 100 * width);
	if (node->self && node->first_child && !flame->is_comparison)
		fprintf(out, "; %s in itself", amount(flame, node->self).text);
	fprintf(out,
		"</title><rect width=\"100%%\" height=\"100%%\" rx=\"2\" fill=\"%s\"/>"
		"<text x=\"4\" y=\"14\">",
		flame->is_comparison ? colour_of_change(node) : colour_of(node));
	markup_put_text(out, node->name);
	fputs("</text></svg>\n", out);
}

struct survey {
	u32 depth;
	const char *waits[NR_CALL_PARTS]; /* the names of those that occur */
	bool has[NR_FLAME_KINDS];
};

static void put_legend_entry(FILE *out, const char *colour, const char *name)
{
	fprintf(out, "<tspan fill=\"%s\" font-size=\"16\">■</tspan> %s\xe2\x80\x83", colour, name);
}

static const char *advice(const struct flame *flame)
{
	if (!flame->root->total)
		return "Nothing was recorded for this graph.";
	if (flame->weight == FLAME_WALL)
		return "Where nothing lies below a frame, it was on a CPU. Click to zoom; Esc goes back.";
	return "Click to zoom; Esc goes back.";
}

static void put_header(FILE *out, const struct flame *flame, const struct survey *survey,
		       const char *title)
{
	fprintf(out, "<text id=\"title\" x=\"%d%%\" y=\"28\">", MARGIN_PERCENT);
	markup_put_text(out, title);
	if (flame->is_comparison)
		fprintf(out, ": %s became %s", DURATION(flame->root->compared[0]),
			DURATION(flame->root->compared[1]));
	else
		fprintf(out, ": %s", amount(flame, flame->root->total).text);
	fprintf(out, "</text>\n<text x=\"%d%%\" y=\"53\">", MARGIN_PERCENT);
	if (flame->is_comparison) {
		put_legend_entry(out, change_colours[ARRAY_SIZE(change_colours) - 1], "slower");
		put_legend_entry(out, change_colours[0], "faster");
	}
	if (survey->has[FLAME_THREAD])
		put_legend_entry(out, THREAD_COLOUR, "thread");
	if (survey->has[FLAME_FUNCTION])
		put_legend_entry(out, function_colours[0], "function");
	if (survey->has[FLAME_SYSCALL])
		put_legend_entry(out, SYSCALL_COLOUR, "syscall");
	if (survey->has[FLAME_KERNEL])
		put_legend_entry(out, KERNEL_COLOUR, "kernel");
	for (int part = 0; part < NR_CALL_PARTS; part++)
		if (survey->waits[part])
			put_legend_entry(out, wait_colours[part], survey->waits[part]);
	fprintf(out, "</text>\n<text id=\"details\" x=\"%d%%\" y=\"77\">%s</text>\n",
		MARGIN_PERCENT, advice(flame));
	fputs("<foreignObject x=\"79%\" y=\"10\" width=\"20%\" height=\"30\">"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
	      "placeholder=\"Search\" aria-label=\"Search\"/></foreignObject>\n"
	      "<text id=\"matched\" class=\"note\" x=\"99%\" y=\"53\" text-anchor=\"end\"/>\n",
	      out);
}

void flame_svg_embed(FILE *out, const struct flame *flame, const char *title)
{
	const struct flame_node *node = flame->root;
	struct survey survey = {};

	while ((node = flame_next(node, is_drawn(flame, node)))) {
		if (!is_drawn(flame, node))
			continue;
		survey.depth = MAX(survey.depth, node->depth);
		if (flame->is_comparison)
			continue;
		survey.has[node->kind] = true;
		if (node->kind == FLAME_WAIT)
			survey.waits[node->part] = node->name;
	}
	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
		"<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		HEADER_HEIGHT + (survey.depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT, style);
	put_header(out, flame, &survey, title);
	fprintf(out, "<svg id=\"frames\" x=\"%d%%\" y=\"%d\" width=\"%d%%\">\n", MARGIN_PERCENT,
		HEADER_HEIGHT, 100 - 2 * MARGIN_PERCENT);
	for (node = flame->root; node; node = flame_next(node, is_drawn(flame, node)))
		if (is_drawn(flame, node))
			put_frame(out, flame, node);
	fprintf(out, "</svg>\n<script><![CDATA[{\n%s}]]></script>\n</svg>\n", flame_script);
}

void flame_svg_write(FILE *out, const struct flame *flame, const char *title)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	flame_svg_embed(out, flame, title);
}
