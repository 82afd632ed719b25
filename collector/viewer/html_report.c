// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/html_report.h"

#include "viewer/api.h"
#include "viewer/assets.h"

#define ENTRY_MODULE "report.js"
/* A longer text is cut, so that no trace can make the page huge. */
#define LONGEST_TEXT 400

static const char *const style_sheets[] = { "common.css", "tables.css", "flame.css", "paths.css",
					    "report.css" };

static const struct {
	const char *question;
	u32 needs; /* events of one of these groups; 0 for none */
} questions[] = {
	{ "status?" },
	{ "summary?" },
	{ "flame?limit=2000" },
	{ "functions?limit=200", CALL_GROUPS },
	{ "heap?", WL_GROUP_BIT(HEAP) },
	{ "syscalls?", WL_GROUP_BIT(SYSCALL) },
};

/* How many bytes of JSON stand for the next character of a string. */
static size_t character_size(const char *at)
{
	if (*at == '\\')
		return at[1] == 'u' ? strlen("\\u0000") : strlen("\\n");
	return g_utf8_next_char(at) - at;
}

/* With no "<" in it, nothing in the JSON can end its script element. */
static void append_json(GString *page, const char *json)
{
	bool in_string = false;
	size_t length = 0;

	for (const char *at = json; *at; at += character_size(at)) {
		in_string ^= *at == '"';
		length = in_string ? length + 1 : 0;
		if (length == LONGEST_TEXT)
			g_string_append(page, "…");
		else if (length < LONGEST_TEXT && *at == '<')
			g_string_append(page, "\\u003c");
		else if (length < LONGEST_TEXT)
			g_string_append_len(page, at, (gssize)character_size(at));
	}
}

static int append_answers(GString *page, struct model *model)
{
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		const char *question = questions[i].question;
		g_autofree char *answer = NULL;
		int err;

		if (questions[i].needs &&
		    !trace_group_events(model->timeline->trace, questions[i].needs))
			continue;
		err = api_answer(model, question, &(struct params){}, &answer);
		if (err)
			return err;
		g_string_append_printf(page,
				       "<script type=\"application/json\" id=\"answer-%.*s\">",
				       (int)strcspn(question, "?"), question);
		append_json(page, answer);
		g_string_append(page, "</script>\n");
	}
	return 0;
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
