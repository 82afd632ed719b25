// SPDX-License-Identifier: GPL-2.0-only
#include "capture/syscall_table.h"

static const char *const native_names[WL_SYSCALLS_PER_ABI] = {
#include "syscalls_native.inc"
};

static const char *const compat_names[WL_SYSCALLS_PER_ABI] = {
#include "syscalls_compat.inc"
};

/* Numbers from here on are the same in every ABI; these may be newer than the build's headers. */
#define FIRST_RECENT 451
static const char *const recent_names[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
};

#define FD WL_SYSCALL_ARG_IS_FD

/* Each list has spaces around every name. */
static const struct {
	struct wl_syscall_plan plan;
	const char *names;
} planned[] = {
	/* extra: the bytes asked for */
	{ { .arg = 1, .extra = 3, .flags = FD }, " read write pread64 pwrite64 " },
	/* extra: the MSG_ flags */
	{ { .arg = 1, .extra = 4, .flags = FD }, " recvfrom sendto recvmmsg sendmmsg " },
	{ { .arg = 1, .extra = 3, .flags = FD }, " recvmsg sendmsg " },
	/* extra: the timeout in milliseconds */
	{ { .arg = 1, .extra = 4, .flags = FD }, " epoll_wait epoll_pwait " },
	{ { .extra = 3 }, " poll " },
	/* extra: the request */
	{ { .arg = 1, .extra = 2, .flags = FD }, " ioctl fcntl fcntl64 flock shutdown " },
	{ { .arg = 1, .flags = FD },
	  " readv writev preadv pwritev preadv2 pwritev2 vmsplice close fsync fdatasync syncfs "
	  " sync_file_range ftruncate ftruncate64 fallocate getdents getdents64 "
	  " epoll_pwait2 io_uring_enter " },
	/* arg: where the data goes; extra: where it comes from */
	{ { .arg = 1, .extra = 2, .flags = FD | WL_SYSCALL_EXTRA_IS_FD }, " sendfile sendfile64 " },
	{ { .arg = 3, .extra = 1, .flags = FD | WL_SYSCALL_EXTRA_IS_FD },
	  " splice copy_file_range " },
	{ { .arg = 1, .flags = FD | WL_SYSCALL_RETURNS_FD }, " accept accept4 " },
	{ { .arg = 1, .flags = FD | WL_SYSCALL_CONNECTS }, " connect bind listen " },
	/* extra: the operation */
	{ { .arg = 1, .extra = 2 }, " futex futex_time64 " },
	{ { .arg = 1 }, " futex_wait futex_wake wait4 waitpid exit exit_group " },
	{ { .arg = 2 }, " waitid " },
	/* extra: the signal */
	{ { .arg = 1, .extra = 2 }, " kill " },
	{ { .path = 1, .flags = WL_SYSCALL_RETURNS_FD }, " open creat " },
	{ { .path = 2, .flags = WL_SYSCALL_RETURNS_FD }, " openat openat2 " },
	{ { .path = 1 },
	  " execve stat lstat stat64 lstat64 statfs access chdir chroot mkdir rmdir unlink rename "
	  " link readlink chmod chown lchown truncate mknod utimes getxattr lgetxattr umount2 " },
	{ { .path = 2 },
	  " execveat newfstatat fstatat64 statx faccessat faccessat2 mkdirat unlinkat renameat "
	  " renameat2 linkat readlinkat fchmodat fchmodat2 fchownat mknodat utimensat symlink "
	  " mount inotify_add_watch " },
	{ { .path = 3 }, " symlinkat " },
};

const char *syscall_table_name(u64 id)
{
	u64 number = id % WL_SYSCALLS_PER_ABI;

	/* The kernel forgets the number when it restores a signal's frame. */
	if (number == WL_SYSCALL_INVALID)
		return "(none)";
	if (number - FIRST_RECENT < ARRAY_SIZE(recent_names))
		return recent_names[number - FIRST_RECENT];
	return (id & WL_SYSCALL_COMPAT ? compat_names : native_names)[number];
}

void syscall_table_plan(struct wl_syscall_plan plans[WL_NR_SYSCALLS])
{
	for (u64 id = 0; id < WL_NR_SYSCALLS; id++) {
		const char *name = syscall_table_name(id);
		g_autofree char *word = name ? g_strconcat(" ", name, " ", NULL) : NULL;

		for (size_t i = 0; word && i < ARRAY_SIZE(planned); i++)
			if (strstr(planned[i].names, word))
				plans[id] = planned[i].plan;
	}
}
