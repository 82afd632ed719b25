// SPDX-License-Identifier: GPL-2.0-only
/* uprobe_multi links, made by hand: libbpf 1.1 and Linux 6.1's headers predate them. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "capture/backends/uprobe_links.h"

#define ATTACH_UPROBE_MULTI 48
#define MULTI_RETURN 0x1

/* The link_create part of union bpf_attr. */
struct multi_attr {
	u32 program_fd;
	u32 target_fd;
	u32 attach_type;
	u32 link_flags;
	u64 path;
	u64 offsets;
	u64 semaphores;
	u64 cookies;
	u32 count;
	u32 flags;
	u32 pid;
	u32 padding;
};

static int create_link(struct multi_attr *attr)
{
	attr->attach_type = ATTACH_UPROBE_MULTI;
	return syscall(SYS_bpf, BPF_LINK_CREATE, attr, sizeof(*attr));
}

static bool try_multi(void)
{
	const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
					    { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	int program __autoclose = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing,
						ARRAY_SIZE(nothing), &options);
	u64 offset = 0;
	struct multi_attr attr = {
		.program_fd = program,
		.path = (uintptr_t) "/",
		.offsets = (uintptr_t)&offset,
		.count = 1,
	};

	/* A kernel that has these links gets as far as finding that "/" is no regular file. */
	if (program < 0 || create_link(&attr) >= 0 || errno != EBADF)
		return false;
	/* Before 6.10 a pid meant one thread. The fix came with this check. */
	attr.pid = -1;
	return create_link(&attr) < 0 && errno == EINVAL;
}

/* First asked as the recording starts, while there is one thread and no lack of descriptors. */
bool uprobe_multi_works(void)
{
	static int works = -1;

	if (works < 0)
		works = try_multi();
	return works;
}

static int multi_open(struct link_sites *sites, u32 pid, bool first, GArray *fds)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", sites->file_fd);
	struct multi_attr attr = {
		.program_fd = sites->program_fd,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)sites->offsets->data,
		.semaphores = (uintptr_t)sites->semaphores->data,
		.cookies = (uintptr_t)sites->cookies->data,
		.count = sites->offsets->len,
		.flags = sites->on_return ? MULTI_RETURN : 0,
		.pid = pid,
	};
	int fd = create_link(&attr);

	if (fd < 0)
		return fail_errno("the kernel refused the probes");
	g_array_append_val(fds, fd);
	return 0;
}

const struct link_method uprobe_multi_method = {
	.program = "uprobe_multi",
	.attach_type = ATTACH_UPROBE_MULTI,
	.open = multi_open,
};
