// SPDX-License-Identifier: GPL-2.0-only
/* The files behind mappings, and the binaries, symbols and variables defined from them. */
#include "capture/mappings/mappings_private.h"
#include "capture/procfs.h"

/* A lock or a condition variable is named as a whole, whichever of its words is the futex. */
#define LARGEST_LOCK 64

struct binary_symbols {
	u32 id;
	GHashTable *functions; /* symbol ids by address */
	GHashTable *places;
};

static void binary_symbols_destroy(void *pointer)
{
	struct binary_symbols *binary = pointer;

	g_hash_table_unref(binary->functions);
	g_hash_table_unref(binary->places);
	g_free(binary);
}

void mapped_files_init(struct mappings *mappings)
{
	mappings->paths = g_string_chunk_new(4096);
	mappings->images = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
	mappings->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	mappings->binaries = g_hash_table_new_full(NULL, NULL, NULL, binary_symbols_destroy);
	mappings->bare_addresses = g_hash_table_new(NULL, NULL);
}

void mapped_files_release(struct mappings *mappings)
{
	g_string_chunk_free(mappings->paths);
	g_hash_table_unref(mappings->files);
	g_hash_table_unref(mappings->binaries);
	g_hash_table_unref(mappings->bare_addresses);
	g_ptr_array_unref(mappings->images);
}

static char *file_key(dev_t dev, u64 inode)
{
	return g_strdup_printf("%" PRIx64 ":%" PRIx64, (u64)dev, inode);
}

/* An open file keeps its inode number to itself, but may be written over. */
static struct image *known_image(struct mappings *mappings, dev_t dev, u64 inode)
{
	g_autofree char *key = file_key(dev, inode);
	struct image *image = inode ? g_hash_table_lookup(mappings->files, key) : NULL;

	return image && !image_has_changed(image) ? image : NULL;
}

struct image *mappings_adopt(struct mappings *mappings, struct image *image)
{
	const struct stat *status = image_stat(image);
	struct image *known = known_image(mappings, status->st_dev, status->st_ino);

	images_close_idle();
	if (known) {
		image_unref(image);
		return known;
	}
	g_ptr_array_add(mappings->images, image);
	g_hash_table_insert(mappings->files, file_key(status->st_dev, status->st_ino), image);
	return image;
}

int mappings_open(struct mappings *mappings, const char *path, struct image **image)
{
	int err = image_open(path, image);

	if (!err)
		*image = mappings_adopt(mappings, *image);
	return err;
}

/* Its code then has no names, and stacks end there. */
static void note_if_out_of_descriptors(struct mappings *mappings, const char *path)
{
	int spare __autoclose = open("/", O_PATH | O_CLOEXEC);

	if (spare >= 0 || mappings->ran_out_of_descriptors)
		return;
	mappings->ran_out_of_descriptors = true;
	capture_note(mappings->capture, "no descriptor was left to read %s, %s; raise 'ulimit -n'",
		     path, "so names and stack frames are missing there, and perhaps elsewhere");
}

static int open_if_same(int root_fd, const struct region *region)
{
	int fd = open_in_root(root_fd, region->path);
	struct stat status;

	if (fd >= 0 && region->inode && (fstat(fd, &status) || status.st_ino != region->inode)) {
		close(fd);
		return -1;
	}
	return fd;
}

/* The very file that is mapped, also if another has taken its name. */
static int open_mapped(u32 tid, const char *root, const struct region *region)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
						region->start, region->end);
	int fd = open_in_root(-1, link), root_fd __autoclose = -1;
	g_autofree char *target = fd >= 0 ? procfs_link("/proc/self/fd/%d", fd) : NULL;

	/* By now something else may be mapped there. */
	if (target && !strcmp(cut_deleted_mark(target), region->path))
		return fd;
	close_if_open(&fd);
	root_fd = open(root, O_PATH | O_CLOEXEC);
	fd = open_if_same(root_fd, region);
	return fd >= 0 || root_fd < 0 ? fd : open_if_same(-1, region);
}

