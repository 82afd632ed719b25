// SPDX-License-Identifier: GPL-2.0-only
/* The data streams of one machine's CTF traces, merged by time into tracepoints. */
#include <sys/stat.h>

#include "base/units.h"
#include "import/ctf.h"

/* How far to look for the switch that tells who was on a CPU. */
#define MAX_LOOKAHEAD 20000

struct ctf_stream {
	struct ctf_reader *reader;
	char *file;
	bool user;
	bool from_perf; /* made by "perf data convert" */
	bool has_clock;
	bool losses_have_times;
	bool current_unknown;
	u16 cpu;
	u32 pid; /* of a trace with a buffer for each process */
	u64 frequency;
	u64 time; /* of its next event or, before that, of its loss */
	struct import_loss loss; /* precedes the next event, if its count is not 0 */
};

struct ctf_source {
	struct source source;
	GPtrArray *traces;
	GPtrArray *streams;
	GSequence *waiting; /* streams, by time */
	struct ctf_stream *delivered;
	struct ctf_tracepoint current;
	bool described[2]; /* by a kernel trace, and by any */
};

static const char *name_of(const struct ctf_stream *stream)
{
	const char *slash = stream->file ? strrchr(stream->file, '/') : NULL;

	return slash ? slash + 1 : "of one CPU";
}

static u64 nanoseconds(const struct ctf_stream *stream, u64 cycles)
{
	if (likely(stream->frequency == NSEC_PER_SEC))
		return cycles;
	return (u64)((long double)cycles * NSEC_PER_SEC / stream->frequency);
}

static const bt_value *environment(const bt_stream *stream, const char *key, bt_value_type type)
{
	const bt_value *value = bt.bt_trace_borrow_environment_entry_value_by_name_const(
		bt.bt_stream_borrow_trace_const(stream), key);

	return value && bt.bt_value_get_type(value) == type ? value : NULL;
}

static const char *environment_text(const bt_stream *stream, const char *key)
{
	const bt_value *value = environment(stream, key, BT_VALUE_TYPE_STRING);

	return value ? bt.bt_value_string_get(value) : NULL;
}

/* LTTng does not name the architecture, but it lists that architecture's syscalls. In order: */
static const char *architecture_of(const bt_stream_class *type)
{
	static const char *const telltales[][2] = {
		{ "syscall_entry_old_mmap", "i386" },
		{ "compat_syscall_entry_old_mmap", "x86_64" },
		{ "syscall_entry_getuid16", "arm" },
		{ "compat_syscall_entry_getuid16", "aarch64" },
		{ "syscall_entry_pciconfig_read", "ppc" },
		{ "syscall_entry_olduname", "mips64" },
		{ "syscall_entry_open", "x86_64" },
		{ "syscall_entry_openat", "aarch64" },
	};
	u64 count = bt.bt_stream_class_get_event_class_count(type);

	for (size_t i = 0; i < ARRAY_SIZE(telltales); i++) {
		for (u64 index = 0; index < count; index++) {
			const char *name = bt.bt_event_class_get_name(
				bt.bt_stream_class_borrow_event_class_by_index_const(type, index));

			if (name && g_pattern_match_simple(telltales[i][0], name))
				return telltales[i][1];
		}
	}
	return NULL;
}

static void describe_machine(struct ctf_source *ctf, const struct ctf_stream *stream,
			     const bt_stream *bt_stream)
{
	const bt_stream_class *type = bt.bt_stream_borrow_class_const(bt_stream);
	struct importer *importer = ctf->source.importer;
	uint64_t cycles;
	int64_t seconds;

	if (ctf->described[stream->user])
		return;
	ctf->described[stream->user] = ctf->described[true] = true;
	import_property(importer, "hostname",
			environment_text(bt_stream, "hostname") ?:
				environment_text(bt_stream, "host"));
	import_property(importer, "kernel",
			environment_text(bt_stream, "kernel_release") ?:
				environment_text(bt_stream, "release"));
	import_property(importer, "arch",
			environment_text(bt_stream, "machine") ?: architecture_of(type));
	bt.bt_clock_class_get_offset(bt.bt_stream_class_borrow_default_clock_class_const(type),
				     &seconds, &cycles);
	if (seconds > 0)
		import_clock(importer, 0, seconds * NSEC_PER_SEC + nanoseconds(stream, cycles));
}

