// SPDX-License-Identifier: GPL-2.0-only
/* trace-cmd's trace.dat, through libtracecmd and libtraceevent. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <trace-cmd.h>

#include "base/dynlib.h"
#include "base/units.h"
#include "import/isolate.h"
#include "trace/input.h"

/* libtraceevent's functions are found through libtracecmd, which needs it. */
/* clang-format off */
#define TRACECMD_FUNCTIONS(F)									\
	F(tracecmd_open) F(tracecmd_close) F(tracecmd_get_tep) F(tracecmd_read_data)		\
	F(tracecmd_free_record) F(tracecmd_buffer_instances) F(tracecmd_buffer_instance_handle)	\
	F(tep_get_cpus) F(tep_find_event_by_record) F(tep_find_field) F(tep_read_number)	\
	F(tep_data_pid) F(tep_data_flags) F(tep_data_comm_from_pid) F(tep_print_event)		\
	F(trace_seq_init) F(trace_seq_terminate) F(trace_seq_destroy)
/* clang-format on */
DYNLIB_DECLARE(tracecmd, TRACECMD_FUNCTIONS);
DYNLIB_DEFINE(tracecmd, TRACECMD_FUNCTIONS, "libtracecmd.so.1", "libtracecmd1");

#define MAGIC "\x17\x08\x44tracing"
#define RING_PAGE 4096
#define PADDING (INT64_C(16) << 30)
/* In a record's common_flags. */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40

/* One CPU's part of one buffer. */
struct cpu_buffer {
	struct tracecmd_input *input;
	int cpu;
	struct tep_record *next; /* NULL at its end */
};

struct dat_source {
	struct source source;
	GPtrArray *inputs; /* the file, and its named instances */
	GArray *buffers;
	struct tep_handle *tep;
	struct tep_record *record;
	struct tep_event *event;
	struct tracepoint tp;
	GPtrArray *texts; /* handed out for this record */
	GHashTable *states; /* letters, by prev_state */
	u64 nr_unknown;
	u64 nr_samples;
};

static struct dat_source *source_of(const struct tracepoint *tp)
{
	return container_of(tp, struct dat_source, tp);
}

/* NULL if there is no such field, or if it lies outside the record. */
static const u8 *find_field(const struct dat_source *dat, const char *name,
			    const struct tep_format_field **found, size_t *size)
{
	const struct tep_format_field *field = tracecmd.tep_find_field(dat->event, name);
	size_t total = dat->record->size, offset;
	const u8 *data = dat->record->data;
	u32 location;

	if (!field || field->offset < 0 || field->size < 0 ||
	    (size_t)field->offset + field->size > total)
		return NULL;
	offset = field->offset;
	*size = field->size ? (size_t)field->size : total - offset;
	if (field->flags & TEP_FIELD_IS_DYNAMIC && field->size == 4) {
		location = tracecmd.tep_read_number(dat->tep, data + offset, 4);
		offset = (location & 0xffff) +
			 (field->flags & TEP_FIELD_IS_RELATIVE ? offset + 4 : 0);
		*size = location >> 16;
	}
	*found = field;
	return offset + *size <= total ? data + offset : NULL;
}

static bool get_number(const struct tracepoint *tp, const char *name, s64 *value)
{
	const struct dat_source *dat = source_of(tp);
	const struct tep_format_field *field;
	size_t size;
	const u8 *data = find_field(dat, name, &field, &size);
	u64 number;

	if (!data || field->flags & TEP_FIELD_IS_ARRAY || !size || size > 8)
		return false;
	number = tracecmd.tep_read_number(dat->tep, data, (int)size);
	if (field->flags & TEP_FIELD_IS_SIGNED && size < 8 && number >> (8 * size - 1))
		number |= UINT64_MAX << 8 * size;
	*value = (s64)number;
	return true;
}

/* The file holds the kernel's own table of state bits, in the event's print format. */
static const char *state_letters(struct dat_source *dat)
{
	s64 bits = field_or(&dat->tp, "prev_state", 0);
	char *letters = g_hash_table_lookup(dat->states, INT_KEY(bits));
	struct trace_seq printed;

	if (letters)
		return letters;
	tracecmd.trace_seq_init(&printed);
	tracecmd.tep_print_event(dat->tep, &printed, dat->record, "%s", TEP_PRINT_INFO);
	tracecmd.trace_seq_terminate(&printed);
	letters = strstr(printed.buffer, " prev_state=");
	letters = letters ? letters + strlen(" prev_state=") : "";
	letters = g_strndup(letters, strcspn(letters, " "));
	tracecmd.trace_seq_destroy(&printed);
	g_hash_table_insert(dat->states, INT_KEY(bits), letters);
	return letters;
}

/* trace_printk() stores the address of its format, which the file holds, and its arguments. */
static bool is_printk(const struct tep_event *event)
{
	return !strcmp(event->system, "ftrace") &&
	       (!strcmp(event->name, "bprint") || !strcmp(event->name, "bputs"));
}

