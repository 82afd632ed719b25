// SPDX-License-Identifier: GPL-2.0-only
/* Terse access to JSON output, parsed by another library than the one that wrote it. */
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "helpers.h"

static json_t *parse(const char *text, size_t size)
{
	json_error_t error;
	json_t *value = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);

	if (!value)
		test_fail("not JSON (%s, at byte %d): %.2000s", error.text, error.position, text);
	return value;
}

json_t *j_parse(const char *text)
{
	return parse(text, strlen(text));
}

json_t *j_parse_lines(const char *text)
{
	json_t *lines = json_array();

	while (*text) {
		const char *end = strchrnul(text, '\n');

		json_array_append_new(lines, parse(text, end - text));
		text = *end ? end + 1 : end;
	}
	return lines;
}

json_t *j_get(json_t *value, const char *path)
{
	while (value && *path) {
		const char *end = strchrnul(path, '.');

		if (json_is_array(value))
			value = g_ascii_isdigit(*path) ? json_array_get(value, atol(path)) : NULL;
		else
			value = json_object_getn(value, path, end - path);
		path = *end ? end + 1 : end;
	}
	return value;
}

static _Noreturn void fail_missing(json_t *value, const char *what, const char *path)
{
	test_fail("no %s at \"%s\" in: %.4000s", what, path,
		  json_dumps(value, JSON_ENCODE_ANY) ?: "nothing");
}

static json_t *get_typed(json_t *value, const char *path, json_type type, const char *what)
{
	json_t *found = j_get(value, path);

	if (!found || json_typeof(found) != type)
		fail_missing(value, what, path);
	return found;
}

int64_t j_int(json_t *value, const char *path)
{
	return json_integer_value(get_typed(value, path, JSON_INTEGER, "integer"));
}

const char *j_str(json_t *value, const char *path)
{
	return json_string_value(get_typed(value, path, JSON_STRING, "string"));
}

json_t *j_array(json_t *value, const char *path)
{
	return get_typed(value, path, JSON_ARRAY, "array");
}

double j_number(json_t *value, const char *path)
{
	json_t *found = j_get(value, path);

	if (!json_is_number(found))
		fail_missing(value, "number", path);
	return json_number_value(found);
}

bool j_bool(json_t *value, const char *path)
{
	json_t *found = j_get(value, path);

	if (!json_is_boolean(found))
		fail_missing(value, "boolean", path);
	return json_is_true(found);
}

size_t j_len(json_t *value, const char *path)
{
	return json_array_size(j_array(value, path));
}

static json_t *where(json_t *value, const char *path, const char *key, json_t *wanted)
{
	json_t *array = j_array(value, path), *matches = json_array(), *element;
	size_t i;

	json_array_foreach(array, i, element) {
		if (json_equal(j_get(element, key), wanted))
			json_array_append(matches, element);
	}
	return matches;
}

json_t *j_where(json_t *value, const char *path, const char *key, const char *wanted)
{
	return where(value, path, key, json_string(wanted));
}

json_t *j_where_int(json_t *value, const char *path, const char *key, int64_t wanted)
{
	return where(value, path, key, json_integer(wanted));
}

static json_t *find(json_t *value, const char *path, const char *key, json_t *wanted)
{
	json_t *first = json_array_get(where(value, path, key, wanted), 0);

	if (!first)
		fail_missing(value, strf("%s = %s", key, json_dumps(wanted, JSON_ENCODE_ANY)),
			     path);
	return first;
}

json_t *j_find(json_t *value, const char *path, const char *key, const char *wanted)
{
	return find(value, path, key, json_string(wanted));
}

json_t *j_find_int(json_t *value, const char *path, const char *key, int64_t wanted)
{
	return find(value, path, key, json_integer(wanted));
}

int64_t j_sum(json_t *value, const char *path, const char *key)
{
	json_t *array = j_array(value, path), *element;
	int64_t sum = 0;
	size_t i;

	json_array_foreach(array, i, element)
		sum += j_int(element, key);
	return sum;
}
