// SPDX-License-Identifier: GPL-2.0-only
#include "output/format/json.h"

#include <math.h>
#include <yajl/yajl_gen.h>

#include "base/text.h"
#include "output/format/terminal.h"

struct json {
	yajl_gen gen;
	FILE *out;
	unsigned int depth;
	/* The generator prints each quote and comma apart, and stdio is slow at that. */
	size_t buffered;
	char buffer[4096];
};

static void flush(struct json *json)
{
	fwrite_unlocked(json->buffer, 1, json->buffered, json->out);
	json->buffered = 0;
}

static void emit(void *context, const char *text, size_t length)
{
	struct json *json = context;

	if (unlikely(length > sizeof(json->buffer) - json->buffered || !json->depth)) {
		flush(json);
		fwrite_unlocked(text, 1, length, json->out);
	} else if (length == 1) {
		json->buffer[json->buffered++] = *text;
	} else {
		memcpy(json->buffer + json->buffered, text, length);
		json->buffered += length;
	}
}

struct json *json_create(FILE *out)
{
	struct json *json = g_new0(struct json, 1);

	json->out = out;
	json->gen = yajl_gen_alloc(NULL);
	yajl_gen_config(json->gen, yajl_gen_print_callback, emit, json);
	return json;
}

void json_destroy(struct json *json)
{
	flush(json);
	yajl_gen_free(json->gen);
	g_free(json);
}

void json_begin_versioned(struct json *json)
{
	json_begin_object(json, NULL);
	json_put_uint(json, "schema_version", JSON_SCHEMA_VERSION);
}

struct json *json_begin_answer(void)
{
	struct json *json = json_create(stdout);

	terminal_make_way();
	json_begin_versioned(json);
	return json;
}

void json_end_answer(struct json *json)
{
	json_end_object(json);
	json_destroy(json);
}

static void put_text(struct json *json, const char *text)
{
	g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : text_valid(text);

	if (valid)
		text = valid;
	yajl_gen_string(json->gen, (const u8 *)text, strlen(text));
}

static void put_key(struct json *json, const char *key)
{
	if (key)
		put_text(json, key);
}

static void leave(struct json *json)
{
	if (--json->depth)
		return;
	flush(json);
	fputc('\n', json->out);
	yajl_gen_reset(json->gen, NULL);
}

void json_begin_object(struct json *json, const char *key)
{
	put_key(json, key);
	yajl_gen_map_open(json->gen);
	json->depth++;
}

void json_end_object(struct json *json)
{
	yajl_gen_map_close(json->gen);
	leave(json);
}

void json_begin_array(struct json *json, const char *key)
{
	put_key(json, key);
	yajl_gen_array_open(json->gen);
	json->depth++;
}

void json_end_array(struct json *json)
{
	yajl_gen_array_close(json->gen);
	leave(json);
}

void json_put_string(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	if (text)
		put_text(json, text);
	else
		yajl_gen_null(json->gen);
}

/* Numbers are most of a large answer, and snprintf() would be most of its time. */
static void put_integer(struct json *json, const char *key, u64 magnitude, bool negative)
{
	char digits[24], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + magnitude % 10);
	while (magnitude /= 10);
	if (negative)
		*--first = '-';
	put_key(json, key);
	yajl_gen_number(json->gen, first, end - first);
}

void json_put_uint(struct json *json, const char *key, u64 value)
{
	put_integer(json, key, value, false);
}

void json_put_int(struct json *json, const char *key, s64 value)
{
	put_integer(json, key, value < 0 ? -(u64)value : (u64)value, value < 0);
}

void json_put_double(struct json *json, const char *key, double value)
{
	char digits[32];

	put_key(json, key);
	if (isfinite(value))
		yajl_gen_number(json->gen, digits,
				snprintf(digits, sizeof(digits), "%.15g", value));
	else
		yajl_gen_null(json->gen);
}

void json_put_bool(struct json *json, const char *key, bool value)
{
	put_key(json, key);
	yajl_gen_bool(json->gen, value);
}