void area_open(struct mappings *mappings, const struct address_space *space, struct area *area)
{
	const struct region *region = &area->region;
	g_autofree char *root = NULL;
	struct image *image;
	int fd;

	images_close_idle();
	if (area->opened || !*region->path)
		return;
	area->opened = true;
	area->mapping.bias = region->start - region->file_offset;
	image = known_image(mappings, region->dev, region->inode);
	if (!image) {
		root = g_strdup_printf("/proc/%u/root", space->live_tid);
		fd = open_mapped(space->live_tid, root, region);
		note_if_out_of_descriptors(mappings, region->path);
		if (fd < 0 || image_open_fd(fd, region->path, root, &image))
			return;
		image = mappings_adopt(mappings, image);
		/* On an overlay, a mapping has another device than the open file. */
		g_hash_table_insert(mappings->files, file_key(region->dev, region->inode), image);
	}
	if (image_bias(image, region->start, region->file_offset, &area->mapping.bias))
		area->mapping.image = image;
}

static void emit_with_strings(struct mappings *mappings, struct event *ev, const char *first,
			      const char *second)
{
	g_autoptr(GString) strings = g_string_new(first);

	g_string_append_c(strings, '\0');
	g_string_append(strings, second);
	ev->data = strings->str;
	ev->size = strings->len;
	capture_emit(mappings->capture, ev);
	ev->data = NULL;
}

/* key is the image, or the interned path of a file that could not be read. */
static struct binary_symbols *binary_of(struct mappings *mappings, const void *key,
					const char *path, const char *build_id)
{
	struct binary_symbols *binary = g_hash_table_lookup(mappings->binaries, key);
	struct event ev;

	if (binary)
		return binary;
	binary = g_new(struct binary_symbols, 1);
	*binary = (struct binary_symbols){ ++mappings->nr_binaries, g_hash_table_new(NULL, NULL),
					   g_hash_table_new(NULL, NULL) };
	g_hash_table_insert(mappings->binaries, (void *)key, binary);
	ev = event_definition(WL_EV_BINARY, 0, NULL, 0);
	ev.binary.id = binary->id;
	emit_with_strings(mappings, &ev, path, build_id);
	return binary;
}

u32 mappings_binary_id(struct mappings *mappings, struct image *image)
{
	return image ? binary_of(mappings, image, image_path(image), image_build_id(image))->id : 0;
}

u32 mappings_emit_symbol(struct mappings *mappings, struct wl_symbol symbol, const char *name,
			 const char *file)
{
	struct event ev = event_definition(WL_EV_SYMBOL, 0, NULL, 0);

	ev.symbol = symbol;
	ev.symbol.id = symbol.id ?: ++mappings->nr_symbols;
	emit_with_strings(mappings, &ev, name, file);
	return ev.symbol.id;
}

static u32 define_symbol(struct mappings *mappings, struct image *image, struct wl_symbol symbol,
			 const char *name)
{
	const char *file = "";
	u32 line = 0;

	if (image)
		image_source_line(image, symbol.address, &file, &line);
	symbol.line = line;
	return mappings_emit_symbol(mappings, symbol, name, file);
}

u32 mappings_define_symbol(struct mappings *mappings, struct image *image, u64 address,
			   const char *name, u32 probe_ns)
{
	struct wl_symbol symbol = { .binary = mappings_binary_id(mappings, image),
				    .address = address,
				    .probe_ns = probe_ns };

	return define_symbol(mappings, image, symbol, name);
}

u32 mappings_define_place(struct mappings *mappings, struct image *image, u64 address,
			  const char *name, const char *file, u32 line)
{
	struct wl_symbol symbol = { .binary = mappings_binary_id(mappings, image),
				    .address = address,
				    .line = line };

	return mappings_emit_symbol(mappings, symbol, name, file);
}

u32 mappings_define_name(struct mappings *mappings, u32 kind, const char *name, const char *file,
			 u32 line)
{
	return mappings_emit_symbol(mappings, (struct wl_symbol){ .line = line, .kind = kind },
				    name, file);
}

void space_forget_names(struct address_space *space)
{
	g_clear_pointer(&space->variables, g_hash_table_unref);
	g_clear_pointer(&space->jit, jit_destroy);
}

static u32 bare_symbol(struct mappings *mappings, u64 address)
{
	u32 id = KEY_INT(g_hash_table_lookup(mappings->bare_addresses, INT_KEY(address)));

	if (!id) {
		id = mappings_define_symbol(mappings, NULL, address, "", 0);
		g_hash_table_insert(mappings->bare_addresses, INT_KEY(address), INT_KEY(id));
	}
	return id;
}

