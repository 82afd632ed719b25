// SPDX-License-Identifier: GPL-2.0-only
/*
 * Perfetto's own format. The scheduler goes in as ftrace events, from which its
 * viewer draws the CPUs; all else is track events. It sorts what it reads, and
 * keeps the file's order where times are equal.
 */
#include "output/export/perfetto_fields.h"
#include "output/export/protobuf.h"
#include "output/export/tracks.h"

#define WRITE_SIZE 65536
/* Each further machine's CPUs are numbered from a multiple of this. */
#define CPUS_PER_HOST 256
#define MAX_PERFETTO_CPUS 4096

/* The kernel's letters S, D, T and X, as sched_switch gives them. */
enum {
	PREV_RUNNING = 0,
	PREV_SLEEPING = 1,
	PREV_BLOCKED = 2,
	PREV_STOPPED = 4,
	PREV_DEAD = 16
};

struct cpu_events {
	GString *pending;
	const struct thread *running; /* according to the events written so far */
	u32 running_tid;
};

struct perfetto {
	struct export_job *job;
	GString *out;
	GHashTable *interned[INTERNED_ANNOTATION_NAMES + 1]; /* ids, by a name's address */
	GHashTable *introduced; /* threads */
	struct cpu_events cpus[MAX_PERFETTO_CPUS];
};

static void flush(struct perfetto *perfetto)
{
	fwrite(perfetto->out->str, 1, perfetto->out->len, perfetto->job->out);
	g_string_truncate(perfetto->out, 0);
}

static size_t begin_packet(struct perfetto *perfetto)
{
	size_t packet = proto_begin(perfetto->out, TRACE_PACKET);

	proto_put_int(perfetto->out, PACKET_SEQUENCE_ID, 1);
	return packet;
}

static void end_packet(struct perfetto *perfetto, size_t packet)
{
	proto_end(perfetto->out, packet);
	if (perfetto->out->len >= WRITE_SIZE)
		flush(perfetto);
}

