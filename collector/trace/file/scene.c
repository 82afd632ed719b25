// SPDX-License-Identifier: GPL-2.0-only
/* The definitions that are not about a thread, and the events that refer to them. */
#include <xxhash.h>

#include "trace/file/scene_private.h"

#define MAX_GENERAL_BYTES (8U << 20)
#define MAX_OBJECT_BYTES (32U << 20)
#define MAX_CODE_BYTES (256U << 20)

/* The type that defines what a field refers to, or 0. */
static u8 referred_type(u8 type, const struct field_schema *field)
{
	if (field->format == FIELD_FUNCTION)
		return WL_EV_SYMBOL;
	if (!strcmp(field->name, "stack"))
		return WL_EV_STACK;
	if (!strcmp(field->name, "object") ||
	    (type == WL_EV_OBJECT && !strcmp(field->name, "peer")) ||
	    (type == WL_EV_SYS_ENTER && !strcmp(field->name, "extra")))
		return WL_EV_OBJECT;
	return 0;
}

struct scene *scene_create(void (*restate)(void *context, const struct event *ev), void *context)
{
	struct scene *scene = g_new0(struct scene, 1);

	scene->restate = restate;
	scene->context = context;
	scene->general.max_bytes = MAX_GENERAL_BYTES;
	scene->objects.max_bytes = MAX_OBJECT_BYTES;
	scene->code.max_bytes = MAX_CODE_BYTES;
	for (int type = 0; type < WL_MAX_TYPES; type++) {
		for (int field = 0; field < event_schemas[type].nr_fields; field++) {
			u8 referred = referred_type(type, &event_schemas[type].fields[field]);

			scene->referred_type[type][field] = referred;
			scene->referring_fields[type] |= !!referred << field;
		}
	}
	scene_threads_init(scene);
	return scene;
}

void scene_destroy(struct scene *scene)
{
	scene_threads_release(scene);
	facts_clear(&scene->general);
	facts_clear(&scene->objects);
	facts_clear(&scene->code);
	g_free(scene);
}

u64 scene_time(const struct scene *scene)
{
	return scene->time;
}

static void emit(const struct scene *scene, const struct event *ev)
{
	struct event restated = *ev;
	u64 passed = scene->time - ev->time;

	restated.time = scene->time;
	restated.flags |= EVENT_CONTEXT;
	if (ev->type == WL_EV_CLOCK_SYNC)
		restated.clock_sync.realtime_ns += passed;
	if (ev->type == WL_EV_CPU_FREQUENCY) {
		restated.tid = WL_TID_OTHER;
		restated.cpu = CPU_UNKNOWN;
	}
	if (ev->type == WL_EV_LOST) {
		if (passed >= ev->lost.duration_ns)
			return;
		restated.lost.duration_ns -= passed;
		restated.lost.count = 0;
	}
	scene->restate(scene->context, &restated);
}

static struct facts *table_of(struct scene *scene, u8 type)
{
	return type == WL_EV_OBJECT ? &scene->objects : &scene->code;
}

/* Marks a definition as used, and returns it if it has yet to be restated. */
static const struct event *take_unstated(struct scene *scene, struct fact_key key)
{
	struct facts *table = table_of(scene, key.type);
	struct fact *fact = facts_find(table, key);

	if (!fact)
		return NULL;
	facts_use(table, fact);
	if (fact->stated_in == scene->checkpoints)
		return NULL;
	fact->stated_in = scene->checkpoints;
	return &fact->ev;
}

static void state_alone(struct scene *scene, struct fact_key key)
{
	const struct event *definition = take_unstated(scene, key);

	if (definition)
		emit(scene, definition);
}

/* A stack's symbols, or a socket's peer. */
static void state_parts(struct scene *scene, const struct event *ev)
{
	if (ev->type == WL_EV_OBJECT)
		state_alone(scene, (struct fact_key){ ev->object.peer, ev->host, WL_EV_OBJECT });
	for (size_t i = 0; ev->type == WL_EV_STACK && i < ev->size / 8; i++)
		state_alone(scene, (struct fact_key){ event_word(ev, i), ev->host, WL_EV_SYMBOL });
}

