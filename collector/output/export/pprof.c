// SPDX-License-Identifier: GPL-2.0-only
/* A gzipped perftools.profiles.Profile. Field numbers are those of pprof's profile.proto. */
#include <zlib.h>

#include "output/export/export.h"
#include "output/export/protobuf.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};

enum {
	TYPE_NAME = 1,
	TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT = 2
};
enum {
	MAPPING_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5
};

#define GZIP_WINDOW_BITS (15 + 16)
#define WRITE_SIZE 65536

enum {
	CALLS,
	WALL,
	CPU,
	OFF_CPU,
	RUNNABLE,
	BLOCKED,
	UNKNOWN,
	NR_TIME_VALUES
};

static const char *const time_values[NR_TIME_VALUES] = { "calls",    "wall",	"cpu",	  "offcpu",
							 "runnable", "blocked", "unknown" };

struct pprof {
	FILE *file;
	z_stream gzip;
	/* Definitions are made in the middle of other messages, so each level has a buffer. */
	GString *strings;
	GString *definitions;
	GString *samples;
	GHashTable *string_ids;
	GHashTable *location_ids; /* by the address of a symbol or a name */
	bool is_heap;
};

static void compress_buffer(struct pprof *pprof, GString *buffer, int mode)
{
	u8 chunk[WRITE_SIZE];

	pprof->gzip.next_in = (u8 *)buffer->str;
	pprof->gzip.avail_in = buffer->len;
	do {
		pprof->gzip.next_out = chunk;
		pprof->gzip.avail_out = sizeof(chunk);
		deflate(&pprof->gzip, mode);
		fwrite(chunk, 1, sizeof(chunk) - pprof->gzip.avail_out, pprof->file);
	} while (!pprof->gzip.avail_out);
	g_string_truncate(buffer, 0);
}

static void flush(struct pprof *pprof, int mode)
{
	compress_buffer(pprof, pprof->strings, Z_NO_FLUSH);
	compress_buffer(pprof, pprof->definitions, Z_NO_FLUSH);
	compress_buffer(pprof, pprof->samples, mode);
}

static u64 string_id(struct pprof *pprof, const char *text)
{
	void *id;

	if (!g_hash_table_lookup_extended(pprof->string_ids, text, NULL, &id)) {
		id = INT_KEY(g_hash_table_size(pprof->string_ids));
		g_hash_table_insert(pprof->string_ids, g_strdup(text), id);
		proto_put_text(pprof->strings, PROFILE_STRING, text);
	}
	return KEY_INT(id);
}

/* A location and its function share one id. */
static u64 location_id(struct pprof *pprof, const void *key, const struct symbol *symbol)
{
	u64 id = KEY_INT(g_hash_table_lookup(pprof->location_ids, key));
	GString *out = pprof->definitions;
	size_t message, line;

	if (id)
		return id;
	id = g_hash_table_size(pprof->location_ids) + 1;
	g_hash_table_insert(pprof->location_ids, (void *)key, INT_KEY(id));

	message = proto_begin(out, PROFILE_FUNCTION);
	proto_put_int(out, FUNCTION_ID, id);
	proto_put_int(out, FUNCTION_NAME, string_id(pprof, symbol->name));
	proto_put_int(out, FUNCTION_FILE, string_id(pprof, symbol->file));
	proto_put_int(out, FUNCTION_START_LINE, symbol->line);
	proto_end(out, message);

	message = proto_begin(out, PROFILE_LOCATION);
	proto_put_int(out, LOCATION_ID, id);
	proto_put_int(out, LOCATION_MAPPING, 1);
	line = proto_begin(out, LOCATION_LINE);
	proto_put_int(out, LINE_FUNCTION, id);
	proto_put_int(out, LINE_NUMBER, symbol->line);
	proto_end(out, line);
	proto_end(out, message);
	return id;
}

static void put_named_location(struct pprof *pprof, const char *name)
{
	struct symbol symbol = { .name = *name ? name : "(unnamed)", .file = "" };

	proto_put_varint(pprof->samples, location_id(pprof, name, &symbol));
}

static void put_label(struct pprof *pprof, const char *key, const char *text)
{
	size_t label = proto_begin(pprof->samples, SAMPLE_LABEL);

	proto_put_int(pprof->samples, LABEL_KEY, string_id(pprof, key));
	proto_put_int(pprof->samples, LABEL_TEXT, string_id(pprof, text));
	proto_end(pprof->samples, label);
}

static void put_values(struct pprof *pprof, const struct profile_entry *entry)
{
	const struct call_times *times = &entry->times;
	u64 values[NR_TIME_VALUES] = {
		[CALLS] = entry->count,
		[WALL] = pprof->is_heap ? entry->bytes : call_times_wall(times),
		[CPU] = times->ns[CALL_CPU],
		[OFF_CPU] = call_times_sum(times, CALL_RUNNABLE, CALL_LAST_BLOCKED),
		[RUNNABLE] = times->ns[CALL_RUNNABLE],
		[BLOCKED] = call_times_blocked(times),
		[UNKNOWN] = times->ns[CALL_UNKNOWN],
	};
	size_t list = proto_begin(pprof->samples, SAMPLE_VALUES);

	for (int i = 0; i < (pprof->is_heap ? 2 : NR_TIME_VALUES); i++)
		proto_put_varint(pprof->samples, values[i]);
	proto_end(pprof->samples, list);
}

