// SPDX-License-Identifier: GPL-2.0-only
/* The manual's links, and the tree's references to its pages. cli.c checks its commands. */
#include <glob.h>

#include "base/base.h"
#include "test.h"

/* The first group of each match. */
static GPtrArray *matches(const char *pattern, const char *text)
{
	GRegex *regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
	GPtrArray *found = g_ptr_array_new();
	GMatchInfo *match;

	for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		g_ptr_array_add(found, g_match_info_fetch(match, 1));
	return found;
}

/* Code blocks hold neither links nor headings. */
static char *prose_of(const char *page)
{
	GRegex *code = g_regex_new("```.*?```", G_REGEX_DOTALL, 0, NULL);

	return g_regex_replace_literal(code, test_read_file(page, NULL), -1, 0, "", 0, NULL);
}

/* As GitHub makes it: lower case, dashes for spaces, and no other punctuation. */
static char *anchor_of(const char *heading)
{
	GString *anchor = g_string_new(NULL);

	for (; *heading; heading++) {
		if (g_ascii_isalnum(*heading) || strchr("-_ ", *heading))
			g_string_append_c(anchor, g_ascii_tolower(*heading));
	}
	return g_strdelimit(anchor->str, " ", '-');
}

static bool has_anchor(const char *page, const char *anchor)
{
	GPtrArray *headings = matches("^#+ (.*)$", prose_of(page));

	for (guint i = 0; i < headings->len; i++) {
		if (!strcmp(anchor, anchor_of(headings->pdata[i])))
			return true;
	}
	return false;
}

static bool resolves(const char *page, const char *link)
{
	char **parts = g_strsplit(link, "#", 2);
	const char *file = *parts[0] ? strf("%s/%s", g_path_get_dirname(page), parts[0]) : page;

	return g_file_test(file, G_FILE_TEST_EXISTS) && (!parts[1] || has_anchor(file, parts[1]));
}

TEST(every_relative_link_and_anchor_resolves)
{
	int checked = 0;
	glob_t pages;

	ASSERT_EQ(0, glob(source_path("Documentation/*.md"), 0, NULL, &pages));
	ASSERT_EQ(0, glob(source_path("README.md"), GLOB_APPEND, NULL, &pages));
	for (char **page = pages.gl_pathv; *page; page++) {
		GPtrArray *links = matches("\\]\\((?!https?:)([^)]+)\\)", prose_of(*page));

		for (guint i = 0; i < links->len; i++, checked++) {
			if (!resolves(*page, links->pdata[i]))
				test_fail("%s: %s leads nowhere", *page, (char *)links->pdata[i]);
		}
	}
	EXPECT_GT(checked, 50);
}

TEST(every_page_that_the_tree_names_exists)
{
	char *lines = RUN_OK("grep", "-rIoE", "--exclude-dir=build", "--exclude-dir=.git",
			     "Documentation/[a-z0-9_-]+\\.md", source_path(""))
			      .out;
	GPtrArray *mentions = matches("^(.+)$", lines);

	EXPECT_GT(mentions->len, 10);
	for (guint i = 0; i < mentions->len; i++) {
		const char *mention = mentions->pdata[i];

		if (!g_file_test(source_path(strrchr(mention, ':') + 1), G_FILE_TEST_EXISTS))
			test_fail("no such page: %s", mention);
	}
}

TEST_HARNESS_MAIN