static const char *printk_text(struct dat_source *dat)
{
	struct trace_seq printed;
	const char *text;

	tracecmd.trace_seq_init(&printed);
	tracecmd.tep_print_event(dat->tep, &printed, dat->record, "%s", TEP_PRINT_INFO);
	tracecmd.trace_seq_terminate(&printed);
	/* It starts with the caller. */
	text = strstr(printed.buffer, ": ");
	g_ptr_array_add(dat->texts, g_strdup(text ? text + 2 : printed.buffer));
	tracecmd.trace_seq_destroy(&printed);
	return dat->texts->pdata[dat->texts->len - 1];
}

static const char *get_text(const struct tracepoint *tp, const char *name)
{
	struct dat_source *dat = source_of(tp);
	const struct tep_format_field *field;
	size_t size;
	const u8 *data = find_field(dat, name, &field, &size);
	char *text;

	if (is_printk(dat->event) && !strcmp(name, "buf"))
		return printk_text(dat);
	if (data && !strcmp(name, "prev_state"))
		return state_letters(dat);
	if (!data || !(field->flags & TEP_FIELD_IS_STRING || !field->size))
		return NULL;
	text = g_strndup((const char *)data, size);
	g_ptr_array_add(dat->texts, text);
	return text;
}

static size_t get_array(const struct tracepoint *tp, const char *name, u64 *values, size_t max)
{
	const struct dat_source *dat = source_of(tp);
	const struct tep_format_field *field;
	size_t size, count = 0, width;
	const u8 *data = find_field(dat, name, &field, &size);

	if (!data || !(field->flags & TEP_FIELD_IS_ARRAY))
		return 0;
	width = field->arraylen ? size / field->arraylen : field->elementsize;
	for (; width && count < max && (count + 1) * width <= size; count++)
		values[count] =
			tracecmd.tep_read_number(dat->tep, data + count * width, (int)width);
	return count;
}

static const char *get_field_name(const struct tracepoint *tp, size_t index)
{
	const struct tep_format_field *field = source_of(tp)->event->format.fields;

	for (; field && index; index--)
		field = field->next;
	return field ? field->name : NULL;
}

static struct tep_record *take_earliest(struct dat_source *dat)
{
	struct cpu_buffer *earliest = NULL;
	struct tep_record *record;

	for (guint i = 0; i < dat->buffers->len; i++) {
		struct cpu_buffer *buffer = &g_array_index(dat->buffers, struct cpu_buffer, i);

		if (buffer->next && (!earliest || buffer->next->ts < earliest->next->ts))
			earliest = buffer;
	}
	if (!earliest)
		return NULL;
	record = earliest->next;
	earliest->next = tracecmd.tracecmd_read_data(earliest->input, earliest->cpu);
	return record;
}

static void describe(struct dat_source *dat)
{
	static const struct tracepoint_ops ops = { get_number, get_text, get_array,
						   get_field_name };
	int flags = tracecmd.tep_data_flags(dat->tep, dat->record);
	int tid = tracecmd.tep_data_pid(dat->tep, dat->record);
	const char *comm = tracecmd.tep_data_comm_from_pid(dat->tep, tid);

	dat->tp = (struct tracepoint){
		.ops = &ops,
		.name = dat->event->name,
		.time = dat->record->ts,
		.cpu = dat->record->cpu,
		.tid = tid,
		.pid = ID_UNKNOWN,
		.comm = g_strcmp0(comm, "<...>") ? comm : NULL,
		.context = flags & (FLAG_HARDIRQ | FLAG_NMI) ? CONTEXT_HARDIRQ :
			   flags & FLAG_SOFTIRQ		     ? CONTEXT_SOFTIRQ :
							       CONTEXT_TASK,
	};
}

static int reach_end(const struct dat_source *dat)
{
	struct importer *importer = dat->source.importer;

	if (dat->nr_unknown)
		import_damage(importer, "%s records are of no kind that the file describes",
			      COUNT(dat->nr_unknown));
	if (dat->nr_samples)
		import_note(importer, "%s samples that are not tracepoints were left out",
			    COUNT(dat->nr_samples));
	return 0;
}

static int dat_next(struct source *source, const struct tracepoint **tp)
{
	struct dat_source *dat = container_of(source, struct dat_source, source);

	g_ptr_array_set_size(dat->texts, 0);
	for (;;) {
		tracecmd.tracecmd_free_record(dat->record);
		dat->record = take_earliest(dat);
		if (!dat->record)
			return reach_end(dat);
		/* -1 says that some were lost, and not how many. */
		if (dat->record->missed_events)
			import_lost(source->importer,
				    &(struct import_loss){ dat->record->cpu, SINCE_LAST_EVENT,
							   dat->record->ts,
							   MAX(dat->record->missed_events, 1),
							   WL_LOSS_DISCARDED });
		dat->event = tracecmd.tep_find_event_by_record(dat->tep, dat->record);
		if (!dat->event)
			dat->nr_unknown++;
		else if (!strcmp(dat->event->system, "ftrace") &&
			 strcmp(dat->event->name, "print") && !is_printk(dat->event))
			dat->nr_samples++;
		else
			break;
	}
	describe(dat);
	*tp = &dat->tp;
	return 1;
}

