// SPDX-License-Identifier: GPL-2.0-only
/*
 * Go's runtime needs a table of all functions, so stripping leaves it in place. Each function has
 * lists of values by address: its file, its line, its frame's size, and an index into its tree of
 * inlined calls. With price() inlined in total(), and that in main():
 *
 *	address   line   index        index   callee   the call is at
 *	0x1000     30     -1            0     total        0x1004
 *	0x1004     31     -1            1     price        0x1010
 *	0x1010     20      0
 *	0x1018     10      1
 *
 * So 0x1018 is price() at line 10, in total() at line 20, in main() at line 31.
 */
#include "symbols/golang.h"

#include "symbols/image_private.h"
#include "symbols/inlines.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_FALSE_HEADERS 16

#define BUILD_INFO_FLAGS 15
#define BUILD_INFO_INLINE 0x2 /* its strings follow the header, each after its length */
#define BUILD_INFO_HEADER 32

struct table_header {
	u32 magic;
	u8 padding[2];
	u8 instruction_size;
	u8 pointer_size;
	u64 nr_functions;
	u64 nr_files;
	u64 text;
	u64 names;
	u64 units; /* for each, where the names of its files are */
	u64 files;
	u64 values;
	u64 functions;
};

/* One more than there are functions: the last gives the end. */
struct table_row {
	u32 entry; /* from text */
	u32 record; /* from functions; the offset of its name is its second word */
};

/* The start of the runtime's moduledata. */
struct module {
	u64 table;
	u64 names;
	u64 other_tables[20];
	u64 text;
	u64 sections[15]; /* since Go 1.20 there are two more */
	u64 function_data[3];
};

/* A function's record. Since Go 1.20 its first line follows, and then the struct function_tail. */
struct function_head {
	u32 entry;
	u32 name;
	u32 unused[2];
	u32 frame_sizes;
	u32 files;
	u32 lines;
	u32 nr_lists;
	u32 unit;
};

/* It is followed by a word for each further list of values, and for each piece of data. */
struct function_tail {
	u8 id;
	u8 flags;
	u8 padding;
	u8 nr_data;
};

#define FUNCTION_IS_OUTERMOST 0x1
#define FUNCTION_WRITES_SP 0x2
#define LIST_OF_INLINE_INDEXES 2
#define DATA_OF_INLINE_TREE 3

struct go_table {
	Elf_Data bytes; /* empty if there is no table */
	struct table_header header;
	u64 function_data; /* an address; 0 if unknown */
};

struct function {
	struct function_head head;
	struct function_tail tail;
	u64 entry;
	u64 lists; /* in the table */
};

static bool copy_out(const Elf_Data *table, u64 offset, void *to, size_t size)
{
	if (offset > table->d_size || size > table->d_size - offset)
		return false;
	memcpy(to, (const u8 *)table->d_buf + offset, size);
	return true;
}

static const char *string_at(const struct go_table *table, u64 at)
{
	const char *bytes = table->bytes.d_buf;
	size_t size = table->bytes.d_size;

	return at < size && memchr(bytes + at, 0, MIN(size - at, MAX_NAME_LENGTH)) ? bytes + at :
										     NULL;
}

static bool read_header(const Elf_Data *table, u64 offset, struct table_header *header)
{
	return copy_out(table, offset, header, sizeof(*header)) && header->pointer_size == 8 &&
	       (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20);
}

/* False unless the runtime's own data points to a table at this address, and so tells the rest. */
static bool find_module(const struct image *image, u64 address, struct go_table *table)
{
	const Elf_Data *data = image_section(image, ".go.module", NULL) ?:
				       image_section(image, ".noptrdata", NULL);
	struct module module;

	for (u64 at = 0; data && data->d_buf && copy_out(data, at, &module, sizeof(module));
	     at += sizeof(u64)) {
		if (module.table != address || module.names != address + table->header.names)
			continue;
		table->header.text = module.text;
		table->function_data =
			module.function_data[table->header.magic == MAGIC_1_18 ? 0 : 2];
		return image_is_code(image, module.text);
	}
	return false;
}