static void begin_stream(struct ctf_source *ctf, struct ctf_stream *stream,
			 const bt_stream *bt_stream)
{
	const bt_stream_class *type = bt.bt_stream_borrow_class_const(bt_stream);
	const bt_clock_class *clock = bt.bt_stream_class_borrow_default_clock_class_const(type);
	const bt_value *pid = environment(bt_stream, "vpid", BT_VALUE_TYPE_SIGNED_INTEGER);

	g_free(stream->file);
	stream->file = g_strdup(bt.bt_stream_get_name(bt_stream) ?: "a data stream");
	stream->user = g_strcmp0(environment_text(bt_stream, "domain"), "kernel");
	stream->from_perf = !g_strcmp0(environment_text(bt_stream, "tracer_name"), "perf");
	stream->pid = pid ? bt.bt_value_integer_signed_get(pid) : ID_UNKNOWN;
	stream->current_unknown = true;
	stream->has_clock = clock;
	if (!clock) {
		import_note(ctf->source.importer, "%s has no times, and was left out",
			    stream->file);
		return;
	}
	stream->frequency = bt.bt_clock_class_get_frequency(clock);
	stream->losses_have_times =
		bt.bt_stream_class_discarded_events_have_default_clock_snapshots(type);
	describe_machine(ctf, stream, bt_stream);
}

static void begin_packet(struct ctf_stream *stream, const bt_message *message)
{
	const bt_packet *packet = bt.bt_message_packet_beginning_borrow_packet_const(message);
	s64 cpu;

	if (ctf_number(bt.bt_packet_borrow_context_field_const(packet), "cpu_id", &cpu))
		stream->cpu = cpu >= 0 && cpu < MAX_CPUS ? cpu : CPU_UNKNOWN;
}

/*
 * LTTng discards while its buffers are full, which is between two packets,
 * although the library's range takes in all of the later one.
 */
static void add_loss(struct ctf_source *ctf, struct ctf_stream *stream, const bt_message *message,
		     bool whole_packets)
{
	uint64_t count = 0;

	if (whole_packets)
		import_note(ctf->source.importer, "the data stream %s lacks whole packets; %s",
			    name_of(stream), "each counts as one lost event, and held many");
	if (!(whole_packets ? bt.bt_message_discarded_packets_get_count(message, &count) :
			      bt.bt_message_discarded_events_get_count(message, &count)))
		count = 1;
	if (!stream->loss.count)
		stream->loss =
			(struct import_loss){ .start = stream->time, .cause = WL_LOSS_DISCARDED };
	if (!stream->loss.count && !whole_packets && stream->losses_have_times)
		stream->loss.start = nanoseconds(
			stream,
			bt.bt_clock_snapshot_get_value(
				bt.bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(
					message)));
	stream->loss.count += count;
	stream->current_unknown = true;
}

static void report_loss(struct ctf_source *ctf, struct ctf_stream *stream, u64 end)
{
	stream->loss.cpu = stream->cpu;
	stream->loss.end = end;
	if (stream->loss.count)
		import_lost(ctf->source.importer, &stream->loss);
	stream->loss.count = 0;
}

static void end_stream(struct ctf_source *ctf, struct ctf_stream *stream)
{
	report_loss(ctf, stream, stream->loss.start);
	if (!stream->reader->failed && !(stream->file && ctf_file_is_short(stream->file)))
		return;
	import_damage(ctf->source.importer, "the data stream %s is damaged or cut short",
		      name_of(stream));
	import_lost(ctf->source.importer, &(struct import_loss){ stream->cpu, stream->time,
								 INT64_MAX, 0, WL_LOSS_DAMAGED });
}

static u64 event_time(const struct ctf_stream *stream, const bt_message *message)
{
	return nanoseconds(
		stream, bt.bt_clock_snapshot_get_value(
				bt.bt_message_event_borrow_default_clock_snapshot_const(message)));
}

static int compare_times(const void *a, const void *b, void *unused)
{
	const struct ctf_stream *first = a, *second = b;

	return first->time < second->time ? -1 : first->time > second->time;
}

