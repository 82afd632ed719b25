// SPDX-License-Identifier: GPL-2.0-only
/*
 * A statement without its values, by PostgreSQL's lexical rules:
 *
 *	SELECT * FROM t  -- mine		SELECT * FROM t WHERE a = ? AND b IN (?)
 *	WHERE a = E'x\'y' AND b IN (1, -2, $1)
 *
 * Text is copied only once it is known to be outside every literal and comment, so a statement
 * may be cut anywhere. Where the end of a literal depends on a setting, the label ends too.
 */
#include "capture/labels/label.h"

#define TRACEPARENT_KEY "traceparent='"

struct lexer {
	struct label *label;
	const char *at, *end;
	size_t start; /* of the statement in the label */
	bool has_space; /* before this token */
	bool is_altering; /* in an ALTER, which may hold a SET */
	bool is_setting; /* in a SET, where any word can be a value */
	bool wants_setting;
	bool is_unsure;
	u32 depth; /* of brackets */
};

static char peek(const struct lexer *lexer, size_t ahead)
{
	if (ahead < (size_t)(lexer->end - lexer->at))
		return lexer->at[ahead];
	return '\0';
}

static bool starts_word(char c)
{
	return g_ascii_isalpha(c) || c == '_' || c & 0x80;
}

static bool continues_word(char c)
{
	return starts_word(c) || g_ascii_isdigit(c) || c == '$';
}

/* Whether the label ends with the pattern, spaces aside; then *from is where that begins. */
static bool ends_with(const struct lexer *lexer, const char *pattern, size_t *from)
{
	const char *text = lexer->label->text;
	size_t at = lexer->label->length;

	for (size_t left = strlen(pattern); left; left--) {
		while (at > lexer->start && text[at - 1] == ' ')
			at--;
		if (at == lexer->start || g_ascii_toupper(text[--at]) != pattern[left - 1])
			return false;
	}
	*from = at;
	return true;
}

static bool ends_with_word(const struct lexer *lexer, const char *word)
{
	size_t from;

	return ends_with(lexer, word, &from) &&
	       (from == lexer->start || !continues_word(lexer->label->text[from - 1]));
}

/* Replaces the pattern, if the label ends with it. */
static bool shorten(struct lexer *lexer, const char *pattern, const char *to)
{
	size_t from;

	if (lexer->label->is_cut || !ends_with(lexer, pattern, &from))
		return false;
	lexer->label->length = from;
	label_add(lexer->label, to);
	return true;
}

static void add_token(struct lexer *lexer, const char *text, size_t size)
{
	if (lexer->has_space && lexer->label->length > lexer->start)
		label_add(lexer->label, " ");
	lexer->has_space = false;
	label_add_bytes(lexer->label, text, size);
}

static void add_value(struct lexer *lexer)
{
	/* Strings on consecutive lines are one. */
	if (shorten(lexer, "?", "?") || (lexer->depth && shorten(lexer, "?,", "?")))
		lexer->has_space = false;
	else
		add_token(lexer, "?", 1);
}

/* In E'...', a backslash escapes. */
static void skip_string(struct lexer *lexer, bool has_escapes)
{
	for (lexer->at++; lexer->at < lexer->end; lexer->at++) {
		if (*lexer->at == '\'' && peek(lexer, 1) != '\'') {
			lexer->at++;
			return;
		}
		/*
		 * With standard_conforming_strings off it escapes in any string, and in Shift JIS
		 * and the like it may be the second half of a character.
		 */
		if (*lexer->at == '\\' &&
		    (has_escapes ? lexer->at[-1] & 0x80 : peek(lexer, 1) == '\'')) {
			lexer->is_unsure = true;
			return;
		}
		if ((*lexer->at == '\'' || (*lexer->at == '\\' && has_escapes)) && peek(lexer, 1))
			lexer->at++;
	}
}

/* $1, $$...$$ or $tag$...$tag$ */
static void skip_dollar(struct lexer *lexer)
{
	const char *tag = lexer->at++, *close;
	size_t size;

	if (g_ascii_isdigit(peek(lexer, 0))) {
		while (g_ascii_isdigit(peek(lexer, 0)))
			lexer->at++;
		return;
	}
	while (continues_word(peek(lexer, 0)) && *lexer->at != '$')
		lexer->at++;
	if (peek(lexer, 0) != '$') {
		lexer->is_unsure = true;
		return;
	}
	size = ++lexer->at - tag;
	close = memmem(lexer->at, lexer->end - lexer->at, tag, size);
	lexer->at = close ? close + size : lexer->end;
}

/* 12, 1_000, .5, 1.5e-3, 0xff, with a sign or without */
static void skip_number(struct lexer *lexer)
{
	for (lexer->at++; lexer->at < lexer->end; lexer->at++) {
		char c = *lexer->at;
		bool is_exponent = (c == '-' || c == '+') &&
				   g_ascii_tolower(lexer->at[-1]) == 'e' &&
				   g_ascii_isdigit(peek(lexer, 1));

		if (!g_ascii_isalnum(c) && c != '.' && c != '_' && !is_exponent)
			return;
	}
}

static bool at_number(const struct lexer *lexer)
{
	const struct label *label = lexer->label;
	size_t at = 0;

	/* A sign, unless there is something to subtract from. */
	if ((*lexer->at == '-' || *lexer->at == '+') && label->length > lexer->start &&
	    strchr("(,[=<>+-*/", label->text[label->length - 1]))
		at++;
	at += peek(lexer, at) == '.';
	return g_ascii_isdigit(peek(lexer, at));
}