/* Between packets: defines the name in one of its own if it is new. Names outlive the export. */
static u64 intern(struct perfetto *perfetto, int kind, const char *name)
{
	u64 id = KEY_INT(g_hash_table_lookup(perfetto->interned[kind], name));
	size_t packet, data, entry;

	if (likely(id))
		return id;
	id = g_hash_table_size(perfetto->interned[kind]) + 1;
	g_hash_table_insert(perfetto->interned[kind], (void *)name, INT_KEY(id));
	packet = begin_packet(perfetto);
	proto_put_int(perfetto->out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	data = proto_begin(perfetto->out, PACKET_INTERNED_DATA);
	entry = proto_begin(perfetto->out, kind);
	proto_put_int(perfetto->out, INTERNED_IID, id);
	proto_put_text(perfetto->out, INTERNED_NAME, name);
	proto_end(perfetto->out, entry);
	proto_end(perfetto->out, data);
	end_packet(perfetto, packet);
	return id;
}

static void describe(void *context, const struct track *track)
{
	struct perfetto *perfetto = context;
	GString *out = perfetto->out;
	size_t packet = begin_packet(perfetto);
	size_t descriptor = proto_begin(out, PACKET_TRACK_DESCRIPTOR), part;

	proto_put_int(out, DESCRIPTOR_UUID, track->id);
	if (track->kind == TRACK_PROCESS) {
		part = proto_begin(out, DESCRIPTOR_PROCESS);
		proto_put_int(out, PROCESS_PID, track->pid);
		/* Some releases keep the first name that a process is given. */
		if (!track->may_be_renamed)
			proto_put_text(out, PROCESS_NAME, track->name);
		proto_end(out, part);
	} else if (track->kind == TRACK_THREAD) {
		part = proto_begin(out, DESCRIPTOR_THREAD);
		proto_put_int(out, THREAD_PID, track->pid);
		proto_put_int(out, THREAD_TID, track->tid);
		proto_put_text(out, THREAD_NAME, track->name);
		proto_end(out, part);
	} else {
		proto_put_text(out, DESCRIPTOR_NAME, track->name);
		if (track->parent)
			proto_put_int(out, DESCRIPTOR_PARENT_UUID, track->parent->id);
		if (track->kind == TRACK_COUNTER)
			proto_end(out, proto_begin(out, DESCRIPTOR_COUNTER));
	}
	proto_end(out, descriptor);
	end_packet(perfetto, packet);
}

struct open_event {
	size_t packet;
	size_t event;
};

static struct open_event begin_event(struct perfetto *perfetto, enum track_event_type type,
				     const struct track *track, u64 time)
{
	struct open_event open = { begin_packet(perfetto) };

	proto_put_int(perfetto->out, PACKET_TIMESTAMP, time);
	proto_put_int(perfetto->out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	open.event = proto_begin(perfetto->out, PACKET_TRACK_EVENT);
	proto_put_int(perfetto->out, EVENT_TYPE, type);
	proto_put_int(perfetto->out, EVENT_TRACK_UUID, track->id);
	return open;
}

static void end_event(struct perfetto *perfetto, struct open_event open)
{
	proto_end(perfetto->out, open.event);
	end_packet(perfetto, open.packet);
}

static void put_slice_event(struct perfetto *perfetto, enum track_event_type type,
			    const struct slice *slice)
{
	u64 name = type == SLICE_END ? 0 : intern(perfetto, INTERNED_EVENT_NAMES, slice->name);
	GString *out = perfetto->out;
	u64 keys[MAX_SLICE_ARGS];
	struct open_event open;

	for (u32 i = 0; i < slice->nr_args; i++)
		keys[i] = intern(perfetto, INTERNED_ANNOTATION_NAMES, slice->args[i].key);
	open = begin_event(perfetto, type, slice->track, name ? slice->start : slice->end);
	if (name)
		proto_put_int(out, EVENT_NAME_IID, name);
	if (slice->flow)
		proto_put_fixed64(out,
				  type == INSTANT ? EVENT_FLOW_IDS : EVENT_TERMINATING_FLOW_IDS,
				  slice->flow);
	for (u32 i = 0; i < slice->nr_args; i++) {
		size_t annotation = proto_begin(out, EVENT_ANNOTATIONS);

		proto_put_int(out, ANNOTATION_NAME_IID, keys[i]);
		if (slice->args[i].text)
			proto_put_text(out, ANNOTATION_STRING, slice->args[i].text);
		else
			proto_put_int(out, ANNOTATION_INT, slice->args[i].number);
		proto_end(out, annotation);
	}
	end_event(perfetto, open);
}

static void begin(void *context, const struct slice *slice)
{
	put_slice_event(context, SLICE_BEGIN, slice);
}

static void end(void *context, const struct slice *slice)
{
	put_slice_event(context, SLICE_END, slice);
}

static void whole(void *context, const struct slice *slice)
{
	begin(context, slice);
	end_event(context, begin_event(context, SLICE_END, slice->track, slice->end));
}

static void instant(void *context, const struct slice *slice)
{
	put_slice_event(context, INSTANT, slice);
}

static void counter(void *context, const struct track *track, u64 time, s64 value)
{
	struct perfetto *perfetto = context;
	struct open_event open = begin_event(perfetto, COUNTER, track, time);

	proto_put_int(perfetto->out, EVENT_COUNTER_VALUE, value);
	end_event(perfetto, open);
}

static void flush_cpu(struct perfetto *perfetto, u32 cpu)
{
	GString *pending = perfetto->cpus[cpu].pending;
	size_t packet = begin_packet(perfetto);
	size_t bundle = proto_begin(perfetto->out, PACKET_FTRACE_EVENTS);

	proto_put_int(perfetto->out, BUNDLE_CPU, cpu);
	g_string_append_len(perfetto->out, pending->str, (gssize)pending->len);
	proto_end(perfetto->out, bundle);
	end_packet(perfetto, packet);
	g_string_truncate(pending, 0);
}

/* Scheduler events do not say which process a thread belongs to. */
static void introduce(struct perfetto *perfetto, const struct thread *thread, u64 time)
{
	GString *out = perfetto->out;
	size_t packet, tree, entry;

	if (!thread->tid || !g_hash_table_add(perfetto->introduced, (void *)thread))
		return;
	packet = begin_packet(perfetto);
	proto_put_int(out, PACKET_TIMESTAMP, time);
	tree = proto_begin(out, PACKET_PROCESS_TREE);
	entry = proto_begin(out, TREE_THREADS);
	proto_put_int(out, TREE_THREAD_TID, host_id(thread->host, thread->tid));
	proto_put_text(out, TREE_THREAD_NAME, thread->comm);
	proto_put_int(out, TREE_THREAD_TGID, host_id(thread->host, thread->process->pid));
	proto_end(out, entry);
	proto_end(out, tree);
	end_packet(perfetto, packet);
}

static struct open_event begin_ftrace_event(GString *out, u32 kind, u64 time, u32 tid)
{
	struct open_event open = { proto_begin(out, BUNDLE_EVENT) };

	proto_put_int(out, FTRACE_TIMESTAMP, time);
	proto_put_int(out, FTRACE_PID, tid);
	open.event = proto_begin(out, kind);
	return open;
}

static void end_ftrace_event(GString *out, struct open_event open)
{
	proto_end(out, open.event);
	proto_end(out, open.packet);
}

static void put_switch(struct perfetto *perfetto, struct cpu_events *cpu, u64 time, u32 state,
		       const struct thread *next)
{
	struct open_event open =
		begin_ftrace_event(cpu->pending, FTRACE_SCHED_SWITCH, time, cpu->running_tid);

	introduce(perfetto, next, time);
	proto_put_text(cpu->pending, SWITCH_PREV_COMM, cpu->running ? cpu->running->comm : "idle");
	proto_put_int(cpu->pending, SWITCH_PREV_PID, cpu->running_tid);
	proto_put_int(cpu->pending, SWITCH_PREV_STATE, cpu->running_tid ? state : PREV_RUNNING);
	cpu->running = next;
	cpu->running_tid = host_id(next->host, next->tid);
	proto_put_text(cpu->pending, SWITCH_NEXT_COMM, next->comm);
	proto_put_int(cpu->pending, SWITCH_NEXT_PID, cpu->running_tid);
	end_ftrace_event(cpu->pending, open);
}

static u32 kernel_state(u64 state)
{
	switch (state) {
	case WL_STATE_RUNNABLE:
		return PREV_RUNNING;
	case WL_STATE_UNINTERRUPTIBLE:
	case WL_STATE_IO_WAIT:
		return PREV_BLOCKED;
	case WL_STATE_STOPPED:
		return PREV_STOPPED;
	case WL_STATE_DEAD:
		return PREV_DEAD;
	default:
		return PREV_SLEEPING;
	}
}

static void put_waking(struct perfetto *perfetto, GString *out, const struct event *ev)
{
	/* The task that an interrupt happened to hit woke nobody. */
	u32 waker = ev->sched_waking.cause == WL_CAUSE_TASK ? host_id(ev->host, ev->tid) : 0;
	struct open_event open = begin_ftrace_event(out, FTRACE_SCHED_WAKING, ev->time, waker);

	introduce(perfetto, ev->peer, ev->time);
	proto_put_text(out, WAKING_COMM, ev->peer->comm);
	proto_put_int(out, WAKING_PID, host_id(ev->host, ev->peer->tid));
	proto_put_int(out, WAKING_TARGET_CPU,
		      ev->host * CPUS_PER_HOST + ev->sched_waking.target_cpu);
	end_ftrace_event(out, open);
}

static void sched(void *context, const struct event *ev)
{
	struct perfetto *perfetto = context;
	bool found_running = ev->type == WL_EV_THREAD_STATE &&
			     ev->thread_state.state == WL_STATE_RUNNING;
	u64 index = ev->host * CPUS_PER_HOST + (found_running ? ev->thread_state.on_cpu : ev->cpu);
	struct cpu_events *cpu;

	if (index >= MAX_PERFETTO_CPUS ||
	    (!found_running && ev->type != WL_EV_SCHED_SWITCH && ev->type != WL_EV_SCHED_WAKING))
		return;
	cpu = &perfetto->cpus[index];
	if (!cpu->pending)
		cpu->pending = g_string_new(NULL);

	if (ev->type == WL_EV_SCHED_WAKING) {
		put_waking(perfetto, cpu->pending, ev);
	} else if (found_running) {
		if (!cpu->running)
			put_switch(perfetto, cpu, ev->time, PREV_RUNNING, ev->thread);
	} else {
		/* Switches outside the scope are missing, and Perfetto needs an unbroken chain. */
		if (cpu->running_tid != host_id(ev->host, ev->thread->tid))
			put_switch(perfetto, cpu, ev->time, PREV_SLEEPING, ev->thread);
		put_switch(perfetto, cpu, ev->time, kernel_state(ev->sched_switch.prev_state),
			   ev->peer);
	}
	if (cpu->pending->len >= WRITE_SIZE / 4)
		flush_cpu(perfetto, index);
}

static int write_perfetto(struct export_job *job)
{
	struct perfetto *perfetto = g_new0(struct perfetto, 1);
	struct track_sink sink = { describe, begin, end, whole, instant, counter, sched, perfetto };
	size_t packet;
	int err;

	perfetto->job = job;
	perfetto->out = g_string_sized_new(2UL * WRITE_SIZE);
	perfetto->interned[INTERNED_EVENT_NAMES] = g_hash_table_new(NULL, NULL);
	perfetto->interned[INTERNED_ANNOTATION_NAMES] = g_hash_table_new(NULL, NULL);
	perfetto->introduced = g_hash_table_new(NULL, NULL);
	packet = begin_packet(perfetto);
	proto_put_int(perfetto->out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	end_packet(perfetto, packet);

	err = tracks_write(job, &sink);
	for (u32 cpu = 0; cpu < MAX_PERFETTO_CPUS; cpu++) {
		if (!perfetto->cpus[cpu].pending)
			continue;
		flush_cpu(perfetto, cpu);
		g_string_free(perfetto->cpus[cpu].pending, TRUE);
	}
	flush(perfetto);
	g_string_free(perfetto->out, TRUE);
	g_hash_table_unref(perfetto->interned[INTERNED_EVENT_NAMES]);
	g_hash_table_unref(perfetto->interned[INTERNED_ANNOTATION_NAMES]);
	g_hash_table_unref(perfetto->introduced);
	g_free(perfetto);
	return err;
}

static const struct export_format perfetto_format = {
	.name = "perfetto",
	.extensions = "|pftrace|perfetto|perfetto-trace|",
	.traits = EXPORT_BINARY,
	.hint = "open it at https://ui.perfetto.dev",
	.write = write_perfetto,
};
REGISTER_EXPORT_FORMAT(perfetto_format);
