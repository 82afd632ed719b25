// SPDX-License-Identifier: GPL-2.0-only
/* One page that needs nothing else: the table, and the flame graph of the change. */
#include "output/calls/flame_svg.h"
#include "output/diff/diff.h"
#include "output/format/markup.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n<title>Wakeline diff</title>\n"
	"<style>body{font:14px system-ui,sans-serif;color:#1c1c1c;background:#fff;margin:24px}"
	"table{border-collapse:collapse;margin:16px 0}"
	"td,th{padding:3px 10px;text-align:left;border-bottom:1px solid #ddd}"
	"tr>:nth-child(-n+4){text-align:right;white-space:nowrap}pre{white-space:pre-wrap}</style>\n";

static void put_element(FILE *out, const char *tag, const char *text)
{
	fprintf(out, "<%s>", tag);
	markup_put_text(out, text);
	fprintf(out, "</%s>\n", tag);
}

static void put_lines(FILE *out, const GPtrArray *lines)
{
	fputs("<pre>", out);
	for (guint i = 0; i < lines->len; i++) {
		markup_put_text(out, lines->pdata[i]);
		fputc('\n', out);
	}
	fputs("</pre>\n", out);
}

void diff_html_write(FILE *out, const struct diff_view *view, const struct comparison *comparison)
{
	fputs(head, out);
	put_element(out, "h1", view->verdict);
	put_lines(out, view->sides);
	if (view->parting_heading) {
		put_element(out, "h2", view->parting_heading);
		put_lines(out, view->partings);
	}
	fputs("<table id=\"changes\">\n", out);
	for (guint i = 0; i < view->cells->len; i++) {
		fputs(i % DIFF_COLUMNS ? "" : "<tr>", out);
		put_element(out, i < DIFF_COLUMNS ? "th" : "td", view->cells->pdata[i]);
	}
	fputs("</table>\n", out);
	for (guint i = 0; i < view->caveats->len; i++)
		put_element(out, "p", view->caveats->pdata[i]);
	flame_svg_embed(out, comparison->flame, "Critical path");
	fputs("</html>\n", out);
}
