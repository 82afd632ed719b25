// SPDX-License-Identifier: GPL-2.0-only
/*
 * --keep failed. Every run is recorded, since its outcome is known only at its
 * end; those that passed are taken out when the recording is over. A collector
 * that is killed before then leaves too much, never too little.
 */
#include "capture/scope/launches_keep.h"

#include "trace/schema.h"
#include "trace/trace.h"

/* The file is read twice, to decide and then to copy. A process has the same index in both. */
struct sieve {
	GHashTable *dropped; /* indexes of processes */
	GHashTable *used_objects; /* ids, by those that are kept */
	struct writer *writer;
};

static int read_file(const char *path, int (*take)(void *, const struct trace *, struct event *),
		     void *context)
{
	const struct event *ev;
	struct stream *stream;
	struct trace *trace;
	int got = stream_open(path, &stream);

	if (got)
		return got;
	trace = trace_create(stream);
	while ((got = trace_next(trace, &ev)) > 0) {
		struct event copy = *ev;

		got = take(context, trace, &copy);
		if (got)
			break;
	}
	trace_destroy(trace);
	return got;
}

static bool is_dropped(const struct sieve *sieve, const struct thread *thread)
{
	return thread && g_hash_table_contains(sieve->dropped, INT_KEY(thread->process->index));
}

struct survey {
	struct sieve *sieve;
	const GPtrArray *runs;
	guint next_run;
};

/*
 * Launches can nest. One that passes is kept if the launch around it is, and one that fails is
 * kept even if that is dropped.
 */
static void judge_exec(struct survey *survey, const struct event *ev)
{
	const struct process *process = ev->thread->process;
	const struct launch *run;

	if (survey->next_run == survey->runs->len)
		return;
	run = survey->runs->pdata[survey->next_run];
	if (run->pid != ev->tid)
		return;
	survey->next_run++;
	if (!run->passed)
		g_hash_table_remove(survey->sieve->dropped, INT_KEY(process->index));
	else if (!process->parent)
		g_hash_table_add(survey->sieve->dropped, INT_KEY(process->index));
}

/* The cgroups and files behind stalls. */
static void keep_objects_of(struct sieve *sieve, const struct event *ev)
{
	const struct event_schema *schema = &event_schemas[ev->type];

	for (int i = 0; i < schema->nr_fields; i++)
		if (schema->fields[i].format == FIELD_OBJECT)
			g_hash_table_add(sieve->used_objects, INT_KEY(ev->field[i]));
}

static int survey_event(void *context, const struct trace *trace, struct event *ev)
{
	struct survey *survey = context;
	struct sieve *sieve = survey->sieve;

	if (ev->type == WL_EV_EXECUTABLE)
		judge_exec(survey, ev);
	else if (ev->type == WL_EV_SCHED_PROCESS_FORK && is_dropped(sieve, ev->thread))
		g_hash_table_add(sieve->dropped, INT_KEY(ev->peer->process->index));
	else if (ev->type == WL_EV_SYS_ENTER && !is_dropped(sieve, ev->thread))
		g_hash_table_add(sieve->used_objects, INT_KEY(ev->sys_enter.object));
	else if (ev->type == WL_EV_SYS_EXIT && !is_dropped(sieve, ev->thread))
		g_hash_table_add(sieve->used_objects, INT_KEY(ev->sys_exit.object));
	else if (ev->type == WL_EV_DESCRIPTOR)
		g_hash_table_add(sieve->used_objects, INT_KEY(ev->descriptor.object));
	else if (ev->type == WL_EV_TASK)
		g_hash_table_add(sieve->used_objects, INT_KEY(ev->task.cgroup));
	else if (event_schemas[ev->type].group == WL_GROUP_SCHED && !is_dropped(sieve, ev->thread))
		keep_objects_of(sieve, ev);
	return 0;
}

/* A dropped thread becomes an unnamed one outside the scope. False if nothing is left. */
static bool sift(const struct sieve *sieve, struct event *ev)
{
	bool own = is_dropped(sieve, ev->thread), peer = is_dropped(sieve, ev->peer);
	u8 group = event_schemas[ev->type].group;

	if (own)
		ev->tid = WL_TID_OTHER;
	switch (ev->type) {
	case WL_EV_OBJECT:
		return g_hash_table_contains(sieve->used_objects, INT_KEY(ev->object.id));
	case WL_EV_SCHED_SWITCH:
		if (peer)
			ev->sched_switch.next_tid = WL_TID_OTHER;
		return (!own && thread_is_traced(ev->thread)) ||
		       (!peer && thread_is_traced(ev->peer));
	case WL_EV_SCHED_WAKING:
	case WL_EV_SCHED_MIGRATE_TASK:
	case WL_EV_CPU_REFILL:
	case WL_EV_OOM_KILL:
		return !peer;
	default:
		return !own || group == WL_GROUP_IRQ || group == WL_GROUP_BLOCK;
	}
}

static int copy_event(void *context, const struct trace *trace, struct event *ev)
{
	struct sieve *sieve = context;

	if (!sift(sieve, ev))
		return 0;
	ev->time += trace->origin;
	if (ev->type == WL_EV_CLOCK_SYNC)
		ev->clock_sync.realtime_ns = trace->start_realtime_ns + ev->time - trace->origin;
	return writer_add(sieve->writer, ev);
}

int launches_keep_failed(const struct launches *launches, struct output *file,
			 struct writer_totals *totals)
{
	g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) used_objects = g_hash_table_new(NULL, NULL);
	g_autofree char *path = output_published_path(file);
	struct sieve sieve = { dropped, used_objects };
	struct survey survey = { &sieve, launches->runs };
	struct writer_config config = {};
	int err;

	err = read_file(path, survey_event, &survey);
	if (err || !g_hash_table_size(dropped))
		return err;
	config.fd = output_draft(file);
	if (config.fd < 0)
		return config.fd;
	err = writer_create(&config, &sieve.writer);
	if (err)
		return err;
	err = read_file(path, copy_event, &sieve) ?: writer_finish(sieve.writer);
	if (!err)
		*totals = writer_totals(sieve.writer);
	writer_destroy(sieve.writer);
	return err ?: output_publish(file, PREDECESSOR_REPLACED);
}