/* Comments nest. sqlcommenter puts the trace context into one. */
static void skip_comment(struct lexer *lexer)
{
	const char *start = lexer->at, *key, *quote;
	u32 depth = 0;

	do {
		bool opens = *lexer->at == '/' && peek(lexer, 1) == '*';
		bool closes = *lexer->at == '*' && peek(lexer, 1) == '/';

		depth += opens - closes;
		lexer->at += opens || closes ? 2 : 1;
	} while (depth && lexer->at < lexer->end);

	key = memmem(start, lexer->at - start, TRACEPARENT_KEY, strlen(TRACEPARENT_KEY));
	if (!key)
		return;
	key += strlen(TRACEPARENT_KEY);
	quote = memchr(key, '\'', lexer->at - key);
	if (quote)
		label_set_traceparent(lexer->label, key, quote - key);
}

static void take_quoted_name(struct lexer *lexer)
{
	const char *name = lexer->at, *close = memchr(name + 1, '"', lexer->end - name - 1);

	lexer->at = close ? close + 1 : lexer->end;
	if (!close || lexer->wants_setting)
		add_value(lexer);
	else
		add_token(lexer, name, lexer->at - name);
}

static bool is_keyword(const char *word, size_t size, const char *keyword)
{
	return size == strlen(keyword) && !g_ascii_strncasecmp(word, keyword, size);
}

static void take_word(struct lexer *lexer)
{
	const char *word = lexer->at;
	size_t size, from;
	bool is_first = lexer->label->length == lexer->start || ends_with(lexer, ";", &from);

	if (peek(lexer, 1) == '\'' && strchr("bBeEnNxX", *word)) {
		lexer->at++;
		skip_string(lexer, g_ascii_tolower(*word) == 'e');
		add_value(lexer);
		return;
	}
	while (continues_word(peek(lexer, 0)))
		lexer->at++;
	size = lexer->at - word;
	if (lexer->wants_setting ||
	    ((is_keyword(word, size, "true") || is_keyword(word, size, "false") ||
	      is_keyword(word, size, "null")) &&
	     !ends_with_word(lexer, "IS") && !ends_with_word(lexer, "NOT"))) {
		add_value(lexer);
		return;
	}
	if (is_first)
		lexer->is_altering = is_keyword(word, size, "alter");
	if (is_keyword(word, size, "set") && (is_first || lexer->is_altering))
		lexer->is_setting = true;
	lexer->wants_setting = lexer->is_setting && is_keyword(word, size, "to");
	add_token(lexer, word, size);
}

static void take_punctuation(struct lexer *lexer)
{
	char c = *lexer->at;

	add_token(lexer, lexer->at++, 1);
	if (c == '(' || c == '[')
		lexer->depth++;
	else if ((c == ')' || c == ']') && lexer->depth)
		lexer->depth--;
	else if (c == '=')
		lexer->wants_setting = lexer->is_setting;
	else if (c == ';')
		lexer->is_setting = lexer->wants_setting = false;
	/* The rows of a VALUES */
	if (c == ')')
		shorten(lexer, "(?),(?)", "(?)");
}

static void take_token(struct lexer *lexer)
{
	char c = *lexer->at;

	if (g_ascii_isspace(c)) {
		lexer->at++;
		lexer->has_space = true;
	} else if (c == '-' && peek(lexer, 1) == '-') {
		while (lexer->at < lexer->end && *lexer->at != '\n' && *lexer->at != '\r')
			lexer->at++;
	} else if (c == '/' && peek(lexer, 1) == '*') {
		skip_comment(lexer);
		lexer->has_space = true;
	} else if (c == '\'') {
		skip_string(lexer, false);
		add_value(lexer);
	} else if (c == '$') {
		skip_dollar(lexer);
		add_value(lexer);
	} else if (at_number(lexer)) {
		skip_number(lexer);
		add_value(lexer);
	} else if (c == '"') {
		take_quoted_name(lexer);
	} else if (starts_word(c)) {
		take_word(lexer);
	} else {
		take_punctuation(lexer);
	}
}

void label_add_sql(struct label *label, const char *text, size_t size, bool is_whole)
{
	struct lexer lexer = { label, text, text + size, label->length };

	/* Also once the label is full: the traceparent comes last. */
	while (lexer.at < lexer.end && !lexer.is_unsure)
		take_token(&lexer);
	if (lexer.is_unsure || !is_whole)
		label_cut(label);
	else
		shorten(&lexer, ";", "");
	label->text[label->length] = '\0';
}

bool starts_with_command(const struct label *label)
{
	/* clang-format off */
	static const char *const commands[] = {
		"select", "insert", "update", "delete", "begin", "commit", "with", "abort", "alter",
		"analyse", "analyze", "call", "checkpoint", "close", "cluster", "comment", "copy",
		"create", "deallocate", "declare", "discard", "do", "drop", "end", "execute", "explain",
		"fetch", "grant", "import", "listen", "load", "lock", "merge", "move", "notify",
		"prepare", "reassign", "refresh", "reindex", "release", "reset", "revoke", "rollback",
		"savepoint", "security", "set", "show", "start", "table", "truncate", "unlisten",
		"upsert", "vacuum", "values",
	};
	/* clang-format on */
	const char *word = label->text + strspn(label->text, "(; ");
	size_t size = 0;

	while (continues_word(word[size]))
		size++;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (is_keyword(word, size, commands[i]))
			return true;
	return false;
}