/* With cgo, the system's linker merges a position-independent program's table with other data. */
static bool find_merged_table(const struct image *image, struct go_table *table)
{
	u64 address;
	const Elf_Data *data = image_section(image, ".data.rel.ro", &address);
	int tries = MAX_FALSE_HEADERS;

	for (u64 at = 0; data && data->d_buf && at < data->d_size && tries; at += sizeof(u64)) {
		if (!read_header(data, at, &table->header))
			continue;
		table->bytes =
			(Elf_Data){ .d_buf = (u8 *)data->d_buf + at, .d_size = data->d_size - at };
		if (find_module(image, address + at, table))
			return true;
		tries--;
	}
	return false;
}

static bool find_table(const struct image *image, struct go_table *table)
{
	u64 address;
	const Elf_Data *own = image_section(image, ".gopclntab", &address) ?:
				      image_section(image, ".data.rel.ro.gopclntab", &address);

	if (!own)
		return find_merged_table(image, table);
	table->bytes = *own;
	if (!own->d_buf || !read_header(own, 0, &table->header))
		return false;
	/* Otherwise it is left for the loader to fill in. Without cgo, Go's code is all of .text. */
	return find_module(image, address, table) || table->header.text ||
	       (!image_section(image, ".init", NULL) &&
		image_section(image, ".text", &table->header.text));
}

static const struct go_table *table_of(struct image *image)
{
	if (!image->go_table) {
		image->go_table = image_buffer(image, sizeof(*image->go_table));
		if (!find_table(image, image->go_table))
			*image->go_table = (struct go_table){};
	}
	return image->go_table;
}

/* The row at this index, and the next. */
static bool read_rows(const struct go_table *table, u64 index, struct table_row rows[2])
{
	return index < table->header.nr_functions &&
	       copy_out(&table->bytes, table->header.functions + index * sizeof(*rows), rows,
			2 * sizeof(*rows));
}

static bool read_function(const struct go_table *table, const struct table_row *row,
			  struct function *function)
{
	u64 head = table->header.functions + row->record;
	u64 tail = head + sizeof(function->head) +
		   (table->header.magic == MAGIC_1_18 ? 0 : sizeof(u32));

	function->entry = table->header.text + row->entry;
	function->lists = tail + sizeof(function->tail);
	return copy_out(&table->bytes, head, &function->head, sizeof(function->head)) &&
	       copy_out(&table->bytes, tail, &function->tail, sizeof(function->tail));
}

static const char *name_at(const struct go_table *table, u32 offset)
{
	return string_at(table, table->header.names + offset);
}

void image_read_go_functions(struct image *image, struct names *functions)
{
	const struct go_table *table = table_of(image);
	struct function function;
	struct table_row rows[2];

	for (u64 i = 0; read_rows(table, i, rows); i++) {
		struct name name = {
			.address = table->header.text + rows[0].entry,
			.size = rows[1].entry - rows[0].entry,
			.flags = NAME_VERBATIM,
		};

		if (read_function(table, rows, &function))
			name.raw = name_at(table, function.head.name);
		if (name.raw && *name.raw && !names_add(functions, &name))
			return;
	}
}

/* The table, or NULL if no function of Go's is there. */
static const struct go_table *find_function(struct image *image, u64 address,
					    struct function *function)
{
	const struct go_table *table = image->is_go ? table_of(image) : NULL;
	struct table_row rows[2];

	for (u64 low = 0, high = table ? table->header.nr_functions : 0; low < high;) {
		u64 middle = low + (high - low) / 2;

		if (!read_rows(table, middle, rows))
			break;
		if (address < table->header.text + rows[0].entry)
			high = middle;
		else if (address >= table->header.text + rows[1].entry)
			low = middle + 1;
		else
			return read_function(table, rows, function) ? table : NULL;
	}
	return NULL;
}

/* Seven bits a byte, the lowest first. 0 past the table's end. */
static u32 take_number(const struct go_table *table, u64 *at)
{
	u32 number = 0;
	u8 byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		if (!copy_out(&table->bytes, (*at)++, &byte, 1))
			return 0;
		number |= (u32)(byte & 0x7f) << shift;
	}
	return number;
}

/* A list is pairs: a change of the value, its sign in the lowest bit, and how far it holds. */
static s32 value_at(const struct go_table *table, const struct function *function, u32 list,
		    u64 address)
{
	u64 start = table->header.values + list, end = function->entry;
	u32 value = UINT32_MAX;

	for (u64 at = start; list;) {
		bool is_first = at == start;
		u32 change = take_number(table, &at);

		if (!change && !is_first)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (u64)take_number(table, &at) * table->header.instruction_size;
		if (address < end)
			return (s32)value;
	}
	return -1;
}

