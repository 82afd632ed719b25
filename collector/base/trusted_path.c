// SPDX-License-Identifier: GPL-2.0-only
#include "base/trusted_path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/account.h"

#define MAX_LINKS 40 /* as in the kernel */

struct way {
	int nr_links;
	bool is_descriptor;
};

static int walk(struct way *way, int directory, const char *path);

static int open_place(int directory, const char *name, int flags)
{
	int fd = openat(directory, name, O_PATH | O_CLOEXEC | flags);

	return fd < 0 ? negative_errno() : fd;
}

static bool is_in_proc(int fd)
{
	struct statfs mount;

	return !fstatfs(fd, &mount) && mount.f_type == PROC_SUPER_MAGIC;
}

/* Reads the link through its descriptor, so that it cannot be swapped after its owner was checked. */
static int follow(struct way *way, int directory, int link)
{
	char target[PATH_MAX] = "";

	if (++way->nr_links > MAX_LINKS)
		return -ELOOP;
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return negative_errno();
	return walk(way, directory, target);
}

static int take_step(struct way *way, int directory, const char *name)
{
	__autoclose int entry = open_place(directory, name, O_NOFOLLOW);
	struct stat status;
	bool is_link;
	int place;

	if (entry < 0)
		return entry;
	if (fstat(entry, &status))
		return negative_errno();
	is_link = S_ISLNK(status.st_mode);
	/*
	 * A link in /proc may lead to an open file that has no path, so the kernel has to follow it.
	 * In a user namespace /proc/self belongs to "nobody", which must not make it a stranger's.
	 */
	way->is_descriptor = is_link && is_in_proc(entry);
	if ((is_link || S_ISFIFO(status.st_mode)) && is_stranger(status.st_uid) &&
	    !(way->is_descriptor && !strcmp(name, "self")))
		return fail(-EPERM, "'%s' is another user's %s", name,
			    is_link ? "symbolic link" : "pipe");
	if (way->is_descriptor)
		return open_place(directory, name, 0);
	if (is_link)
		return follow(way, directory, entry);
	place = fcntl(entry, F_DUPFD_CLOEXEC, 0);
	return place < 0 ? negative_errno() : place;
}

static int walk(struct way *way, int directory, const char *path)
{
	g_auto(GStrv) steps = g_strsplit(path, "/", -1);
	int place = open_place(directory, *path == '/' ? "/" : ".", 0);

	for (char **step = steps; *step && place >= 0; step++) {
		__autoclose int parent = **step ? place : -1;

		if (**step)
			place = take_step(way, parent, *step);
	}
	return place;
}

int trusted_path_open(int directory, const char *path, bool *is_descriptor)
{
	struct way way = {};
	int fd = walk(&way, directory, path);

	if (is_descriptor)
		*is_descriptor = way.is_descriptor;
	return fd;
}
