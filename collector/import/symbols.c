// SPDX-License-Identifier: GPL-2.0-only
/*
 * Symbols, for other tracers' names and addresses. An address in a binary that LTTng saw loaded
 * is left unnamed: the reader names it, from --symbols or from the binary itself.
 */
#include "import/importer.h"

#define MAX_BUILD_ID 64

struct loaded_binary {
	u32 id;
	GHashTable *symbols; /* ids, by the address in its symbol table */
};

struct loaded_range {
	u64 start;
	u64 size;
	u64 bias;
	char *path;
	char *build_id;
	struct loaded_binary *binary; /* NULL until an address in it is used */
};

struct symbol_state {
	GHashTable *spaces; /* arrays of ranges, by pid; by 0 where the trace names no process */
	GHashTable *binaries; /* by path and build id */
	GHashTable *loose; /* ids, by an address outside every range */
	GHashTable *named; /* ids, by name */
	GHashTable *frames; /* ids, by kind, binary and name */
	u64 nr_symbols;
};

static void range_free(void *data)
{
	struct loaded_range *range = data;

	g_free(range->path);
	g_free(range->build_id);
	g_free(range);
}

static void binary_free(void *data)
{
	struct loaded_binary *binary = data;

	g_hash_table_unref(binary->symbols);
	g_free(binary);
}

void symbols_destroy(struct symbol_state *symbols)
{
	g_hash_table_unref(symbols->spaces);
	g_hash_table_unref(symbols->binaries);
	g_hash_table_unref(symbols->loose);
	g_hash_table_unref(symbols->named);
	g_hash_table_unref(symbols->frames);
	g_free(symbols);
}

static struct symbol_state *state_of(struct importer *im)
{
	struct symbol_state *state = im->symbols;

	if (likely(state))
		return state;
	state = im->symbols = g_new0(struct symbol_state, 1);
	state->spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	state->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, binary_free);
	state->loose = g_hash_table_new(NULL, NULL);
	state->named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	state->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return state;
}

static u32 space_key(const struct importer *im)
{
	const struct task *task = im->task;

	return task && task->pid_known && !task->pid_guessed ? task->process->pid : 0;
}

static GPtrArray *space_of(struct importer *im)
{
	GHashTable *spaces = state_of(im)->spaces;
	GPtrArray *ranges = g_hash_table_lookup(spaces, INT_KEY(space_key(im)));

	if (!ranges) {
		ranges = g_ptr_array_new_with_free_func(range_free);
		g_hash_table_insert(spaces, INT_KEY(space_key(im)), ranges);
	}
	return ranges;
}

/* The range that was loaded last wins. */
static struct loaded_range *range_at(const GPtrArray *ranges, u64 address)
{
	for (guint i = ranges ? ranges->len : 0; i--;) {
		struct loaded_range *range = ranges->pdata[i];

		if (address - range->start < range->size)
			return range;
	}
	return NULL;
}

/* A forked child has no state dump of its own, and its addresses are its parent's. */
static struct loaded_range *borrowed_range(struct importer *im, u64 address)
{
	GHashTable *spaces = im->symbols->spaces;
	struct loaded_range *range = NULL;
	GHashTableIter iter;
	void *ranges;

	if (im->task)
		range = range_at(g_hash_table_lookup(spaces, INT_KEY(im->task->parent_pid)),
				 address);
	g_hash_table_iter_init(&iter, spaces);
	while (!range && g_hash_table_iter_next(&iter, NULL, &ranges))
		range = range_at(ranges, address);
	return range;
}

static struct loaded_binary *binary_of(struct importer *im, const char *path, const char *build_id)
{
	char *key = g_strconcat(build_id, ":", path, NULL);
	struct loaded_binary *binary = g_hash_table_lookup(im->symbols->binaries, key);

	if (binary) {
		g_free(key);
		return binary;
	}
	binary = g_new0(struct loaded_binary, 1);
	binary->symbols = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(im->symbols->binaries, key, binary);
	binary->id = g_hash_table_size(im->symbols->binaries);
	import_define(im, WL_EV_BINARY, path, build_id)->binary.id = binary->id;
	return binary;
}

static void define_range(struct importer *im, struct loaded_range *range)
{
	range->binary = binary_of(im, range->path, range->build_id ?: "");
	import_emit(im, WL_EV_MAPPING, NULL, 0)->mapping = (struct wl_mapping){
		.start = range->start,
		.end = range->start + range->size,
		.bias = range->bias,
		.binary = range->binary->id,
	};
}

static struct wl_symbol *define_symbol(struct importer *im, const char *name)
{
	struct wl_symbol *symbol = &import_define(im, WL_EV_SYMBOL, name, "")->symbol;

	symbol->id = ++im->symbols->nr_symbols;
	return symbol;
}

