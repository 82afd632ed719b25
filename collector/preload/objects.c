// SPDX-License-Identifier: MIT
/* Notices libraries as they are loaded. */
#include "preload.h"

/* The dynamic loader's lock guards these. */
static unsigned long long known_loads, known_unloads;
static size_t known_objects;
static bool program_is_known;

static struct {
	uint64_t file_offset;
	char path[MAX_RECORD_TEXT - sizeof(uint64_t)];
} object;

static bool find_path(const char *name)
{
	char *path = object.path;
	ssize_t length = 0;

	if (*name != '/' && process.sandboxed)
		return false;
	if (!*name)
		length = readlink("/proc/self/exe", path, sizeof(object.path) - 1);
	else if (*name != '/')
		length = strchr(name, '/') && getcwd(path, sizeof(object.path) - 1) ?
				 stpcpy(path + strlen(path), "/") - path :
				 -1;
	if (length < 0 || length + strlen(name) >= sizeof(object.path))
		return false;
	memcpy(path + length, name, strlen(name) + 1);
	return true;
}

static void describe(const struct dl_phdr_info *info)
{
	if (!find_path(info->dlpi_name))
		return;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		size_t lead = segment->p_vaddr % PAGE;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		object.file_offset = segment->p_offset - lead;
		ring_write(RECORD_OBJECT, info->dlpi_addr + segment->p_vaddr - lead,
			   segment->p_memsz + lead, &object,
			   sizeof(object.file_offset) + strlen(object.path) + 1);
	}
}

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
	size_t *count = context;

	if (!*count) {
		if (info->dlpi_adds == known_loads)
			return 1;
		known_loads = info->dlpi_adds;
		/* Other code may now be where rules were learnt. */
		if (info->dlpi_subs != known_unloads) {
			known_unloads = info->dlpi_subs;
			known_objects = 0;
			store(lineage.space, unique_number());
		}
	}
	if (++*count <= known_objects)
		return 0;
	known_objects = *count;
	if (process.settings.describe)
		describe(info);
	if (redirect_imports)
		redirect_imports(info, !program_is_known);
	return 0;
}

void objects_changed(void)
{
	int saved = errno;
	size_t count = 0;

	dl_iterate_phdr(visit, &count);
	program_is_known = true;
	errno = saved;
}

/*
 * Every object's start-up code calls this if it exists, before its constructors.
 * Wrapping dlopen() instead would change whose search path that uses.
 */
void __gmon_start__(void);
EXPORTED void __gmon_start__(void)
{
	if (process_ready())
		objects_changed();
}
