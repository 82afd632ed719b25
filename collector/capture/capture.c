// SPDX-License-Identifier: GPL-2.0-only
/* The way of an event from the drain, past the features, to the writer. */
#include "base/text.h"
#include "capture/recording_private.h"
#include "capture/syscall_table.h"
#include "trace/schema.h"

void feature_set_init(struct feature_set *set, const struct option_group *leading,
		      bool only_changeable)
{
	struct option_group *group = set->groups;

	while (leading->specs)
		*group++ = *leading++;
	for (enum feature_order order = 0; order <= FEATURE_OBSERVER; order++) {
		for_each_registered(features, it) {
			const struct feature *feature = *it;
			void *state;

			if (feature->order != order || (only_changeable && !feature->change))
				continue;
			g_assert(set->count < MAX_FEATURES);
			state = g_malloc0(MAX(feature->state_size, 1));
			set->list[set->count++] = (struct active_feature){ feature, state };
			if (feature->options)
				*group++ = (struct option_group){ feature->title, feature->options,
								  state };
		}
	}
}

void feature_set_release(struct feature_set *set)
{
	options_release(set->groups);
	for_each_feature(set, it)
		g_free(it->state);
}

static unsigned int feature_index(const struct recording *recording, const struct feature *feature)
{
	unsigned int index = 0;

	while (recording->features.list[index].feature != feature)
		index++;
	return index;
}

void *capture_state(struct capture *capture, const struct feature *feature)
{
	struct recording *recording = to_recording(capture);

	return recording->features.list[feature_index(recording, feature)].state;
}

void capture_subscribe(struct capture *capture, const struct feature *feature,
		       enum wl_event_type type)
{
	struct recording *recording = to_recording(capture);
	u32 bit = 1U << feature_index(recording, feature);

	recording->subscribers[type] |= bit;
	if (feature->order == FEATURE_OBSERVER)
		recording->observers |= bit;
}

/* In the features' order. One may change the type: the rest then get it by the new one. */
static bool offer(struct recording *recording, u32 candidates, struct event *ev)
{
	u32 takers;

	while ((takers = recording->subscribers[ev->type] & candidates)) {
		int index = __builtin_ctz(takers);
		const struct active_feature *it = &recording->features.list[index];

		if (!it->feature->event(it->state, &recording->capture, ev))
			return false;
		candidates &= ~1U << index;
	}
	return true;
}

void capture_check_write(struct recording *recording, int err)
{
	if (likely(!err) || recording->write_error)
		return;
	recording->write_error = err;
	recording->write_failure = g_strdup(failure());
}

static void name_syscall(struct recording *recording, u64 id)
{
	const char *name = syscall_table_name(id);

	recording->syscall_is_named[id] = true;
	if (name)
		capture_define(&recording->capture, WL_EV_SYSCALL_NAME, WL_TID_OTHER, id, name);
}

static inline void write_event(struct recording *recording, struct event *ev)
{
	u32 observers = recording->subscribers[ev->type] & recording->observers;
	int err;

	if (unlikely(recording->paused_at)) {
		if (event_counts(ev))
			return;
		/* The gap is written when its length is known, and nothing may be later. */
		ev->time = recording->paused_at;
	}
	if (unlikely(observers) && !offer(recording, recording->observers, ev))
		return;
	if ((ev->type == WL_EV_SYS_ENTER || ev->type == WL_EV_SYS_EXIT) &&
	    unlikely(!recording->syscall_is_named[ev->sys_enter.id % WL_NR_SYSCALLS]))
		name_syscall(recording, ev->sys_enter.id % WL_NR_SYSCALLS);
	err = writer_add(recording->writer, ev);
	if (unlikely(err))
		capture_check_write(recording, err);
}

void capture_deliver(void *context, struct event *ev)
{
	struct recording *recording = context;
	u32 takers = recording->subscribers[ev->type] & ~recording->observers;

	recording->time = MAX(recording->time, ev->time);
	ev->time = recording->time;
	/* Writers reserve the most that a text can take. */
	if (unlikely(ev->size) && event_schemas[ev->type].data == DATA_TEXT)
		ev->size = strnlen(ev->data, ev->size);
	if (unlikely(scope_wants(&recording->scope, ev)) && !scope_event(recording, ev))
		return;
	if (!takers || offer(recording, ~recording->observers, ev))
		write_event(recording, ev);
}

void capture_emit(struct capture *capture, struct event *ev)
{
	struct recording *recording = to_recording(capture);

	ev->time = recording->time;
	write_event(recording, ev);
}

struct batch *capture_batch_for_calls(struct capture *capture)
{
	struct recording *recording = to_recording(capture);

	if (recording->paused_at || recording->subscribers[WL_EV_FUNC_ENTRY] ||
	    recording->subscribers[WL_EV_FUNC_EXIT])
		return NULL;
	return writer_batch(recording->writer);
}

void capture_appended(struct capture *capture, u32 count, u64 time)
{
	struct recording *recording = to_recording(capture);

	recording->time = MAX(recording->time, time);
	capture_check_write(recording, writer_appended(recording->writer, count));
}

void capture_define(struct capture *capture, enum wl_event_type type, u32 tid, u64 field,
		    const char *text)
{
	struct event ev = event_definition(type, 0, text, strlen(text));

	ev.tid = tid;
	ev.field[0] = field;
	capture_emit(capture, &ev);
}

void capture_set_property(struct capture *capture, const char *key, const char *format, ...)
{
	g_autoptr(GString) pair = g_string_new_len(key, (gssize)strlen(key) + 1);
	g_autofree char *value = FORMATTED(format);
	struct event ev;

	g_string_append(pair, value);
	ev = event_definition(WL_EV_PROPERTY, 0, pair->str, pair->len);
	capture_emit(capture, &ev);
}

void capture_note(struct capture *capture, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	remark("note: %s", text);
	if (to_recording(capture)->writer)
		capture_define(capture, WL_EV_NOTE, WL_TID_OTHER, 0, text);
	else
		g_ptr_array_add(to_recording(capture)->early_notes, g_steal_pointer(&text));
}

void capture_tell_process(struct recording *recording, u32 pid, enum process_change change)
{
	for_each_feature(&recording->features, it)
		if (it->feature->process)
			it->feature->process(it->state, &recording->capture, pid, change);
}

void capture_watch(struct capture *capture, int fd, void (*ready)(void *context, int fd),
		   void *context)
{
	struct watch watch = { fd, ready, context };

	g_array_append_val(to_recording(capture)->watches, watch);
}

void capture_unwatch(struct capture *capture, int fd)
{
	GArray *watches = to_recording(capture)->watches;

	for (guint i = watches->len; i--;)
		if (g_array_index(watches, struct watch, i).fd == fd)
			g_array_remove_index(watches, i);
}
