// SPDX-License-Identifier: GPL-2.0-only
/*
 * CTF traces as files: finding them, and saving what is whole in a damaged one.
 *
 *   the file     [packet 1][rubbish ...][packet 3][half of packet 4]
 *   its repair   [packet 1][packet 3][packet 4, with the size that it has left]
 */
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "import/ctf.h"
#include "import/ctf_folder.h"
#include "import/ctf_layout.h"

/* A relay daemon's archive is HOST/SESSION/archives/CHUNK/ust/uid/N/64-bit. */
#define MAX_DEPTH 10
#define MAX_DIRECTORIES 20000
#define METADATA_MAGIC 0x75d11d57
#define METADATA_HEADER 37
#define METADATA_2_HEADER 44
#define METADATA_MAJOR_AT 35
#define RECORD_SEPARATOR 0x1e /* CTF 2 is JSON, with this before each fragment */
#define METADATA_CONTENT_BITS 6 /* as a word of the header; the packet's size follows */
#define PACKET_MAGIC 0xc1fc1fc1
#define INDEX_MAGIC 0xc1f1dcc1

int ctf_version(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, "metadata", NULL);
	__autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char head[METADATA_HEADER] = {};
	u32 magic;

	if (fd < 0 || pread(fd, head, sizeof(head), 0) < 8)
		return 0;
	memcpy(&magic, head, sizeof(magic));
	if (le32toh(magic) == METADATA_MAGIC || be32toh(magic) == METADATA_MAGIC)
		return head[METADATA_MAJOR_AT] == 2 ? 2 : 1;
	return head[0] == RECORD_SEPARATOR ? 2 : !memcmp(head, "/* CTF ", 7);
}

