// SPDX-License-Identifier: GPL-2.0-only
#include "capture/probes/launch_hold.h"

#include <mntent.h>

#include "capture/gate.h"
#include "capture/mappings.h"
#include "capture/procfs.h"

struct launch_hold {
	struct capture *capture;
	struct gate *gate;
	int held[2]; /* a pipe of descriptors, from the gate's thread to the main one */
	void (*arrived)(void *context, struct image *image);
	void *context;
};

static bool is_wanted(const struct capture *capture, u32 pid, int fd)
{
	enum wl_scope scope = capture->backend->ops->get_scope(capture->backend, pid);
	g_autofree char *path = procfs_link("/proc/self/fd/%d", fd);

	/* The main thread itself waits for the command's exec. */
	return scope != WL_SCOPE_AT_EXEC &&
	       (scope == WL_SCOPE_CHOSEN || (path && capture_launch_matches(capture, path)));
}

static void exec_arrived(void *context, struct gate *gate, u32 pid, int fd)
{
	const struct launch_hold *hold = context;

	if (!is_wanted(hold->capture, pid, fd) ||
	    write(hold->held[1], &fd, sizeof(fd)) != sizeof(fd))
		gate_release(gate, fd);
}

static void serve(void *context, int held)
{
	struct launch_hold *hold = context;
	int fd;

	while (read(held, &fd, sizeof(fd)) == sizeof(fd)) {
		g_autofree char *path = procfs_link("/proc/self/fd/%d", fd);
		struct image *image;

		if (path && !image_open_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), cut_deleted_mark(path),
					   NULL, &image))
			hold->arrived(hold->context,
				      mappings_adopt(capture_mappings(hold->capture), image));
		gate_release(hold->gate, fd);
	}
}

/* Asking a network file system could hang, and the kernel's own hold no programs. */
static bool is_local_storage(const char *type)
{
	static const char *const types[] = { "ext2",   "ext3",	  "ext4",     "xfs",   "btrfs",
					     "f2fs",   "zfs",	  "bcachefs", "tmpfs", "ramfs",
					     "rootfs", "overlay", "squashfs", "erofs", "virtiofs",
					     "9p",     NULL };

	return g_strv_contains(types, type);
}

static int hold_everywhere(struct gate *gate)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	int err = fail(-ENOENT, "no file system could be watched");

	for (struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (is_local_storage(mount->mnt_type) &&
		    !gate_hold_execs(gate, mount->mnt_dir, true))
			err = 0;
	if (mounts)
		endmntent(mounts);
	return err;
}

static int hold_matching(struct gate *gate, const char *glob)
{
	g_autofree char *directory = g_path_get_dirname(glob);

	if (strchr(glob, '/') && *glob != '*' && g_file_test(directory, G_FILE_TEST_IS_DIR))
		return gate_hold_execs(gate, directory, false);
	return hold_everywhere(gate);
}

/* A command is no reason to hold up the whole machine's execs, nor those of the system's own. */
static int hold_nearby(struct gate *gate, const struct command *command)
{
	g_autofree char *beside = g_path_get_dirname(command->path);

	if (strchr(command->argv[0], '/') && !g_str_has_prefix(command->path, "/usr/") &&
	    !g_str_has_prefix(command->path, "/bin/"))
		gate_hold_execs(gate, beside, false);
	return gate_hold_execs(gate, ".", false);
}

int launch_hold_create(struct capture *capture, void (*arrived)(void *context, struct image *image),
		       void *context, struct launch_hold **result)
{
	struct launch_hold *hold = g_new(struct launch_hold, 1);
	int err;

	*hold = (struct launch_hold){ capture, NULL, { -1, -1 }, arrived, context };
	err = pipe2(hold->held, O_CLOEXEC | O_NONBLOCK) ? fail_errno("pipe") : 0;
	err = err ?: gate_create(exec_arrived, hold, &hold->gate);
	if (!err)
		err = capture->launch_glob ? hold_matching(hold->gate, capture->launch_glob) :
					     hold_nearby(hold->gate, &capture->command);
	if (err) {
		launch_hold_destroy(hold);
		return err;
	}
	capture_watch(capture, hold->held[0], serve, hold);
	*result = hold;
	return 0;
}

void launch_hold_destroy(struct launch_hold *hold)
{
	if (!hold)
		return;
	gate_destroy(hold->gate);
	close_if_open(&hold->held[0]);
	close_if_open(&hold->held[1]);
	g_free(hold);
}
