// SPDX-License-Identifier: GPL-2.0-only
/*
 * A source's tracepoints as a stream: finds each one's translation, and queues the events.
 * Other tracers report a loss after its gap, and the queue lets it go before:
 *
 *   read        A at 10   B at 20   "CPU 0 lost 5 since 12"   C at 30
 *   delivered   A at 10   lost at 12   B at 20   C at 30
 */
#include "import/importer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "import/syscall_names.h"
#include "trace/catalog.h"

/* A loss is reported after the gap. Events wait this long, so that it can go before them. */
#define HELD_EVENTS 16384
/* CPUs' clocks may differ by a little: only a larger step back is worth telling. */
#define LATE_NS NSEC_PER_MSEC
#define MAX_TRACEPOINT_NAMES 65536

static const struct translation *const translations[] = {
	sched_translations, task_translations,	  interrupt_translations,  block_translations,
	net_translations,   syscall_translations, descriptor_translations, symbol_translations,
	call_translations,  mark_translations,	  stack_translations,
};

static struct event *queue(struct importer *im, const struct event *ev)
{
	struct event *copy = event_copy(ev);

	g_queue_push_tail(&im->pending, copy);
	return copy;
}

struct event *import_emit(struct importer *im, enum wl_event_type type, const void *data,
			  size_t size)
{
	struct event ev = event_definition(type, im->now, data, size);

	ev.tid = im->tid;
	ev.cpu = im->tp->cpu;
	return queue(im, &ev);
}

struct event *import_emit_text(struct importer *im, enum wl_event_type type, const char *text)
{
	return import_emit(im, type, text, text ? strlen(text) : 0);
}

struct event *import_define(struct importer *im, enum wl_event_type type, const char *first,
			    const char *second)
{
	g_autoptr(GString) data = g_string_new(first);
	struct event ev;

	if (second)
		g_string_append(g_string_append_c(data, '\0'), second);
	ev = event_definition(type, im->now, data->str, data->len);
	return queue(im, &ev);
}

void import_property(struct importer *im, const char *key, const char *value)
{
	char *end;

	if (!value || !*value)
		return;
	if (!strcmp(key, "kernel")) {
		im->kernel_version = strtoul(value, &end, 10) * 1000;
		im->kernel_version += *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
	} else if (!strcmp(key, "arch")) {
		g_free(im->arch);
		im->arch = g_strdup(value);
	}
	import_define(im, WL_EV_PROPERTY, key, value);
}

void import_note(struct importer *im, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	import_define(im, WL_EV_NOTE, text, NULL);
}

void import_damage(struct importer *im, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	import_define(im, WL_EV_NOTE, text, NULL);
	im->stream.incomplete = true;
}

void import_clock(struct importer *im, u64 time, u64 realtime_ns)
{
	/* As of now, which may be before the first tracepoint. */
	import_define(im, WL_EV_CLOCK_SYNC, "", NULL)->clock_sync.realtime_ns =
		realtime_ns - time + im->now;
}

static struct import_cpu *cpu_get(struct importer *im, u16 index)
{
	guint slot = MIN(index, MAX_CPUS);

	if (slot >= im->cpus->len)
		g_ptr_array_set_size(im->cpus, (int)slot + 1);
	if (!im->cpus->pdata[slot]) {
		struct import_cpu *cpu = g_new0(struct import_cpu, 1);

		cpu->current = ID_UNKNOWN;
		im->cpus->pdata[slot] = cpu;
	}
	return im->cpus->pdata[slot];
}

void import_current_thread(struct importer *im, u16 cpu, u32 tid)
{
	cpu_get(im, cpu)->current = tid;
}

void import_lost(struct importer *im, const struct import_loss *loss)
{
	struct import_cpu *cpu = cpu_get(im, loss->cpu);
	struct event ev = event_definition(WL_EV_LOST, loss->start, NULL, 0);
	GList *before = im->pending.tail;

	if (loss->start == SINCE_LAST_EVENT)
		ev.time = cpu->last_time;
	ev.time = MIN(ev.time, im->now);
	while (before && ((struct event *)before->data)->time > ev.time)
		before = before->prev;
	if (!before && im->pending.head)
		ev.time = ((struct event *)im->pending.head->data)->time;
	ev.cpu = loss->cpu;
	ev.lost.count = loss->count;
	ev.lost.cause = loss->cause;
	ev.lost.duration_ns = loss->end - MIN(loss->end, ev.time);
	g_queue_insert_after(&im->pending, before, event_copy(&ev));

	memset(cpu->reasons, 0, sizeof(cpu->reasons));
	block_forget_requests(im);
}

bool name_is_listed(const char *list, const char *name)
{
	g_auto(GStrv) patterns = g_strsplit(list, " ", -1);

	for (char **pattern = patterns; *pattern; pattern++)
		if (g_pattern_match_simple(*pattern, name))
			return true;
	return false;
}

static translate_fn *search_translation(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(translations); i++)
		for (const struct translation *t = translations[i]; t->names; t++)
			if (name_is_listed(t->names, name))
				return t->translate;
	return translate_other;
}

static translate_fn *translation_of(struct importer *im, const char *name)
{
	translate_fn *translate = g_hash_table_lookup(im->handlers, name);

	if (likely(translate))
		return translate;
	translate = search_translation(name);
	if (g_hash_table_size(im->handlers) < MAX_TRACEPOINT_NAMES)
		g_hash_table_insert(im->handlers, g_strdup(name), translate);
	return translate;
}

