/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * JSON, written as it is made. key is NULL for the outermost value and inside
 * arrays. Any bytes may be given as text.
 */
#ifndef OUTPUT_FORMAT_JSON_H
#define OUTPUT_FORMAT_JSON_H

#include <stdio.h>

#include "base/base.h"

/* Members are added freely. This changes only if one has to go, or to mean something else. */
#define JSON_SCHEMA_VERSION 1

struct json;

/* Each outermost value ends with a newline. */
struct json *json_create(FILE *out);
void json_destroy(struct json *json);

/* Opens the outermost object of an answer, with its schema_version. */
void json_begin_versioned(struct json *json);
/* The one object, on stdout, that a verb answers with. */
struct json *json_begin_answer(void);
void json_end_answer(struct json *json);

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_put_string(struct json *json, const char *key, const char *text); /* NULL gives null */
void json_put_uint(struct json *json, const char *key, u64 value);
void json_put_int(struct json *json, const char *key, s64 value);
void json_put_double(struct json *json, const char *key, double value);
void json_put_bool(struct json *json, const char *key, bool value);

#endif