static void define_mapping(struct mappings *mappings, u32 pid, struct area *area, u32 binary)
{
	struct event ev = event_definition(WL_EV_MAPPING, 0, NULL, 0);

	area->defined = true;
	ev.tid = pid;
	ev.mapping = (struct wl_mapping){ area->mapping.start, area->mapping.end,
					  area->mapping.bias, binary };
	capture_emit(mappings->capture, &ev);
}

static u32 file_symbol(struct mappings *mappings, u32 pid, struct area *area, u64 address,
		       bool whole_function)
{
	struct image *image = area->mapping.image;
	const char *path = area->mapping.path;
	struct binary_symbols *binary =
		image ? binary_of(mappings, image, image_path(image), image_build_id(image)) :
			binary_of(mappings, path, path, "");
	GHashTable *ids = whole_function ? binary->functions : binary->places;
	u32 id = KEY_INT(g_hash_table_lookup(ids, INT_KEY(address)));
	struct name *name;
	u64 start;

	if (!area->defined)
		define_mapping(mappings, pid, area, binary->id);
	if (id)
		return id;
	name = image ? names_at(image_functions(image), address) : NULL;
	start = whole_function && name ? name->address : address;
	id = KEY_INT(g_hash_table_lookup(ids, INT_KEY(start)));
	if (!id)
		id = define_symbol(mappings, image,
				   (struct wl_symbol){ .binary = binary->id, .address = start },
				   name ? names_readable(image_functions(image), name) : "");
	g_hash_table_insert(ids, INT_KEY(start), INT_KEY(id));
	g_hash_table_insert(ids, INT_KEY(address), INT_KEY(id));
	return id;
}

u32 mappings_symbol(struct mappings *mappings, u32 pid, u64 address, u64 time,
		    enum address_kind kind)
{
	struct address_space *space = mappings_space(mappings, pid, time);
	struct area *area;

	address -= kind == ADDRESS_RETURN;
	area = space_find(mappings, space, address, time);
	if (!area || !area->mapping.image) {
		/* Some JIT compilers keep their code in a memfd. */
		u32 id = jit_symbol(mappings, space, address, time);

		if (id || !area || !*area->mapping.path)
			return id ?: bare_symbol(mappings, address);
	}
	return file_symbol(mappings, pid, area, address - area->mapping.bias,
			   kind == ADDRESS_FUNCTION);
}

static char *variable_at(struct mappings *mappings, struct address_space *space, u64 address,
			 u64 time)
{
	struct area *below = NULL;
	struct names *variables;
	struct name *name;

	/* A file's data follows its code. */
	for (guint i = 0; i < space->areas->len; i++) {
		struct area *area = &g_array_index(space->areas, struct area, i);

		if (area_holds_at(area, time) && area->region.start <= address &&
		    *area->region.path && (!below || area->region.start >= below->region.start))
			below = area;
	}
	if (below)
		area_open(mappings, space, below);
	if (!below || !below->mapping.image ||
	    !image_contains(below->mapping.image, address - below->mapping.bias))
		return NULL;
	address -= below->mapping.bias;
	variables = image_variables(below->mapping.image);
	name = names_at(variables, address);
	if (!name)
		return NULL;
	if (name->size <= LARGEST_LOCK || address == name->address)
		return g_strdup(names_readable(variables, name));
	return g_strdup_printf("%s+0x%" PRIx64, names_readable(variables, name),
			       address - name->address);
}

void mappings_name_futex(struct mappings *mappings, const struct event *ev)
{
	u64 address = ev->sys_enter.arg, mark = address ^ (u64)ev->tid << 42;
	u64 *seen = &mappings->futexes_seen[(address / 4 + ev->tid * 31) % FUTEX_CACHE];
	struct address_space *space;
	g_autofree char *name = NULL;
	u32 pid;

	if (likely(*seen == mark))
		return;
	*seen = mark;
	pid = mappings_pid_of(mappings, ev->tid);
	space = pid ? mappings_space(mappings, pid, ev->time) : NULL;
	if (!space ||
	    (space->variables && g_hash_table_contains(space->variables, INT_KEY(address))))
		return;
	name = variable_at(mappings, space, address, ev->time);
	if (!name)
		return;
	if (!space->variables)
		space->variables = g_hash_table_new(NULL, NULL);
	g_hash_table_add(space->variables, INT_KEY(address));
	capture_define(mappings->capture, WL_EV_VARIABLE, ev->tid, address, name);
}
