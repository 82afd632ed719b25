// SPDX-License-Identifier: GPL-2.0-only
/* Opening an ELF file, and what its headers say. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>

#include "symbols/image_private.h"

#define PAGE_MASK (~UINT64_C(4095))

#define for_each_segment(image, segment)                                                \
	for (const GElf_Phdr *segment = (void *)(image)->segments->data;                \
	     (segment) &&                                                               \
	     (segment) < (GElf_Phdr *)(image)->segments->data + (image)->segments->len; \
	     (segment)++)

const GElf_Phdr *image_segment(const struct image *image, u32 type)
{
	for_each_segment(image, segment)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t strings;

	if (elf_getshdrstrndx(elf, &strings))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) &&
		    !g_strcmp0(elf_strptr(elf, strings, header->sh_name), name))
			return section;
	return NULL;
}

const char *image_section_name(const struct image *image, Elf_Scn *section, GElf_Shdr *header)
{
	size_t strings;

	if (elf_getshdrstrndx(image_elf(image), &strings) || !gelf_getshdr(section, header))
		return "";
	return elf_strptr(image_elf(image), strings, header->sh_name) ?: "";
}

Elf_Data *image_section(const struct image *image, const char *name, u64 *address)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(image_elf(image), name, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return NULL;
	if (address)
		*address = header.sh_addr;
	return data;
}

char *build_id_text(const u8 *id, ssize_t size)
{
	GString *text = g_string_new("");

	for (ssize_t i = 0; i < MIN(size, 64); i++)
		g_string_append_printf(text, "%02x", id[i]);
	return g_string_free(text, FALSE);
}

static char *read_build_id(Elf *elf)
{
	const void *id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	return build_id_text(id, size);
}

static int not_elf(const char *path)
{
	return fail(-ENOEXEC, "%s: not an ELF program or shared library", path);
}

/* The C library has an interpreter too, and a static PIE has none. */
static bool is_program(const struct image *image)
{
	Elf_Data *dynamic = image_section(image, ".dynamic", NULL);
	GElf_Dyn entry;

	if (image->header.e_type == ET_EXEC)
		return true;
	for (int i = 0; dynamic && gelf_getdyn(dynamic, i, &entry); i++) {
		if (entry.d_tag == DT_SONAME)
			return false;
		if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
			return true;
	}
	return image_segment(image, PT_INTERP);
}

static int read_headers(struct image *image)
{
	GElf_Shdr section;
	GElf_Phdr segment;

	if (fstat(image->file->fd, &image->file->stat))
		return fail_errno("%s", image->path);
	elf_version(EV_CURRENT);
	if (!gelf_getehdr(image_elf(image), &image->header))
		return not_elf(image->path);
	for (int i = 0; gelf_getphdr(image_elf(image), i, &segment); i++)
		g_array_append_val(image->segments, segment);
	image->build_id = read_build_id(image_elf(image));
	image->is_program = is_program(image);
	image->is_go = elf_section_named(image_elf(image), ".go.buildinfo", &section);
	return 0;
}

int image_open_any(int fd, const char *path, const char *root, struct image **result)
{
	struct image *image = g_new0(struct image, 1);
	int err;

	g_atomic_ref_count_init(&image->references);
	image->file = image_file_create(fd, root);
	image->path = g_strdup(path);
	image->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	err = read_headers(image);
	if (err)
		image_unref(image);
	else
		*result = image;
	return err;
}

int image_open_fd(int fd, const char *path, const char *root, struct image **result)
{
	struct image *image __autoimage = NULL;
	int err = image_open_any(fd, path, root, &image);

	if (err)
		return err;
	if (image->header.e_type != ET_EXEC && image->header.e_type != ET_DYN)
		return not_elf(path);
	*result = image_ref(image);
	return 0;
}

int image_open(const char *path, struct image **image)
{
	int fd = open(path, IMAGE_OPEN_FLAGS);
	g_autofree char *real = NULL;

	if (fd < 0)
		return fail_errno("%s", path);
	real = realpath(path, NULL);
	return image_open_fd(fd, real ?: path, NULL, image);
}