u64 symbol_at(struct importer *im, u64 address)
{
	GPtrArray *ranges = space_of(im);
	struct loaded_range *range = ranges->len ? range_at(ranges, address) :
						   borrowed_range(im, address);
	GHashTable *symbols = im->symbols->loose;
	struct wl_symbol *symbol;
	u64 id;

	if (range) {
		if (!range->binary)
			define_range(im, range);
		symbols = range->binary->symbols;
		address -= range->bias;
	}
	id = KEY_INT(g_hash_table_lookup(symbols, INT_KEY(address)));
	if (likely(id))
		return id;
	symbol = define_symbol(im, "");
	symbol->binary = range ? range->binary->id : 0;
	symbol->address = address;
	g_hash_table_insert(symbols, INT_KEY(address), INT_KEY(symbol->id));
	return symbol->id;
}

u64 symbol_named(struct importer *im, const char *name)
{
	u64 id = KEY_INT(g_hash_table_lookup(state_of(im)->named, name));

	if (!id) {
		id = define_symbol(im, *name ? name : "(unnamed)")->id;
		g_hash_table_insert(im->symbols->named, g_strdup(name), INT_KEY(id));
	}
	return id;
}

/* perf does not say where a function with no name starts, so all of one binary's count as one. */
static char *frame_name(const struct import_frame *frame)
{
	g_autofree char *file = g_path_get_basename(frame->file);

	if (*frame->name)
		return g_strdup(frame->name);
	if (!*frame->file)
		return g_strdup(frame->kind == WL_FRAME_KERNEL ? "[kernel]" : "[unknown]");
	return *file == '[' ? g_steal_pointer(&file) : g_strdup_printf("[%s]", file);
}

u64 symbol_of_frame(struct importer *im, const struct import_frame *frame)
{
	g_autofree char *key = g_strdup_printf("%u%s\n%s", frame->kind, frame->file, frame->name);
	u64 id = KEY_INT(g_hash_table_lookup(state_of(im)->frames, key));
	g_autofree char *name = NULL;
	struct wl_symbol *symbol;
	u32 binary;

	if (likely(id))
		return id;
	name = frame_name(frame);
	binary = *frame->file ? binary_of(im, frame->file, "")->id : 0;
	symbol = define_symbol(im, name);
	symbol->binary = binary;
	symbol->kind = frame->kind;
	g_hash_table_insert(im->symbols->frames, g_steal_pointer(&key), INT_KEY(symbol->id));
	return symbol->id;
}

static bool on_dump_start(struct importer *im)
{
	if (space_key(im))
		g_ptr_array_set_size(space_of(im), 0);
	return translate_other(im);
}

static bool on_load(struct importer *im)
{
	const struct tracepoint *tp = im->tp;
	const char *path = field_text(tp, "path") ?: field_text(tp, "sopath");
	struct loaded_range *range;
	s64 start;

	if (!path || !field_number(tp, "baddr", &start))
		return false;
	range = g_new0(struct loaded_range, 1);
	range->start = start;
	range->size = field_or(tp, "memsz", field_or(tp, "size", 0));
	range->bias = field_or(tp, "is_pic", 1) ? start : 0;
	range->path = g_strdup(path);
	g_ptr_array_add(space_of(im), range);
	return true;
}

static bool on_build_id(struct importer *im)
{
	struct loaded_range *range = range_at(space_of(im), field_or(im->tp, "baddr", 0));
	u64 bytes[MAX_BUILD_ID];
	size_t count = im->tp->ops->array(im->tp, "build_id", bytes, ARRAY_SIZE(bytes));
	GString *text;

	if (!range)
		return true;
	text = g_string_new(NULL);
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%02x", (u8)bytes[i]);
	g_free(range->build_id);
	range->build_id = g_string_free(text, FALSE);
	return true;
}

static bool on_procname(struct importer *im)
{
	if (im->task && !im->task->comm)
		task_describe(im, im->task, ID_UNKNOWN, field_text(im->tp, "procname"));
	return true;
}

static bool on_nothing(struct importer *im)
{
	return true;
}

/* An unloaded range stays, since whatever is loaded in its place comes later and wins. */
const struct translation symbol_translations[] = {
	{ "lttng_ust_statedump:start", on_dump_start },
	{ "lttng_ust_statedump:bin_info *statedump:soinfo lttng_ust_lib:load lttng_ust_dl:dl*open "
	  "ust_baddr:push",
	  on_load },
	{ "lttng_ust_*:build_id", on_build_id },
	{ "lttng_ust_statedump:procname", on_procname },
	{ "lttng_ust_statedump:* lttng_ust_*:debug_link lttng_statedump_process_* "
	  "lttng_statedump_network_interface lttng_statedump_vm_map lttng_statedump_cpu_topology",
	  on_nothing },
	{},
};
