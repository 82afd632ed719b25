// SPDX-License-Identifier: GPL-2.0-only
#include "page.h"

struct page open_viewer(void)
{
	struct page page = { browser_start(), VIEWER_SPAWN() };

	browser_open(page.browser, page.viewer.url);
	return page;
}

void close_viewer(struct page page)
{
	browser_stop(page.browser);
	viewer_stop(page.viewer);
}

char *record_shop(void)
{
	return WAKELINE_OK("record", "-F", "fetch_page", "-F", "ask_server", "-F", "handle_request",
			   "-F", "*cache*", "--heap", "--",
			   private_copy(workload_path("viewer/shop")), MARKUP_NAME)
		.out;
}

s64 view_edge(struct browser *browser, int edge)
{
	return j_int(browser_eval(browser, "Number($('#timeline').dataset.drawn.split(',')[%d])",
				  edge),
		     "");
}

s64 view_length(struct browser *browser)
{
	return view_edge(browser, 1) - view_edge(browser, 0);
}

struct point point_in(struct browser *browser, int tid, const char *kind, s64 time)
{
	json_t *lane = browser_eval(
		browser,
		"const first = $$('.label[data-thread]').find((it) => it.innerText.endsWith('/%d'));"
		"const box = $(`.label.%s[data-thread='${first.dataset.thread}']`)"
		".getBoundingClientRect();"
		"[box.right, $('#scroller').clientWidth - 4, box.y + box.height / 2]",
		tid, kind);
	double left = j_number(lane, "0"), width = j_number(lane, "1") - left;

	return (struct point){ left + width * (double)(time - view_edge(browser, 0)) /
					       (double)view_length(browser),
			       j_number(lane, "2") };
}

s64 number_in_cell(struct browser *browser, const char *table, const char *row, const char *column)
{
	return j_int(
		browser_eval(browser,
			     "const at = $$('#%s th').findIndex((it) => it.innerText === '%s');"
			     "Number($$('#%s tbody tr').find((it) => [...it.cells].some("
			     "(td) => td.innerText === '%s')).cells[at].dataset.value)",
			     table, column, table, row),
		"");
}

char *first_numbers(struct browser *browser, const char *table)
{
	return json_dumps(browser_eval(browser,
				       "$$('#%s tbody tr').map((it) =>"
				       " Number(it.querySelector('[data-value]').dataset.value))",
				       table),
			  0);
}

char *column_of(json_t *answer, const char *array, const char *key)
{
	json_t *values = json_array();

	for (size_t i = 0; i < j_len(answer, array); i++)
		json_array_append(values, j_get(answer, strf("%s.%zu.%s", array, i, key)));
	return json_dumps(values, 0);
}

const char *color_at(struct browser *browser, struct point at)
{
	return j_str(
		browser_eval(browser,
			     "const top = $('#canvas').getBoundingClientRect().y;"
			     "'#' + [...$('#canvas').getContext('2d').getImageData(%f, %f - top, 1,"
			     " 1).data].slice(0, 3).map((it) => it.toString(16).padStart(2, 0))"
			     ".join('')",
			     at.x, at.y),
		"");
}

const char *theme_color(struct browser *browser, const char *name)
{
	return j_str(browser_eval(browser,
				  "getComputedStyle(document.body).getPropertyValue('--%s').trim()",
				  name),
		     "");
}

void visit_every_tab(struct browser *browser)
{
	json_t *tabs = browser_eval(browser, "$$('#tabs button').map((it) => `#${it.id}`)");

	for (size_t i = 0; i < json_array_size(tabs); i++) {
		browser_click(browser, json_string_value(json_array_get(tabs, i)));
		if (json_is_true(browser_eval(browser, "Boolean($('#panel > p.warning'))")) ||
		    !*browser_text(browser, "#panel"))
			test_fail("tab %zu shows \"%s\"", i, browser_text(browser, "#panel"));
	}
}