/* Goes on to the stream's next event, and puts the stream in line for it. */
static void advance(struct ctf_source *ctf, struct ctf_stream *stream)
{
	for (GList *link; (link = ctf_reader_peek(stream->reader, NULL));
	     ctf_reader_drop(stream->reader)) {
		const bt_message *message = link->data;
		bt_message_type type = bt.bt_message_get_type(message);

		if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING) {
			begin_stream(ctf, stream,
				     bt.bt_message_stream_beginning_borrow_stream_const(message));
		} else if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING) {
			begin_packet(stream, message);
		} else if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS ||
			   type == BT_MESSAGE_TYPE_DISCARDED_PACKETS) {
			add_loss(ctf, stream, message, type == BT_MESSAGE_TYPE_DISCARDED_PACKETS);
		} else if (type == BT_MESSAGE_TYPE_EVENT && stream->has_clock) {
			stream->time = event_time(stream, message);
			report_loss(ctf, stream, stream->time);
			g_sequence_insert_sorted(ctf->waiting, stream, compare_times, NULL);
			return;
		}
	}
	end_stream(ctf, stream);
}

/* Whoever the next switch takes off the CPU has been on it since the start, or the gap. */
static void find_current_thread(struct ctf_source *ctf, struct ctf_stream *stream)
{
	GList *link = NULL;
	s64 tid;

	stream->current_unknown = false;
	for (int i = 0; i < MAX_LOOKAHEAD && (link = ctf_reader_peek(stream->reader, link)); i++) {
		const bt_event *event;

		if (bt.bt_message_get_type(link->data) != BT_MESSAGE_TYPE_EVENT)
			continue;
		event = bt.bt_message_event_borrow_event_const(link->data);
		if (ctf_number(bt.bt_event_borrow_payload_field_const(event), "prev_tid", &tid)) {
			import_current_thread(ctf->source.importer, stream->cpu, tid);
			return;
		}
	}
}

static u32 id_field(const bt_field *structure, const char *name, u32 absent)
{
	s64 id;

	return ctf_number(structure, name, &id) && id >= 0 && id < WL_PID_LIMIT ? id : absent;
}

/* Not a payload's "cpu" or "cpu_id", which may be the CPU that the event is about. */
static u16 cpu_of_event(const bt_event *event)
{
	const bt_field *contexts[] = { bt.bt_event_borrow_common_context_field_const(event),
				       bt.bt_event_borrow_specific_context_field_const(event) };
	const bt_field *payload = bt.bt_event_borrow_payload_field_const(event);
	s64 cpu = -1;

	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++)
		if (ctf_number(contexts[i], "cpu_id", &cpu) || ctf_number(contexts[i], "cpu", &cpu))
			break;
	if (cpu < 0 && !ctf_number(payload, "perf_cpu", &cpu))
		ctf_number(payload, "common_cpu", &cpu);
	return cpu >= 0 && cpu < MAX_CPUS ? cpu : CPU_UNKNOWN;
}

static void describe_event(struct ctf_source *ctf, const struct ctf_stream *stream)
{
	const bt_event *event =
		bt.bt_message_event_borrow_event_const(stream->reader->messages.head->data);
	const bt_field *context = bt.bt_event_borrow_common_context_field_const(event);
	const bt_field *payload = bt.bt_event_borrow_payload_field_const(event);
	struct tracepoint *tp = &ctf->current.tp;
	s64 ip = 0;

	ctf_number(context, "ip", &ip);
	ctf->current.payload = payload;
	*tp = (struct tracepoint){
		.ops = &ctf_field_ops,
		.name = bt.bt_event_class_get_name(bt.bt_event_borrow_class_const(event)) ?:
											    "unnamed",
		.time = stream->time,
		.cpu = likely(stream->cpu != CPU_UNKNOWN) ? stream->cpu : cpu_of_event(event),
		.tid = id_field(context, stream->user ? "vtid" : "tid", ID_UNKNOWN),
		.pid = id_field(context, stream->user ? "vpid" : "pid", stream->pid),
		.comm = ctf_string(context, "procname"),
		.context = CONTEXT_UNKNOWN,
		.user = stream->user,
		.ip = ip,
	};
	if (stream->from_perf) {
		tp->name = strchr(tp->name, ':') ? strchr(tp->name, ':') + 1 : tp->name;
		tp->tid = id_field(payload, "perf_tid", ID_UNKNOWN);
		tp->pid = id_field(payload, "perf_pid", ID_UNKNOWN);
	}
}

static int ctf_next(struct source *source, const struct tracepoint **tp)
{
	struct ctf_source *ctf = container_of(source, struct ctf_source, source);
	struct ctf_stream *stream = ctf->delivered;
	GSequenceIter *first;

	if (stream) {
		ctf_reader_drop(stream->reader);
		advance(ctf, stream);
	}
	ctf->delivered = NULL;
	first = g_sequence_get_begin_iter(ctf->waiting);
	if (g_sequence_iter_is_end(first))
		return 0;
	stream = ctf->delivered = g_sequence_get(first);
	g_sequence_remove(first);
	if (unlikely(stream->current_unknown) && !stream->user)
		find_current_thread(ctf, stream);
	describe_event(ctf, stream);
	*tp = &ctf->current.tp;
	return 1;
}