static void dat_destroy(struct source *source)
{
	struct dat_source *dat = container_of(source, struct dat_source, source);

	tracecmd.tracecmd_free_record(dat->record);
	for (guint i = 0; i < dat->buffers->len; i++)
		tracecmd.tracecmd_free_record(
			g_array_index(dat->buffers, struct cpu_buffer, i).next);
	for (guint i = dat->inputs->len; i--;)
		tracecmd.tracecmd_close(dat->inputs->pdata[i]);
	g_ptr_array_unref(dat->inputs);
	g_array_unref(dat->buffers);
	g_ptr_array_unref(dat->texts);
	g_hash_table_unref(dat->states);
	g_free(dat);
}

static void add_input(struct dat_source *dat, struct tracecmd_input *input)
{
	if (!input)
		return;
	g_ptr_array_add(dat->inputs, input);
	for (int cpu = 0; cpu < MIN(tracecmd.tep_get_cpus(dat->tep), MAX_CPUS); cpu++) {
		struct cpu_buffer buffer = { input, cpu, tracecmd.tracecmd_read_data(input, cpu) };

		g_array_append_val(dat->buffers, buffer);
	}
}

/*
 * The library refuses a file that is shorter than its header says. Zeros read as
 * empty pages, so a copy that goes on with a hole gives the pages that are left.
 */
static struct tracecmd_input *open_padded(const struct import_input *input)
{
	g_autofree char *copy = g_build_filename(input->scratch, "trace.dat", NULL);
	__autoclose int from = open(input_file(input->path), O_RDONLY | O_CLOEXEC);
	__autoclose int to = -1;
	off_t whole_pages;

	mkdir(input->scratch, 0700);
	unlink(copy);
	to = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (from < 0 || to < 0)
		return NULL;
	while (sendfile(to, from, NULL, INT32_MAX) > 0)
		;
	whole_pages = lseek(to, 0, SEEK_CUR) / RING_PAGE * RING_PAGE;
	if (ftruncate(to, whole_pages) || ftruncate(to, whole_pages + PADDING))
		return NULL;
	return tracecmd.tracecmd_open(copy, TRACECMD_FL_LOAD_NO_PLUGINS);
}

static int open_dat_source(const struct import_input *input, struct importer *importer,
			   struct source **source)
{
	struct tracecmd_input *file = input->detail ?
					      open_padded(input) :
					      tracecmd.tracecmd_open(input_file(input->path),
								     TRACECMD_FL_LOAD_NO_PLUGINS);
	struct dat_source *dat;
	char cpus[16];

	if (file && input->detail)
		import_damage(importer, "%s is cut short: later CPUs' events are missing",
			      input->path);
	if (!file)
		return fail(
			-EBADMSG, "%s: libtracecmd cannot read it: %s", input->path,
			"it is cut short or damaged; 'trace-cmd dump --validate' may say where");
	dat = g_new0(struct dat_source, 1);
	dat->source = (struct source){ dat_next, NULL, dat_destroy, importer };
	dat->tep = tracecmd.tracecmd_get_tep(file);
	dat->inputs = g_ptr_array_new();
	dat->buffers = g_array_new(FALSE, FALSE, sizeof(struct cpu_buffer));
	dat->texts = g_ptr_array_new_with_free_func(g_free);
	dat->states = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	add_input(dat, file);
	for (int i = 0; i < tracecmd.tracecmd_buffer_instances(file); i++)
		add_input(dat, tracecmd.tracecmd_buffer_instance_handle(file, i));
	g_snprintf(cpus, sizeof(cpus), "%d", tracecmd.tep_get_cpus(dat->tep));
	import_property(importer, "cpus", cpus);
	*source = &dat->source;
	return 0;
}

static bool detect_dat(const char *path, const u8 *head, size_t size)
{
	return size > strlen(MAGIC) && !memcmp(head, MAGIC, strlen(MAGIC));
}

/* From version 7 on, the table of each CPU's pages is at the end, and is the first thing lost. */
static bool is_version_6(const char *path)
{
	__autoclose int fd = open(input_file(path), O_RDONLY | O_CLOEXEC);
	char version[2];

	return pread(fd, version, 2, strlen(MAGIC)) == 2 && !memcmp(version, "6", 2);
}

static int open_dat(const char *path, struct stream **stream)
{
	struct import_input input = { path, "ftrace", open_dat_source };
	int err = tracecmd_load();

	if (err)
		return fail(err, "%s is trace-cmd's: %s", path, failure(err));
	err = import_stream_open_isolated(&input, stream);
	if (error_code(err) != -EBADMSG || !is_version_6(path))
		return err;
	input.detail = "padded";
	return import_stream_open_isolated(&input, stream);
}

static const struct input_format trace_dat = { "trace.dat", detect_dat, open_dat };
REGISTER_INPUT_FORMAT(trace_dat);
