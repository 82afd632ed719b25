// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/html_report.h"

#include "viewer/assets.h"
#include "viewer/html_answers.h"
#include "viewer/html_requests.h"

#define ENTRY_MODULE "report.js"

static const char *const style_sheets[] = { "common.css", "tables.css", "flame.css", "paths.css",
					    "report.css" };

static const struct {
	const char *question;
	u32 needs; /* events of one of these groups; 0 for none */
} questions[] = {
	{ "status?" },
	{ "summary?" },
	{ "findings?" },
	{ "flame?limit=2000" },
	{ "functions?limit=200", CALL_GROUPS | WL_GROUP_BIT(STACK) },
	{ "heap?", WL_GROUP_BIT(HEAP) },
	{ "syscalls?", WL_GROUP_BIT(SYSCALL) },
};

static int append_answers(GString *page, struct model *model)
{
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		const char *question = questions[i].question;
		g_autofree char *name = g_strndup(question, strcspn(question, "?"));
		int err;

		if (questions[i].needs &&
		    !trace_group_events(model->timeline->trace, questions[i].needs))
			continue;
		err = html_append_answer(page, model, name, question);
		if (err)
			return err;
	}
	return html_append_requests(page, model);
}

/*
 * Adds the module, and those that it imports, to an import map as data: URLs. Those cannot
 * import by relative names, so "./x.js" becomes "x.js".
 */
static void append_module(GString *page, GHashTable *added, const char *name)
{
	static const char import[] = " from './";
	g_autoptr(GString) text = g_string_new(asset_text(name));
	g_autofree char *encoded = NULL;

	if (!g_hash_table_add(added, g_strdup(name)))
		return;
	g_string_replace(text, import, " from '", 0);
	encoded = g_base64_encode((const u8 *)text->str, text->len);
	g_string_append_printf(page, "%s\n\"%s\": \"data:text/javascript;base64,%s\"",
			       g_hash_table_size(added) > 1 ? "," : "", name, encoded);
	for (const char *at = asset_text(name); (at = strstr(at, import));) {
		g_autofree char *imported = NULL;

		at += strlen(import);
		imported = g_strndup(at, strcspn(at, "'"));
		append_module(page, added, imported);
	}
}

static int append_page(GString *page, struct model *model)
{
	g_autoptr(GHashTable) added = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	g_string_append(page, asset_text("report.html"));
	for (size_t i = 0; i < ARRAY_SIZE(style_sheets); i++)
		g_string_append_printf(page, "<style>\n%s</style>\n", asset_text(style_sheets[i]));
	g_string_append(page, "<script type=\"importmap\">{\"imports\": {");
	append_module(page, added, ENTRY_MODULE);
	g_string_append(page, "}}</script>\n");
	g_string_append(page, "<script type=\"module\">import '" ENTRY_MODULE "';</script>\n");
	return append_answers(page, model);
}

int html_report_create(struct trace *trace, const struct viewer_source *source, GString *page)
{
	struct model *model = model_create(trace, source);
	int err = model_load(model) ?: append_page(page, model);

	model_destroy(model);
	return err;
}
