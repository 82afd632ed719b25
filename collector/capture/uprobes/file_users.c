// SPDX-License-Identifier: GPL-2.0-only
#include "capture/uprobes/file_users.h"

#include <gelf.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "capture/mappings/proc_maps.h"
#include "capture/procfs.h"

#define SLEEP_TRIES 20
#define SLEEP_TRY_US 500

bool is_system_path(const char *path)
{
	static const char *const places[] = { "/usr", "/bin", "/sbin", "/lib", "/lib64" };
	g_autofree char *real = realpath(path, NULL);

	path = real ?: path;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (g_str_has_prefix(path, places[i]) && strchr("/", path[strlen(places[i])]))
			return true;
	return false;
}

bool is_forking_program(struct image *image)
{
	static const char *const forking[] = { "fork", "_Fork", "daemon", "forkpty", "clone" };

	for (size_t i = 0; image_is_program(image) && i < ARRAY_SIZE(forking); i++)
		if (image_import_slot(image, forking[i]))
			return true;
	return image_is_static(image) && names_find(image_functions(image), "fork");
}

/* Imported or linked in. Only its own table is read, since a process is waiting for the answer. */
static bool has_any_symbol(struct image *image, const char *const *names)
{
	bool is_static = image_is_static(image);
	Elf_Data *symbols = image_section(image, is_static ? ".symtab" : ".dynsym", NULL);
	const Elf_Data *texts = image_section(image, is_static ? ".strtab" : ".dynstr", NULL);
	const char *text = texts ? texts->d_buf : NULL;
	GElf_Sym symbol;

	if (!symbols || !text || !texts->d_size || text[texts->d_size - 1])
		return false;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
		if (symbol.st_name < texts->d_size && g_strv_contains(names, text + symbol.st_name))
			return true;
	return false;
}

bool program_uses_ptrace(struct image *image)
{
	static const char *const signs[] = { "ptrace", "__asan_init", "__lsan_init", NULL };

	return image_is_program(image) && has_any_symbol(image, signs);
}

bool process_uses_ptrace(u32 pid)
{
	struct image *program __autoimage = NULL;

	return !image_open_process(pid, &program) && program_uses_ptrace(program);
}

static void add_inode(void *inodes, const struct region *region)
{
	g_hash_table_add(inodes, INT_KEY(region->inode));
}

GHashTable *mapped_inodes(u32 pid)
{
	GHashTable *inodes = g_hash_table_new(NULL, NULL);

	proc_maps_read(pid, add_inode, inodes);
	return inodes;
}

bool uses_file(u32 pid, const struct image *image)
{
	g_autoptr(GHashTable) inodes = mapped_inodes(pid);

	return g_hash_table_contains(inodes, INT_KEY(image_stat(image)->st_ino));
}

struct site_search {
	u64 inode;
	const struct uprobe_site *sites;
	u32 count;
	u32 found;
};

static void count_mapped_sites(void *context, const struct region *region)
{
	struct site_search *search = context;

	for (u32 i = 0; region->inode == search->inode && i < search->count; i++)
		search->found += search->sites[i].offset - region->file_offset <
				 region->end - region->start;
}

bool has_moved_code(u32 pid, const struct image *image, const struct uprobe_site *sites, u32 count)
{
	struct site_search search = { image_stat(image)->st_ino, sites, count };
	g_autofree char *maps = procfs_read(NULL, "/proc/%u/maps", pid);
	g_autofree char *inode_column = g_strdup_printf(" %" PRIu64 "  ", search.inode);

	/* Its data stays mapped from the file, even if none of its code does. */
	return maps && strstr(maps, inode_column) &&
	       proc_maps_read(pid, count_mapped_sites, &search) && search.found < count;
}

/* The address of the path that a process has given to execve(); 0 if it cannot be had. */
static u64 exec_argument(u32 pid)
{
	/* The kernel tells only of a task that has gone to sleep, as this one is about to. */
	for (int try = 0; try < SLEEP_TRIES; try++) {
		g_autofree char *line = procfs_line("/proc/%u/syscall", pid);
		char *rest;

		if (!line)
			break;
		if (g_ascii_isdigit(*line))
			return strtol(line, &rest, 10) == SYS_execve ? strtoull(rest, NULL, 16) : 0;
		usleep(SLEEP_TRY_US);
	}
	return 0;
}

/* The name under which a file is being executed, which may be a symbolic link's; or NULL. */
static char *executed_name(u32 pid)
{
	g_autofree char *memory_path = g_strdup_printf("/proc/%u/mem", pid);
	g_autofree char *directory = procfs_link("/proc/%u/cwd", pid);
	int memory __autoclose = open(memory_path, O_RDONLY | O_CLOEXEC);
	u64 address = exec_argument(pid);
	char name[PATH_MAX] = "";

	if (!address || !directory || *directory != '/' ||
	    pread(memory, name, sizeof(name) - 1, address) <= 0)
		return NULL;
	return g_canonicalize_filename(name, directory);
}

bool is_own_helper(const struct capture *capture, u32 pid)
{
	struct task_status status;

	return pid != (u32)capture->command.pid && procfs_task_status(pid, pid, &status) &&
	       status.parent_pid == (u32)getpid();
}

bool is_awaited_launch(const struct capture *capture, const struct gate_request *request)
{
	g_autofree char *path = NULL;
	g_autofree char *name = NULL;

	if (!capture->launch_glob || !request->is_exec || is_own_helper(capture, request->pid))
		return false;
	path = procfs_link("/proc/self/fd/%d", request->fd);
	if (path && capture_launch_matches(capture, path))
		return true;
	name = executed_name(request->pid);
	return name && capture_launch_matches(capture, name);
}