static void find_below(const char *path, int depth, size_t *budget, GPtrArray *found)
{
	g_autoptr(GDir) directory = NULL;
	const char *name;

	if (ctf_version(path)) {
		g_ptr_array_add(found, g_strdup(path));
		return;
	}
	directory = depth < MAX_DEPTH && *budget ? g_dir_open(path, 0, NULL) : NULL;
	*budget -= !!directory;
	while (directory && (name = g_dir_read_name(directory))) {
		g_autofree char *child = g_build_filename(path, name, NULL);

		/* Links may make loops, but one to a trace itself is harmless. */
		if (name[0] != '.' && g_file_test(child, G_FILE_TEST_IS_DIR) &&
		    (!g_file_test(child, G_FILE_TEST_IS_SYMLINK) || ctf_version(child)))
			find_below(child, depth + 1, budget, found);
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *ctf_find_traces(const char *path)
{
	GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
	size_t budget = MAX_DIRECTORIES;

	find_below(path, 0, &budget, found);
	g_ptr_array_sort(found, compare_paths);
	return found;
}

bool ctf_metadata_is_too_large(const char *trace)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	struct stat file;

	return !stat(path, &file) && file.st_size > MAX_METADATA;
}

/* The metadata's text, out of its packets if it is in some. NULL if it cannot be read. */
static GString *read_metadata(const char *trace, bool *is_cut)
{
	g_autofree char *path = g_build_filename(trace, "metadata", NULL);
	g_autofree char *bytes = NULL;
	u32 header[METADATA_HEADER / sizeof(u32)];
	GString *text;
	size_t size;

	*is_cut = false;
	if (ctf_metadata_is_too_large(trace) || !g_file_get_contents(path, &bytes, &size, NULL))
		return NULL;
	if (g_str_has_prefix(bytes, "/* CTF ") || bytes[0] == RECORD_SEPARATOR)
		return g_string_new(bytes);
	text = g_string_new("/* CTF 1.8 */\n");
	for (size_t at = 0, start, content, packet; at < size && !*is_cut; at += packet) {
		*is_cut = size - at < METADATA_HEADER;
		if (*is_cut)
			break;
		memcpy(header, bytes + at, sizeof(header));
		for (size_t i = ARRAY_SIZE(header); i-- && header[0] != METADATA_MAGIC;)
			header[i] = __builtin_bswap32(header[i]);
		content = header[METADATA_CONTENT_BITS] / 8;
		packet = header[METADATA_CONTENT_BITS + 1] / 8;
		*is_cut = header[0] != METADATA_MAGIC || content < METADATA_HEADER ||
			  packet < content;
		if (*is_cut)
			break;
		*is_cut = packet > size - at;
		start = MIN(bytes[at + METADATA_MAJOR_AT] == 2 ? METADATA_2_HEADER :
								 METADATA_HEADER,
			    MIN(content, size - at));
		g_string_append_len(text, bytes + at + start,
				    (gssize)(MIN(content, size - at) - start));
	}
	return text;
}

/* LTTng's clock has the boot's id for its own. */
char *ctf_boot_id(const char *trace)
{
	g_autoptr(GString) text = read_metadata(trace, &(bool){ false });
	g_autoptr(GRegex) regex = g_regex_new("clock \\{[^}]*?uuid = \"(?<id>.{36})|"
					      "\\x1e(?=[^\\x1e]*\"clock-class\")[^\\x1e]*?"
					      "\"uu?id\"\\s*:\\s*\"(?<id>.{36})",
					      G_REGEX_RAW | G_REGEX_DUPNAMES, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *id = text && g_regex_match(regex, text->str, 0, &match) ?
				      g_match_info_fetch_named(match, "id") :
				      NULL;

	return id && g_uuid_string_is_valid(id) ? g_steal_pointer(&id) : NULL;
}

static bool is_of_the_kernel(const char *trace)
{
	g_autoptr(GString) text = read_metadata(trace, &(bool){ false });

	return text &&
	       g_regex_match_simple("domain\"?\\s*[=:]\\s*\"kernel\"", text->str, G_REGEX_RAW, 0);
}

bool ctf_is_one_recording(const char *path)
{
	g_autofree char *folder = g_canonicalize_filename(path, NULL);
	g_autofree char *user_folder = g_build_filename(folder, "ust", NULL);
	g_autoptr(GPtrArray) user_traces = ctf_find_traces(user_folder);
	g_autoptr(GPtrArray) traces = ctf_find_traces(folder);
	u32 of_the_kernel = 0, siblings = 0;

	for (guint i = 0; i < traces->len; i++) {
		g_autofree char *parent = g_path_get_dirname(traces->pdata[i]);

		of_the_kernel += is_of_the_kernel(traces->pdata[i]);
		siblings += !strcmp(parent, folder);
	}
	return ctf_version(folder) || user_traces->len ||
	       (of_the_kernel == 1 && siblings > 1 && siblings == traces->len);
}

bool ctf_file_is_short(const char *file)
{
	g_autofree char *directory = g_path_get_dirname(file), *name = g_path_get_basename(file);
	g_autofree char *path = g_strdup_printf("%s/index/%s.idx", directory, name);
	__autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat index, data;
	u32 header[4]; /* magic, major, minor, the size of an entry */
	u64 last[2]; /* the packet's offset, and its size in bits */

	return fd >= 0 && !fstat(fd, &index) && !stat(file, &data) &&
	       pread(fd, header, sizeof(header), 0) == sizeof(header) &&
	       be32toh(header[0]) == INDEX_MAGIC && be32toh(header[3]) &&
	       index.st_size > (off_t)sizeof(header) &&
	       (index.st_size - sizeof(header)) % be32toh(header[3]) == 0 &&
	       pread(fd, last, sizeof(last), index.st_size - be32toh(header[3])) == sizeof(last) &&
	       be64toh(last[0]) + be64toh(last[1]) / 8 > (u64)data.st_size;
}

struct packet {
	u64 content_bits;
	u64 size;
};

static bool read_packet(const struct packet_layout *layout, const u8 *data, size_t left,
			struct packet *packet)
{
	u64 bits;

	if (left < layout->head_bytes ||
	    (layout->magic.bytes && packet_field_get(&layout->magic, data) != PACKET_MAGIC))
		return false;
	bits = packet_field_get(&layout->packet_size, data);
	packet->size = bits / 8;
	packet->content_bits =
		layout->content_size.bytes ? packet_field_get(&layout->content_size, data) : bits;
	return !(bits % 8) && packet->content_bits <= bits && packet->size >= layout->head_bytes &&
	       (packet->content_bits + 7) / 8 >= layout->head_bytes;
}

/* A packet that is cut keeps its whole events, once its header tells the truth. */
static void write_packet(const struct packet_layout *layout, FILE *out, const u8 *data, size_t left,
			 const struct packet *packet)
{
	g_autofree u8 *head = g_memdup2(data, layout->head_bytes);
	size_t size = MIN(packet->size, left);

	packet_field_set(&layout->content_size, head, MIN(packet->content_bits, size * 8));
	packet_field_set(&layout->packet_size, head, size * 8);
	fwrite(head, 1, layout->head_bytes, out);
	fwrite(data + layout->head_bytes, 1, size - layout->head_bytes, out);
}

/* Returns whether the file is whole. With out, copies what is. */
static bool walk_packets(const struct packet_layout *layout, GMappedFile *file, FILE *out)
{
	const u8 *data = (const u8 *)g_mapped_file_get_contents(file);
	size_t size = g_mapped_file_get_length(file);
	struct packet packet;
	bool whole = true;

	for (size_t at = 0; at < size; at += MIN(packet.size, size - at)) {
		if (!read_packet(layout, data + at, size - at, &packet)) {
			/* Only a magic number can show where the next one starts. */
			packet.size = layout->magic.bytes ? 1 : size;
			whole = false;
			continue;
		}
		whole &= packet.size <= size - at;
		if (out)
			write_packet(layout, out, data + at, size - at, &packet);
	}
	return whole;
}

bool ctf_metadata_is_cut(const char *trace)
{
	bool is_cut;
	g_autoptr(GString) text = read_metadata(trace, &is_cut);

	return text && is_cut;
}

bool ctf_has_index(const char *trace)
{
	g_autofree char *path = g_build_filename(trace, "index", NULL);

	return g_file_test(path, G_FILE_TEST_IS_DIR);
}

int ctf_link_without_index(const char *trace, const char *copy)
{
	g_autofree char *absolute = g_canonicalize_filename(trace, NULL);
	g_autoptr(GDir) directory = g_dir_open(trace, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		g_autofree char *from = g_build_filename(absolute, name, NULL);
		g_autofree char *to = g_build_filename(copy, name, NULL);

		if (g_file_test(from, G_FILE_TEST_IS_REGULAR) && symlink(from, to))
			return fail_errno("%s", to);
	}
	return 0;
}

/*
 * For some versions of LTTng the library reads each stream's last event in
 * advance, and refuses the whole trace if that is cut. It does not for a tracer
 * that it has never heard of.
 */
static int copy_metadata(const char *trace, const char *to, struct importer *importer)
{
	static const char end_of_declaration[] = "\n};\n";
	g_autoptr(GError) error = NULL;
	bool is_cut;
	g_autoptr(GString) text = read_metadata(trace, &is_cut);
	const char *last = text ? g_strrstr(text->str, end_of_declaration) : NULL;

	if (!text || (is_cut && !last))
		return fail(-EBADMSG, "%s: its metadata is unreadable or cut short", trace);
	if (is_cut)
		import_damage(importer, "%s: its metadata is cut short", trace);
	if (last && (is_cut || !g_regex_match_simple("\\};\\s*$", last, G_REGEX_RAW, 0)))
		g_string_truncate(text, last - text->str + strlen(end_of_declaration));
	g_string_replace(text, "tracer_name = \"lttng", "tracer_name = \"repaired lttng", 1);
	if (!g_file_set_contents(to, text->str, (gssize)text->len, &error))
		return fail(-EIO, "%s", error->message);
	return 0;
}

/* layout is NULL if it is not known. */
static int repair_file(const struct packet_layout *layout, const char *from, const char *to,
		       struct importer *importer)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, NULL);
	FILE *out;

	if (!file) {
		import_damage(importer, "%s cannot be read", from);
		return 0;
	}
	if (!layout || walk_packets(layout, file, NULL))
		return symlink(from, to) ? fail_errno("%s", to) : 0;
	out = fopen(to, "we");
	if (!out)
		return fail_errno("%s", to);
	walk_packets(layout, file, out);
	if (ftell(out))
		import_damage(importer, "%s is damaged or cut short", from);
	else
		import_damage(importer, "%s holds no CTF packets, and was left out", from);
	return fclose(out) ? fail_errno("%s", to) : 0;
}

int ctf_repair(const char *trace, const char *copy, struct importer *importer)
{
	g_autofree char *absolute = g_canonicalize_filename(trace, NULL);
	g_autoptr(GDir) directory = g_dir_open(trace, 0, NULL);
	g_autoptr(GString) metadata = read_metadata(trace, &(bool){ false });
	struct packet_layout layout;
	bool has_layout = metadata && ctf_packet_layout(metadata->str, &layout);
	const char *name;
	int err = 0;

	while (!err && directory && (name = g_dir_read_name(directory))) {
		g_autofree char *from = g_build_filename(absolute, name, NULL);
		g_autofree char *to = g_build_filename(copy, name, NULL);

		if (!strcmp(name, "metadata"))
			err = copy_metadata(trace, to, importer);
		else if (name[0] != '.' && g_file_test(from, G_FILE_TEST_IS_REGULAR))
			err = repair_file(has_layout ? &layout : NULL, from, to, importer);
	}
	return err;
}