static bool word_at(const struct go_table *table, u64 start, u64 index, u32 *word)
{
	return copy_out(&table->bytes, start + index * sizeof(*word), word, sizeof(*word)) &&
	       *word != UINT32_MAX;
}

static bool line_at(const struct go_table *table, const struct function *function, u64 address,
		    const char **file, u32 *line)
{
	s32 index = value_at(table, function, function->head.files, address);
	s32 number = value_at(table, function, function->head.lines, address);
	const char *name = NULL;
	u32 offset;

	if (index >= 0 && number >= 0 &&
	    word_at(table, table->header.units, (u64)function->head.unit + index, &offset))
		name = string_at(table, table->header.files + offset);
	if (name) {
		*file = name;
		*line = number;
	}
	return name;
}

bool go_source_line(struct image *image, u64 address, const char **file, u32 *line)
{
	struct function function;
	const struct go_table *table = find_function(image, address, &function);

	return table && line_at(table, &function, address, file, line);
}

bool go_frame_at(struct image *image, u64 address, struct go_frame *frame)
{
	struct function function;
	const struct go_table *table = find_function(image, address, &function);
	s32 size = table ? value_at(table, &function, function.head.frame_sizes, address) : -1;

	if (size < 0)
		return false;
	*frame = (struct go_frame){
		.function = name_at(table, function.head.name) ?: "",
		.size = size,
		.is_outermost = function.tail.flags & FUNCTION_IS_OUTERMOST,
		.switches_stacks = function.tail.flags & FUNCTION_WRITES_SP,
	};
	return true;
}

/* An entry of a tree of inlined calls. The call's place is counted from the function's entry. */
static bool read_inlined_call(struct image *image, const struct go_table *table, u64 tree,
			      u32 index, const char **callee, u32 *place)
{
	bool is_old = table->header.magic == MAGIC_1_18;
	u64 size = is_old ? 20 : 16, name_offset = is_old ? 12 : 4;
	u32 words[2];

	if (!image_read(image, tree + index * size + name_offset, words, sizeof(words)))
		return false;
	*callee = name_at(table, words[0]);
	*place = words[1];
	return *callee;
}

bool go_inlines_at(struct image *image, u64 address, GArray *calls)
{
	struct function function;
	const struct go_table *table = find_function(image, address, &function);
	u32 indexes, tree, place;
	const char *callee;

	if (!table || !table->function_data)
		return false;
	if (function.head.nr_lists <= LIST_OF_INLINE_INDEXES ||
	    function.tail.nr_data <= DATA_OF_INLINE_TREE ||
	    !word_at(table, function.lists, LIST_OF_INLINE_INDEXES, &indexes) ||
	    !word_at(table, function.lists, (u64)function.head.nr_lists + DATA_OF_INLINE_TREE,
		     &tree))
		return true;
	/* A tree that is misread would give wrong names, so it is used only if all of it fits. */
	for (s32 index = value_at(table, &function, indexes, address), outer; index >= 0;
	     index = outer) {
		struct inlined_call call = { .file = "" };

		if (calls->len == MAX_NESTING ||
		    !read_inlined_call(image, table, table->function_data + tree, index, &callee,
				       &place) ||
		    !line_at(table, &function, function.entry + place, &call.file, &call.line)) {
			g_array_set_size(calls, 0);
			return false;
		}
		call.callee = g_strdup(callee);
		g_array_prepend_val(calls, call);
		outer = value_at(table, &function, indexes, function.entry + place);
		/* A caller comes before its callees: anything else is a layout that we do not know. */
		if (outer >= index) {
			g_array_set_size(calls, 0);
			return false;
		}
	}
	return true;
}

char *image_go_version(const struct image *image)
{
	const Elf_Data *info = image_section(image, ".go.buildinfo", NULL);
	u8 header[BUILD_INFO_HEADER + 1];
	char version[INT8_MAX + 1] = "";

	if (!info || !info->d_buf || !copy_out(info, 0, header, sizeof(header)) ||
	    !(header[BUILD_INFO_FLAGS] & BUILD_INFO_INLINE) ||
	    !copy_out(info, sizeof(header), version, MIN(header[BUILD_INFO_HEADER], INT8_MAX)))
		return NULL;
	return g_strdup(version);
}
