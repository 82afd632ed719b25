// SPDX-License-Identifier: GPL-2.0-only
#include "trace/event.h"

#include "trace/schema.h"

void event_types_add_groups(struct event_types *set, u32 groups)
{
	for (int type = 0; type < WL_MAX_TYPES; type++)
		if (event_schemas[type].name && groups >> event_schemas[type].group & 1)
			event_types_add(set, type);
}

struct event event_definition(enum wl_event_type type, u64 time, const void *data, size_t size)
{
	return (struct event){
		.time = time,
		.tid = WL_TID_OTHER,
		.cpu = CPU_UNKNOWN,
		.type = type,
		.size = MIN(size, MAX_EVENT_DATA),
		.data = data,
	};
}

struct event *event_copy(const struct event *ev)
{
	struct event *copy = g_malloc(sizeof(*copy) + ev->size);

	*copy = *ev;
	copy->data = copy + 1;
	if (ev->size)
		memcpy(copy + 1, ev->data, ev->size);
	return copy;
}

char *event_string(const struct event *ev, unsigned int index)
{
	const char *text = ev->data;
	size_t at = 0;

	for (; index && at < ev->size; index--)
		at += strnlen(text + at, ev->size - at) + 1;
	return at < ev->size ? g_strndup(text + at, strnlen(text + at, ev->size - at)) :
			       g_strdup("");
}

char *event_strings_joined(const struct event *ev)
{
	const char *text = ev->data;
	size_t size = ev->size;
	char *joined;

	while (size && !text[size - 1])
		size--;
	joined = g_malloc0(size + 1);
	for (size_t i = 0; i < size; i++)
		joined[i] = (char)(text[i] ? text[i] : ' ');
	return joined;
}
