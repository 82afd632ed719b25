// SPDX-License-Identifier: GPL-2.0-only
/* CTF traces as files: finding them, and saving what is whole in a damaged one. */
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "import/ctf.h"

/* A relay daemon's archive is HOST/SESSION/archives/CHUNK/ust/uid/N/64-bit. */
#define MAX_DEPTH 10
#define MAX_DIRECTORIES 20000
#define METADATA_MAGIC 0x75d11d57
#define METADATA_HEADER 37
#define METADATA_CONTENT_BITS 6 /* as a word of the header; the packet's size follows */
#define PACKET_MAGIC 0xc1fc1fc1
#define INDEX_MAGIC 0xc1f1dcc1
#define PACKET_HEAD 64
#define UUID_LENGTH 36

static bool holds_trace(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, "metadata", NULL);
	__autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char head[8];
	u32 magic;

	if (fd < 0 || pread(fd, head, sizeof(head), 0) != sizeof(head))
		return false;
	memcpy(&magic, head, sizeof(magic));
	return le32toh(magic) == METADATA_MAGIC || be32toh(magic) == METADATA_MAGIC ||
	       !memcmp(head, "/* CTF ", 7);
}

static void find_below(const char *path, int depth, size_t *budget, GPtrArray *found)
{
	g_autoptr(GDir) directory = NULL;
	const char *name;

	if (holds_trace(path)) {
		g_ptr_array_add(found, g_strdup(path));
		return;
	}
	directory = depth < MAX_DEPTH && *budget ? g_dir_open(path, 0, NULL) : NULL;
	*budget -= !!directory;
	while (directory && (name = g_dir_read_name(directory))) {
		g_autofree char *child = g_build_filename(path, name, NULL);

		/* Links may make loops, but one to a trace itself is harmless. */
		if (name[0] != '.' && g_file_test(child, G_FILE_TEST_IS_DIR) &&
		    (!g_file_test(child, G_FILE_TEST_IS_SYMLINK) || holds_trace(child)))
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
	if (g_str_has_prefix(bytes, "/* CTF "))
		return g_string_new(bytes);
	text = g_string_new("/* CTF 1.8 */\n");
	for (size_t at = 0, content, packet; at < size && !*is_cut; at += packet) {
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
		g_string_append_len(text, bytes + at + METADATA_HEADER,
				    (gssize)(MIN(content, size - at) - METADATA_HEADER));
	}
	return text;
}

/* LTTng's clock has the boot's id for its own. */
char *ctf_boot_id(const char *trace)
{
	static const char key[] = "uuid = \"";
	g_autoptr(GString) text = read_metadata(trace, &(bool){ false });
	const char *at = text ? strstr(text->str, "clock {") : NULL;
	g_autofree char *id = NULL;

	at = at ? g_strstr_len(at, (gssize)strcspn(at, "}"), key) : NULL;
	id = at ? g_strndup(at + strlen(key), UUID_LENGTH) : NULL;
	return id && g_uuid_string_is_valid(id) ? g_steal_pointer(&id) : NULL;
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
	bool swapped;
	size_t sizes_at; /* of the content and of the packet, in bits */
	u64 content;
	u64 size;
};

/* LTTng's header gained a field in 2.8, which moved the sizes. */
static bool read_packet(const u8 *data, size_t left, struct packet *packet)
{
	u64 sizes[2];
	u32 magic;

	if (left < PACKET_HEAD)
		return false;
	memcpy(&magic, data, sizeof(magic));
	packet->swapped = magic != PACKET_MAGIC;
	if (packet->swapped && __builtin_bswap32(magic) != PACKET_MAGIC)
		return false;
	for (packet->sizes_at = 48; packet->sizes_at >= 40; packet->sizes_at -= 8) {
		memcpy(sizes, data + packet->sizes_at, sizeof(sizes));
		packet->content = (packet->swapped ? __builtin_bswap64(sizes[0]) : sizes[0]) / 8;
		packet->size = (packet->swapped ? __builtin_bswap64(sizes[1]) : sizes[1]) / 8;
		if (packet->content >= PACKET_HEAD && packet->content <= packet->size)
			return true;
	}
	return false;
}

/* A packet that is cut keeps its whole events, once its header tells the truth. */
static void write_packet(FILE *out, const u8 *data, size_t left, const struct packet *packet)
{
	size_t size = MIN(packet->size, left), rest = packet->sizes_at + 2 * sizeof(u64);
	u64 sizes[2] = { MIN(packet->content, size) * 8, size * 8 };

	for (int i = 0; i < 2 && packet->swapped; i++)
		sizes[i] = __builtin_bswap64(sizes[i]);
	fwrite(data, 1, packet->sizes_at, out);
	fwrite(sizes, 1, sizeof(sizes), out);
	fwrite(data + rest, 1, size - rest, out);
}

/* Returns whether the file is whole. With out, copies what is. */
static bool walk_packets(GMappedFile *file, FILE *out)
{
	const u8 *data = (const u8 *)g_mapped_file_get_contents(file);
	size_t size = g_mapped_file_get_length(file);
	struct packet packet;
	bool whole = true;

	for (size_t at = 0; at < size; at += MIN(packet.size, size - at)) {
		if (!read_packet(data + at, size - at, &packet)) {
			packet.size = 1;
			whole = false;
			continue;
		}
		whole &= packet.size <= size - at;
		if (out)
			write_packet(out, data + at, size - at, &packet);
	}
	return whole;
}

bool ctf_metadata_is_cut(const char *trace)
{
	bool is_cut;
	g_autoptr(GString) text = read_metadata(trace, &is_cut);

	return text && is_cut;
}

bool ctf_has_broken_packets(const char *trace)
{
	g_autoptr(GDir) directory = g_dir_open(trace, 0, NULL);
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		g_autofree char *path = g_build_filename(trace, name, NULL);
		g_autoptr(GMappedFile) file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ?
						      g_mapped_file_new(path, FALSE, NULL) :
						      NULL;
		struct packet first;

		/* Another tracer's packets have other headers. */
		if (file &&
		    read_packet((const u8 *)g_mapped_file_get_contents(file),
				g_mapped_file_get_length(file), &first) &&
		    !walk_packets(file, NULL))
			return true;
	}
	return false;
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

	if (!last)
		return fail(-EBADMSG, "%s: its metadata is unreadable or cut short", trace);
	if (is_cut)
		import_damage(importer, "%s: its metadata is cut short", trace);
	g_string_truncate(text, last - text->str + strlen(end_of_declaration));
	g_string_replace(text, "tracer_name = \"lttng", "tracer_name = \"repaired lttng", 1);
	if (!g_file_set_contents(to, text->str, (gssize)text->len, &error))
		return fail(-EIO, "%s", error->message);
	return 0;
}

static int repair_file(const char *from, const char *to, struct importer *importer)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, NULL);
	FILE *out;

	if (!file) {
		import_damage(importer, "%s cannot be read", from);
		return 0;
	}
	if (walk_packets(file, NULL))
		return symlink(from, to) ? fail_errno("%s", to) : 0;
	out = fopen(to, "we");
	if (!out)
		return fail_errno("%s", to);
	walk_packets(file, out);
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
	const char *name;
	int err = 0;

	while (!err && directory && (name = g_dir_read_name(directory))) {
		g_autofree char *from = g_build_filename(absolute, name, NULL);
		g_autofree char *to = g_build_filename(copy, name, NULL);

		if (!strcmp(name, "metadata"))
			err = copy_metadata(trace, to, importer);
		else if (name[0] != '.' && g_file_test(from, G_FILE_TEST_IS_REGULAR))
			err = repair_file(from, to, importer);
	}
	return err;
}