static void stream_free(void *data)
{
	struct ctf_stream *stream = data;

	g_free(stream->file);
	g_free(stream);
}

static void ctf_destroy(struct source *source)
{
	struct ctf_source *ctf = container_of(source, struct ctf_source, source);

	g_sequence_free(ctf->waiting);
	g_ptr_array_unref(ctf->streams);
	g_ptr_array_unref(ctf->traces);
	g_free(ctf);
}

static int make_scratch(const struct import_input *input, char **copy)
{
	*copy = g_build_filename(input->scratch, "XXXXXX", NULL);
	mkdir(input->scratch, 0700);
	return g_mkdtemp(*copy) ? 0 : fail_errno("%s", *copy);
}

static int open_repaired(const struct import_input *input, const char *directory,
			 struct importer *importer, struct ctf_trace **trace)
{
	g_autofree char *copy = NULL;

	if (ctf_version(directory) != 1)
		return fail(-EBADMSG, "%s: only CTF 1.8 can be repaired", directory);
	return make_scratch(input, &copy)		     ?:
		       ctf_repair(directory, copy, importer) ?:
							       ctf_trace_open(copy, trace);
}

/* With no index to believe, the library looks at each packet's header as it opens a trace. */
static bool library_finds_damage(const struct import_input *input, const char *directory)
{
	g_autofree char *copy = NULL;
	struct ctf_trace *trace;
	int err;

	if (!ctf_has_index(directory) || make_scratch(input, &copy) ||
	    ctf_link_without_index(directory, copy))
		return false;
	err = ctf_trace_open(copy, &trace);
	if (!err)
		ctf_trace_destroy(trace);
	return error_code(err) == -EBADMSG;
}

/* Nothing is repaired unless the library finds fault with it, or would hang on it. */
static int open_or_repair(const struct import_input *input, const char *directory,
			  struct importer *importer, struct ctf_trace **trace)
{
	int err;

	if (ctf_metadata_is_too_large(directory))
		return fail(-EFBIG, "%s: its metadata is over %s", directory, SIZE(MAX_METADATA));
	if (ctf_metadata_is_cut(directory))
		return open_repaired(input, directory, importer, trace) ?
			       fail(-EBADMSG, "%s: too little is left of its metadata", directory) :
			       0;
	if (library_finds_damage(input, directory) &&
	    !open_repaired(input, directory, importer, trace))
		return 0;
	err = ctf_trace_open(directory, trace);
	if (error_code(err) != -EBADMSG)
		return err;
	return open_repaired(input, directory, importer, trace) ? err : 0;
}

static void add_trace(struct ctf_source *ctf, struct ctf_trace *trace)
{
	g_ptr_array_add(ctf->traces, trace);
	for (guint i = 0; i < trace->readers->len; i++) {
		struct ctf_stream *stream = g_new0(struct ctf_stream, 1);

		stream->reader = trace->readers->pdata[i];
		stream->cpu = CPU_UNKNOWN;
		g_ptr_array_add(ctf->streams, stream);
		advance(ctf, stream);
	}
}

int ctf_source_open(const struct import_input *input, struct importer *importer,
		    struct source **source)
{
	struct ctf_source *ctf = g_new0(struct ctf_source, 1);
	const GPtrArray *directories = input->detail;
	g_autofree char *boot_id = ctf_boot_id(directories->pdata[0]);
	int err = 0;

	ctf->source = (struct source){ ctf_next, NULL, ctf_destroy, importer };
	ctf->traces = g_ptr_array_new_with_free_func((GDestroyNotify)ctf_trace_destroy);
	ctf->streams = g_ptr_array_new_with_free_func(stream_free);
	ctf->waiting = g_sequence_new(NULL);
	import_property(importer, "boot_id", boot_id);
	for (guint i = 0; i < directories->len; i++) {
		struct ctf_trace *trace;

		err = open_or_repair(input, directories->pdata[i], importer, &trace);
		if (err)
			import_damage(importer, "%s", failure(err));
		else
			add_trace(ctf, trace);
	}
	if (!ctf->traces->len) {
		ctf_destroy(&ctf->source);
		return err;
	}
	*source = &ctf->source;
	return 0;
}
