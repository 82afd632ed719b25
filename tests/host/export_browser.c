// SPDX-License-Identifier: GPL-2.0-only
/* Exports opened in Chromium: the flame graph by itself, and other formats in speedscope. */
#include <glib.h>

#include "test.h"
#include "written/export_sample.h"

/* The page as it is once its scripts have run. No host name resolves. */
static char *render(const char *url)
{
	setenv("HOME", scratch_path("."), 1);
	return RUN_OK("chromium", "--headless", "--no-sandbox", "--disable-gpu",
		      "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
		      "--allow-file-access-from-files", "--user-data-dir=profile",
		      "--window-size=1200,800", "--virtual-time-budget=60000", "--dump-dom", url)
		.out;
}

/* Acts as a user would, and notes what the browser then lays out. */
static const char user[] =
	"<script><![CDATA[{"
	"const frame = (name) => [...document.querySelectorAll('.frame')]"
	"	.find((f) => f.querySelector('text').textContent.startsWith(name));"
	"const pixels = (name) => frame(name).querySelector('rect').getBoundingClientRect().width;"
	"const percent = (name) => Math.round(100 * pixels(name) / pixels('all'));"
	"const text = (id) => document.getElementById(id).textContent;"
	"const search = document.getElementById('search');"
	"let notes = `before=${percent('fetch')}`;"
	"frame('fetch').dispatchEvent(new Event('click'));"
	"notes += ` zoomed=${percent('fetch')} callee=${percent('[blocked]')}`;"
	"notes += ` sibling=${percent('[timer]')} caller=${percent('main')}`;"
	"document.dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape' }));"
	"notes += ` after=${percent('fetch')}`;"
	"search.value = 'RUNN';"
	"search.dispatchEvent(new Event('input'));"
	"notes += ` matches=${document.querySelectorAll('.match').length} ${text('matched')}`;"
	"frame('@').dispatchEvent(new Event('mouseenter'));"
	"notes += ` scripts=${document.querySelectorAll('script').length}`;"
	"document.documentElement.setAttribute('data-notes', notes);"
	"}]]></script></svg>";

TEST(the_flame_graph_zooms_searches_and_shows_names_as_text)
{
	char *svg, *page;

	export_sample_save();
	svg = WAKELINE_OK("export", "--format", "flamegraph").out;
	*g_strrstr(svg, "</svg>") = '\0';
	svg = strf("%s%s", svg, user);
	test_write_file("used.svg", svg, strlen(svg));
	page = render(strf("file://%s", scratch_path("used.svg")));

	/* Of 520 us, fetch has 120, its sleep 100, and the two runnable frames 15. */
	EXPECT_CONTAINS(page, "data-notes=\"before=23 zoomed=100 callee=83 sibling=0 caller=100 "
			      "after=23 matches=2 2.88% matched scripts=2\"");
	EXPECT_CONTAINS(page, "y=\"77\">@&lt;/text&gt;&lt;script&gt;a;b]]&gt;&amp;\\x0a\\xff");
}

/* The text of speedscope's table of functions, with bars in place of the markup. */
static char *open_in_speedscope(const char *file)
{
	char *directory = g_strchomp(RUN_OK(source_path("tools/fetch-speedscope")).out);
	GRegex *markup = g_regex_new("(<[^>]*>)+", 0, 0, NULL);
	size_t size;
	char *contents = test_read_file(file, &size);
	/* The table gets its rows in a frame, and virtual time waits for timers but not for frames. */
	char *loader = strf("window.requestAnimationFrame = (draw) => setTimeout(draw, 16);"
			    "speedscope.loadFileFromBase64('%s', '%s')",
			    file, g_base64_encode((guchar *)contents, size));
	char *page;

	test_write_file("load.js", loader, strlen(loader));
	page = render(strf("file://%s/index.html#localProfilePath=%s&view=sandwich", directory,
			   scratch_path("load.js")));
	return g_regex_replace(markup, strstr(page, "<body") ?: page, -1, 0, "|", 0, NULL);
}

TEST(speedscope_reads_folded_stacks)
{
	char *table;

	export_sample_save();
	WAKELINE_OK("export", "-o", "out.folded");
	table = open_in_speedscope("out.folded");
	EXPECT_CONTAINS(table, "|400,000 (77%)|70,000 (13%)|main|");
	EXPECT_CONTAINS(table, "|@&lt;/text&gt;&lt;script&gt;a\\x3bb]]&gt;&amp;\\x0a\\xff");
}

TEST(speedscope_reads_chrome_json)
{
	export_sample_save();
	WAKELINE_OK("export", "-t", "100", "-o", "out.json");
	EXPECT_CONTAINS(open_in_speedscope("out.json"), "|400.00µs (100%)|280.00µs (70%)|main|");
}

TEST(speedscope_reads_pprof)
{
	export_sample_save();
	WAKELINE_OK("export", "-o", "out.pprof");
	EXPECT_CONTAINS(open_in_speedscope("out.pprof"), "|400.00µs (77%)|280.00µs (54%)|main|");
}

TEST_HARNESS_MAIN