/* What was defined before there was a time belongs to the first tracepoint's. */
static void start_clock(struct importer *im, u64 time)
{
	for (GList *link = im->pending.head; link; link = link->next) {
		struct event *ev = link->data;

		if (ev->type == WL_EV_CLOCK_SYNC)
			ev->clock_sync.realtime_ns += time;
		if (ev->type == WL_EV_LOST)
			ev->lost.duration_ns -= MIN(ev->lost.duration_ns, time);
		ev->time = time;
	}
}

static void translate(struct importer *im, const struct tracepoint *tp)
{
	if (!im->nr_tracepoints++)
		start_clock(im, tp->time);
	im->nr_late += tp->time < im->now && im->now - tp->time > LATE_NS;
	im->now = MAX(im->now, tp->time);
	im->tp = tp;
	im->cpu = cpu_get(im, tp->cpu);
	tasks_find_current(im);
	if (!tp->user) {
		im->cpu->last_time = im->now;
		reasons_follow_context(im);
	}
	if (likely(translation_of(im, tp->name)(im)))
		return;
	if (im->source->reject)
		im->source->reject(im->source);
	else
		im->nr_malformed++;
}

static void finish(struct importer *im)
{
	im->ended = true;
	if (im->nr_malformed)
		import_note(im, "%s events lack the fields that their names promise, %s",
			    COUNT(im->nr_malformed), "and were left out");
	if (im->nr_late)
		import_note(im, "%s events are out of time order, and were moved later",
			    COUNT(im->nr_late));
	if (im->nr_bare_forks)
		import_note(im, "%s new processes have too many descriptors to follow",
			    COUNT(im->nr_bare_forks));
	if (im->has_switches && !im->has_wakeups)
		import_note(im, "the trace has no wake-ups: record sched_waking as well");
	if (im->has_wakeups && !im->has_switches)
		import_note(im, "the trace has no context switches: record sched_switch as well");
	if (im->has_wakeups && !im->has_contexts)
		import_note(
			im, "%s: record the irq, softirq and hrtimer events as well",
			"an interrupt's wake-ups are charged to the thread that it interrupted");
}

static int fill(struct importer *im)
{
	while (!im->ended && im->pending.length < HELD_EVENTS) {
		const struct tracepoint *tp;
		int got = im->source->next(im->source, &tp);

		if (got < 0 && !im->nr_tracepoints)
			return got;
		if (got < 0)
			import_damage(im, "%s", failure(got));
		if (got > 0)
			translate(im, tp);
		else
			finish(im);
	}
	return 0;
}

static int importer_next(struct stream *stream, struct event *ev)
{
	struct importer *im = container_of(stream, struct importer, stream);
	int err = fill(im);

	if (err)
		return err;
	stream->progress = im->source->progress;
	stream->progress_total = im->source->progress_total;
	g_free(im->delivered);
	im->delivered = g_queue_pop_head(&im->pending);
	if (!im->delivered)
		return 0;
	*ev = *im->delivered;
	return 1;
}

static void importer_destroy(struct stream *stream)
{
	struct importer *im = container_of(stream, struct importer, stream);

	if (im->source)
		im->source->destroy(im->source);
	g_queue_clear_full(&im->pending, g_free);
	g_free(im->delivered);
	g_hash_table_unref(im->handlers);
	g_hash_table_unref(im->tasks);
	g_hash_table_unref(im->processes);
	g_hash_table_unref(im->irq_causes);
	g_ptr_array_unref(im->cpus);
	g_clear_pointer(&im->block, block_destroy);
	g_clear_pointer(&im->net, net_destroy);
	g_clear_pointer(&im->syscalls, syscall_names_destroy);
	g_clear_pointer(&im->descriptors, descriptors_destroy);
	g_clear_pointer(&im->symbols, symbols_destroy);
	g_clear_pointer(&im->stacks, g_hash_table_unref);
	g_free(im->arch);
	g_free((char *)im->input.path);
	g_free(im);
}

int importer_create(const struct import_input *input, struct importer **importer)
{
	static const struct stream_ops ops = { .next = importer_next, .destroy = importer_destroy };
	struct importer *im = g_new0(struct importer, 1);
	int err;

	im->stream.ops = &ops;
	im->input = *input;
	im->input.path = g_strdup(input->path);
	im->handlers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	im->irq_causes = g_hash_table_new(NULL, NULL);
	im->cpus = g_ptr_array_new_with_free_func(g_free);
	tasks_init(im);
	err = input->open(&im->input, im, &im->source);
	if (err) {
		im->source = NULL;
		importer_destroy(&im->stream);
		return err;
	}
	*importer = im;
	return 0;
}

int import_stream_open(const struct import_input *input, struct stream **stream)
{
	struct importer *im;
	int err = importer_create(input, &im);

	if (err)
		return err;
	import_property(im, "backend", input->backend);
	import_property(im, PROPERTY_FLAGS_INFERRED, "yes");
	import_property(im, "scope", "all");
	/* A file that gives nothing should fail here, not half-way through a verb. */
	err = fill(im);
	if (!err && !im->nr_tracepoints)
		err = fail(-ENODATA, "%s holds no events", input->path);
	if (err) {
		importer_destroy(&im->stream);
		return err;
	}
	*stream = &im->stream;
	return 0;
}