static void put_sample(struct pprof *pprof, const struct profile_entry *entry, GPtrArray *symbols)
{
	GString *out = pprof->samples;
	size_t message = proto_begin(out, PROFILE_SAMPLE);
	size_t list = proto_begin(out, SAMPLE_LOCATIONS);
	const struct stack *kernel = entry->stack ? entry->stack->kernel : NULL;
	char tid[16];

	profile_entry_symbols(entry, symbols);
	for (u32 i = 0; kernel && i < kernel->depth; i++)
		proto_put_varint(out, location_id(pprof, kernel->frames[i], kernel->frames[i]));
	if (entry->syscall)
		put_named_location(pprof, entry->syscall);
	for (guint i = symbols->len; i--;)
		proto_put_varint(out, location_id(pprof, symbols->pdata[i], symbols->pdata[i]));
	if (!symbols->len)
		put_named_location(pprof, entry->thread ? entry->thread->comm : "(no stack)");
	proto_end(out, list);

	put_values(pprof, entry);
	if (entry->thread) {
		g_snprintf(tid, sizeof(tid), "%u", entry->thread->tid);
		put_label(pprof, "thread",
			  *entry->thread->comm ? entry->thread->comm : "(unnamed)");
		put_label(pprof, "tid", tid);
	}
	if (entry->for_others)
		put_label(pprof, "for", "other requests");
	proto_end(out, message);
}

static void put_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
	size_t message = proto_begin(pprof->definitions, PROFILE_SAMPLE_TYPE);

	proto_put_int(pprof->definitions, TYPE_NAME, string_id(pprof, name));
	proto_put_int(pprof->definitions, TYPE_UNIT, string_id(pprof, unit));
	proto_end(pprof->definitions, message);
}

static void put_header(struct pprof *pprof, const struct export_job *job)
{
	static const char *const shown_first[NR_WEIGHTS] = { "wall", "cpu", "offcpu", "wall",
							     "inuse_space" };
	const struct trace *trace = job->trace;
	GString *out = pprof->definitions;
	size_t mapping;

	string_id(pprof, "");
	for (int i = 0; i < NR_TIME_VALUES && !pprof->is_heap; i++)
		put_sample_type(pprof, time_values[i], i == CALLS ? "count" : "nanoseconds");
	if (pprof->is_heap) {
		put_sample_type(pprof, "inuse_objects", "count");
		put_sample_type(pprof, "inuse_space", "bytes");
	}
	proto_put_int(out, PROFILE_DEFAULT_SAMPLE_TYPE,
		      string_id(pprof, shown_first[job->options->weight]));
	if (trace->start_realtime_ns)
		proto_put_int(out, PROFILE_TIME, trace->start_realtime_ns + trace->from);
	proto_put_int(out, PROFILE_DURATION, trace->end - MIN(trace->from, trace->end));

	/* Says that the names are final, or pprof would look for the binaries. */
	mapping = proto_begin(out, PROFILE_MAPPING);
	proto_put_int(out, MAPPING_ID, 1);
	proto_put_int(out, MAPPING_HAS_FUNCTIONS, true);
	proto_end(out, mapping);
}

static int write_profile(struct export_job *job, const GPtrArray *entries)
{
	g_autoptr(GString) strings = g_string_new(NULL);
	g_autoptr(GString) definitions = g_string_new(NULL);
	g_autoptr(GString) encoded = g_string_new(NULL);
	g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) symbols = g_ptr_array_new();
	struct pprof pprof = { job->out, {}, strings, definitions, encoded, texts, locations };

	if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail(-ENOMEM, "cannot start compressing");
	pprof.is_heap = job->options->weight == WEIGHT_HEAP;
	put_header(&pprof, job);
	for (guint i = 0; i < entries->len; i++) {
		put_sample(&pprof, entries->pdata[i], symbols);
		if (encoded->len >= WRITE_SIZE)
			flush(&pprof, Z_NO_FLUSH);
	}
	flush(&pprof, Z_FINISH);
	deflateEnd(&pprof.gzip);
	return 0;
}

static int write_pprof(struct export_job *job)
{
	const struct profile *profile;
	int err = export_profile(job, &profile);

	if (err)
		return err;
	return write_profile(job, profile_entries(profile));
}

static const struct export_format pprof_format = {
	.name = "pprof",
	.extensions = "|pprof|prof|pb.gz|",
	.traits = EXPORT_STACKS | EXPORT_BINARY,
	.hint = "'go tool pprof' reads it",
	.write = write_pprof,
};
REGISTER_EXPORT_FORMAT(pprof_format);