int image_open_process(u32 pid, struct image **image)
{
	g_autofree char *tasks_path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) tasks = g_dir_open(tasks_path, 0, NULL);
	int reason = ESRCH;

	/* The main thread may have exited, and taken its links with it. */
	for (const char *tid; tasks && (tid = g_dir_read_name(tasks));) {
		g_autofree char *link = g_strdup_printf("%s/%s/exe", tasks_path, tid);
		g_autofree char *root = g_strdup_printf("%s/%s/root", tasks_path, tid);
		g_autofree char *path = g_file_read_link(link, NULL);
		int fd = open(link, IMAGE_OPEN_FLAGS);

		if (fd >= 0)
			return image_open_fd(fd, path ? cut_deleted_mark(path) : link, root, image);
		reason = errno;
	}
	return fail(-reason, "the program of process %u: %s", pid, strerror(reason));
}

char *cut_deleted_mark(char *path)
{
	static const char mark[] = " (deleted)";

	if (g_str_has_suffix(path, mark))
		path[strlen(path) - strlen(mark)] = '\0';
	return path;
}

struct image *image_ref(struct image *image)
{
	g_atomic_ref_count_inc(&image->references);
	return image;
}

void image_unref(struct image *image)
{
	if (!image || !g_atomic_ref_count_dec(&image->references))
		return;
	names_destroy(image->functions);
	names_destroy(image->variables);
	g_clear_pointer(&image->units, g_array_unref);
	g_clear_pointer(&image->unit_functions, g_hash_table_unref);
	g_clear_pointer(&image->unwind_ranges, g_array_unref);
	g_array_unref(image->segments);
	dwarf_cfi_end(image->cfi);
	dwarf_end(image->dwarf);
	image_unref(image->shared_debug);
	image_unref(image->debug);
	elf_end(image->whole_elf);
	image_file_destroy(image->file);
	split_dwarf_destroy(image->split);
	g_slist_free_full(image->twins, (GDestroyNotify)image_unref);
	g_slist_free_full(image->buffers, g_free);
	g_free(image->refused_debug_path);
	g_free(image->build_id);
	g_free(image->path);
	g_free(image);
}

const char *image_path(const struct image *image)
{
	return image->path;
}

const char *image_build_id(const struct image *image)
{
	return image->build_id;
}

void *image_buffer(struct image *image, size_t size)
{
	image->buffers = g_slist_prepend(image->buffers, g_malloc0(size));
	return image->buffers->data;
}

unsigned int image_machine(const struct image *image)
{
	return image->header.e_machine;
}

bool image_is_64_bit(const struct image *image)
{
	return image->header.e_ident[EI_CLASS] == ELFCLASS64;
}

bool image_is_program(const struct image *image)
{
	return image->is_program;
}

bool image_is_static(const struct image *image)
{
	return image->is_program && !image_segment(image, PT_INTERP);
}

bool image_is_go(const struct image *image)
{
	return image->is_go;
}

u64 image_entry_point(const struct image *image)
{
	return image->header.e_entry;
}

static const GElf_Phdr *segment_at(const struct image *image, u64 address)
{
	for_each_segment(image, segment)
		if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
		    address - segment->p_vaddr < segment->p_memsz)
			return segment;
	return NULL;
}

bool image_contains(const struct image *image, u64 address)
{
	return segment_at(image, address);
}

bool image_is_code(const struct image *image, u64 address)
{
	const GElf_Phdr *segment = segment_at(image, address);

	return segment && segment->p_flags & PF_X;
}

bool image_file_offset(const struct image *image, u64 address, u64 *offset)
{
	const GElf_Phdr *segment = segment_at(image, address);

	if (!segment || address - segment->p_vaddr >= segment->p_filesz)
		return false;
	*offset = address - segment->p_vaddr + segment->p_offset;
	return true;
}

bool image_bias(const struct image *image, u64 start, u64 file_offset, u64 *bias)
{
	/* lld lets segments share a page of the file: only the flags tell them apart. */
	for_each_segment(image, segment) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    file_offset < (segment->p_offset & PAGE_MASK) ||
		    file_offset >= segment->p_offset + segment->p_filesz)
			continue;
		*bias = start - file_offset + segment->p_offset - segment->p_vaddr;
		return true;
	}
	return false;
}

bool image_read(const struct image *image, u64 address, void *bytes, size_t size)
{
	u64 first, last;

	return size && image_file_offset(image, address, &first) &&
	       image_file_offset(image, address + size - 1, &last) && last - first == size - 1 &&
	       pread(image_borrow_fd(image), bytes, size, first) == (ssize_t)size;
}
