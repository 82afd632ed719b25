// SPDX-License-Identifier: GPL-2.0-only
/*
 * The symbols of a process's generated code. Its map may be written only after the code has run,
 * as the JVM's is. So an address that has no name yet gets a symbol of its own, which is defined
 * again once there is one:
 *
 *	symbol 7 "[JIT code]"   stack 7 3 1   ... the map is written ...   symbol 7 "Cart.total"
 *
 * A map may be out of date too. If the next has other code in a place, the name is taken back.
 */
#include <wakeline/frames.h>

#include "capture/mappings/mappings_private.h"
#include "capture/procfs.h"
#include "symbols/perf_map.h"

#define UNNAMED "[JIT code]"
#define MAX_UNNAMED 65536

struct jit {
	/* All that is needed to open the map is kept, since the JVM can write it as it exits. */
	int root_fd;
	char *path;
	u32 owner;
	u64 started; /* CLOCK_REALTIME; 0 if unknown */

	int fd;
	u64 read_at;
	struct perf_map *map;
	GHashTable *unnamed; /* ids by address */
	u32 other_unnamed; /* the id for all that are too many */
};

/* The last of the numbers on a line of /proc/PID/status. */
static u32 last_number(const char *status, const char *name, u32 absent)
{
	const char *values = procfs_status_field(status, name);

	return values ? strtoul(memrchr(values, '\t', strcspn(values, "\n")) ?: values, NULL, 10) :
			absent;
}

static u64 start_of_process(u32 pid)
{
	u64 ticks = procfs_stat_number(pid, STAT_START_TIME);
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return ticks ? realtime_ns() - now.tv_sec * NSEC_PER_SEC - now.tv_nsec +
			       ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) :
		       0;
}

/* The file is named after the pid that the process itself sees. */
static struct jit *jit_of(struct address_space *space)
{
	g_autofree char *status = NULL, *root = NULL;

	if (likely(space->jit))
		return space->jit;
	status = procfs_read(NULL, "/proc/%u/status", space->live_tid);
	root = g_strdup_printf("/proc/%u/root", space->live_tid);
	space->jit = g_new(struct jit, 1);
	*space->jit = (struct jit){
		.root_fd = open(root, O_PATH | O_CLOEXEC),
		.path = g_strdup_printf("/tmp/perf-%u.map",
					last_number(status, "NStgid", space->pid)),
		.owner = last_number(status, "Uid", UINT32_MAX),
		.started = start_of_process(space->pid),
		.fd = -1,
		.map = perf_map_create(),
		.unnamed = g_hash_table_new(NULL, NULL),
	};
	return space->jit;
}

/*
 * Anyone can make such a file, and the process could link it to one that only we may read.
 * One that is older than the process was left by another, whose pid it has now.
 */
static int open_map(const struct jit *jit)
{
	int fd = open_in_root(jit->root_fd, jit->path);
	g_autofree char *real = fd >= 0 ? procfs_link("/proc/self/fd/%d", fd) : NULL;
	struct stat file;

	if (real && g_str_has_suffix(real, strrchr(jit->path, '/')) && !fstat(fd, &file) &&
	    (!file.st_uid || jit->owner == UINT32_MAX || file.st_uid == jit->owner) &&
	    (file.st_mtime + 2) * NSEC_PER_SEC >= jit->started)
		return fd;
	close_if_open(&fd);
	return -1;
}

/* With id 0 it makes a new symbol. */
static u32 define_code(struct mappings *mappings, u32 id, const struct jit_code *code)
{
	struct jit_name name = jit_name_parse(code->label);

	id = mappings_emit_symbol(
		mappings, (struct wl_symbol){ .id = id, .line = name.line, .kind = WL_FRAME_JIT },
		name.function, name.file);
	jit_name_release(&name);
	return id;
}

static void read_map(struct mappings *mappings, struct jit *jit)
{
	GHashTableIter iter;
	void *address, *id;
	u32 doubtful;

	jit->read_at = monotonic_ns();
	if (jit->fd < 0)
		jit->fd = open_map(jit);
	if (jit->fd < 0 || !perf_map_read(jit->map, jit->fd))
		return;
	while ((doubtful = perf_map_take_doubtful(jit->map)))
		mappings_emit_symbol(mappings,
				     (struct wl_symbol){ .id = doubtful, .kind = WL_FRAME_JIT },
				     UNNAMED, "");
	g_hash_table_iter_init(&iter, jit->unnamed);
	while (g_hash_table_iter_next(&iter, &address, &id)) {
		const struct jit_code *code = perf_map_find(jit->map, KEY_INT(address));

		if (!code)
			continue;
		define_code(mappings, KEY_INT(id), code);
		g_hash_table_iter_remove(&iter);
	}
}

u32 jit_symbol(struct mappings *mappings, struct address_space *space, u64 address, u64 time)
{
	struct jit *jit = jit_of(space);
	struct jit_code *code;

	if (time > jit->read_at)
		read_map(mappings, jit);
	code = perf_map_find(jit->map, address);
	if (!code)
		return 0;
	code->has_run = true;
	code->symbol = code->symbol ?: define_code(mappings, 0, code);
	return code->symbol;
}

u32 mappings_jit_symbol(struct mappings *mappings, u32 pid, u64 address, u64 time)
{
	struct address_space *space = mappings_space(mappings, pid, time);
	u32 id = jit_symbol(mappings, space, address, time);
	struct jit *jit = space->jit;
	bool is_full = g_hash_table_size(jit->unnamed) >= MAX_UNNAMED;

	id = id ?: KEY_INT(g_hash_table_lookup(jit->unnamed, INT_KEY(address)));
	if (id || (is_full && jit->other_unnamed))
		return id ?: jit->other_unnamed;
	id = mappings_define_name(mappings, WL_FRAME_JIT, UNNAMED, "", 0);
	if (is_full)
		jit->other_unnamed = id;
	else
		g_hash_table_insert(jit->unnamed, INT_KEY(address), INT_KEY(id));
	return id;
}

struct jit_status mappings_read_jit_names(struct mappings *mappings, u32 pid)
{
	struct address_space *space = space_of(mappings, pid, false);
	struct jit *jit = space ? jit_of(space) : NULL;

	if (!jit)
		return (struct jit_status){};
	read_map(mappings, jit);
	return (struct jit_status){ jit->fd >= 0, g_hash_table_size(jit->unnamed) };
}

void jit_destroy(struct jit *jit)
{
	close_if_open(&jit->fd);
	close_if_open(&jit->root_fd);
	perf_map_destroy(jit->map);
	g_hash_table_unref(jit->unnamed);
	g_free(jit->path);
	g_free(jit);
}