static void state_anew(struct scene *scene, struct fact_key key)
{
	const struct event *definition = take_unstated(scene, key);

	*scene_stated_slot(scene, key) = key;
	if (definition) {
		state_parts(scene, definition);
		emit(scene, definition);
	}
}

static inline void state_referred(struct scene *scene, u8 type, u16 host, const u64 *values)
{
	for (u32 fields = scene->referring_fields[type]; fields; fields &= fields - 1) {
		int field = __builtin_ctz(fields);
		struct fact_key key = { values[field], host, scene->referred_type[type][field] };

		if (unlikely(!scene_has_stated(scene, key)))
			state_anew(scene, key);
	}
}

void scene_restate(struct scene *scene, const struct event *ev)
{
	state_referred(scene, ev->type, ev->host, (const u64 *)ev->field);
	emit(scene, ev);
}

static void note_close(struct scene *scene, const struct event *ev)
{
	g_autofree char *name = event_string(ev, 0);

	if (ev->syscall_name.id < WL_NR_SYSCALLS)
		scene->closes[ev->syscall_name.id] = !strcmp(name, "close");
}

static void define(struct scene *scene, const struct event *ev)
{
	u64 id = event_schemas[ev->type].nr_fields ? ev->field[0] : 0;

	switch (ev->type) {
	case WL_EV_OBJECT:
	case WL_EV_SYMBOL:
	case WL_EV_STACK:
		state_parts(scene, ev);
		facts_put(table_of(scene, ev->type), id, ev)->stated_in = scene->checkpoints;
		return;
	case WL_EV_PROPERTY:
	case WL_EV_NOTE:
		id = XXH3_64bits(ev->data,
				 ev->type == WL_EV_NOTE ? ev->size : strnlen(ev->data, ev->size));
		break;
	case WL_EV_LOST:
		id = ev->cpu | ev->lost.cause << 16;
		if (ev->lost.cause != WL_LOSS_RECURSION)
			scene->known_since =
				MAX(scene->known_since, ev->time + ev->lost.duration_ns);
		break;
	case WL_EV_SYSCALL_NAME:
		note_close(scene, ev);
		break;
	case WL_EV_CPU_FREQUENCY:
	case WL_EV_BINARY:
	case WL_EV_FUNC_TRUNCATED:
		break;
	default:
		if ((ev->tid && ev->tid != WL_TID_OTHER) || ev->type == WL_EV_THREAD_STATE) {
			scene_threads_follow(scene, ev);
			return;
		}
	}
	facts_put(&scene->general, id, ev);
}

static void follow_whole(struct scene *scene, const struct batch *batch, u32 index)
{
	struct event ev = {};

	batch_get(batch, index, &ev);
	if (event_schemas[ev.type].group != WL_GROUP_META && ev.type != WL_EV_CPU_FREQUENCY)
		scene_threads_follow(scene, &ev);
	else
		define(scene, &ev);
}

void scene_follow(struct scene *scene, const struct batch *batch)
{
	const struct batch_head *heads = batch->heads;
	u32 count = batch->nr_events;

	for (u32 i = 0, followed; i < count; i += MAX(followed, 1)) {
		state_referred(scene, heads[i].type, heads[i].host, batch_fields(batch, &heads[i]));
		followed = scene_threads_follow_rows(scene, batch, &heads[i]);
		if (unlikely(!followed))
			follow_whole(scene, batch, i);
	}
	if (count)
		scene->time = MAX(scene->time, heads[count - 1].time);
}

void scene_checkpoint(struct scene *scene)
{
	scene->checkpoints++;
	memset(scene->stated, 0, sizeof(scene->stated));
	/* Binaries come first: the symbols that anything else brings along refer to them. */
	for_each_fact(&scene->general, fact)
		if (fact->ev.type == WL_EV_BINARY)
			emit(scene, &fact->ev);
	for_each_fact(&scene->general, fact)
		if (fact->ev.type != WL_EV_BINARY)
			scene_restate(scene, &fact->ev);
	scene_threads_checkpoint(scene);
}
