// SPDX-License-Identifier: GPL-2.0-only
/* Loads the programs in bpf/, and attaches each while a group that needs it is on. */
#include "capture/bpf_backend.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/units.h"
#include "capture/bpf_kernel.h"
#include "capture/uprobe_backend.h"
#include "trace/schema.h"

#pragma GCC diagnostic ignored "-Woverlength-strings"
#include "wakeline.skel.h"
#include "wakeline_castless.skel.h"

#define ALWAYS (1U << WL_GROUP_META)

struct attachment {
	struct bpf_program *program;
	struct bpf_link *link;
	u32 groups;
};

struct bpf_backend {
	struct backend backend;
	struct wakeline_bpf *skeleton;
	struct bpf_settings settings;
	struct ring_buffer *doorbell;
	GArray *attachments;
};

static const struct backend_ops bpf_ops;
extern const struct uprobe_ops bpf_uprobe_ops __attribute__((weak));

static struct bpf_backend *to_bpf(struct backend *backend)
{
	return container_of(backend, struct bpf_backend, backend);
}

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level != LIBBPF_DEBUG && getenv("WAKELINE_DEBUG") ? vfprintf(stderr, format, args) :
								   0;
}

/* By its name: GROUP_, with _cause_ if wake-ups need it too. 0 for a uprobe. */
static u32 groups_served(const struct bpf_program *program)
{
	const char *name = bpf_program__name(program);
	u32 groups = strstr(name, "_cause_") ? WL_GROUP_BIT(SCHED) : 0;

	for (int group = 0; group < WL_GROUP_META; group++)
		if (g_str_has_prefix(name, group_names[group]))
			groups |= 1U << group;
	return g_str_has_prefix(name, "task_") ? ALWAYS : groups;
}

/*
 * libbpf 1.1 looks for a missing kernel function in the modules, and fails there without
 * CAP_SYS_ADMIN, even for a weak one. So such a kernel gets an object that does not name it.
 */
static struct wakeline_bpf *open_programs(bool can_cast)
{
	struct wakeline_bpf *programs = g_new0(struct wakeline_bpf, 1);
	int err = wakeline_bpf__create_skeleton(programs);

	if (!err && !can_cast)
		programs->skeleton->data =
			wakeline_castless_bpf__elf_bytes(&programs->skeleton->data_sz);
	err = err ?: bpf_object__open_skeleton(programs->skeleton, NULL);
	if (!err)
		return programs;
	wakeline_bpf__destroy(programs);
	errno = -err;
	return NULL;
}

static int open_skeleton(struct bpf_backend *bpf, struct wakeline_bpf **skeleton)
{
	*skeleton = open_programs(bpf->settings.can_cast);
	if (!*skeleton)
		return fail_errno("cannot open the BPF programs");
	(*skeleton)->rodata->settings = bpf->settings;
	bpf_map__set_max_entries((*skeleton)->maps.rings, bpf->backend.nr_cpus);
	bpf_map__set_value_size((*skeleton)->maps.rings, WL_RING_BYTES(bpf->settings.ring_size));
	return 0;
}

static int load_failure(const struct bpf_backend *bpf, int err)
{
	if (err == -ENOMEM || err == -E2BIG)
		return fail(err, "cannot allocate %u rings of %s; try a smaller --buffer",
			    bpf->backend.nr_cpus, SIZE(bpf->settings.ring_size));
	return fail(err, "the kernel refused the BPF programs (%s); %s", strerror(-err),
		    "WAKELINE_DEBUG=1 shows why, and 'wakeline doctor' what is missing");
}

int bpf_backend_load_uprobes(struct backend *backend, void (*prepare)(struct bpf_program *program),
			     struct bpf_object **object)
{
	struct bpf_backend *bpf = to_bpf(backend);
	struct wakeline_bpf *skeleton;
	struct bpf_program *program;
	struct bpf_map *map;
	int err = open_skeleton(bpf, &skeleton);

	if (err)
		return err;
	bpf_object__for_each_map(map, skeleton->obj) {
		const struct bpf_map *loaded =
			bpf_object__find_map_by_name(bpf->skeleton->obj, bpf_map__name(map));

		if (!err && map != skeleton->maps.rodata)
			err = bpf_map__reuse_fd(map, bpf_map__fd(loaded));
	}
	bpf_object__for_each_program(program, skeleton->obj) {
		bpf_program__set_autoload(program, !groups_served(program));
		if (!groups_served(program))
			prepare(program);
	}
	if (!err)
		err = bpf_object__load(skeleton->obj);
	if (!err) {
		*object = skeleton->obj;
		skeleton->obj = NULL;
	}
	wakeline_bpf__destroy(skeleton);
	return err ? load_failure(bpf, err) : 0;
}

/* A kernel may lack a tracepoint, as one built without CPU frequency scaling does. */
static void choose_programs(struct bpf_backend *bpf, const struct btf *btf, u32 possible)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, bpf->skeleton->obj) {
		struct attachment attachment = { program, NULL, groups_served(program) };
		const char *tracepoint = strchr(bpf_program__section_name(program), '/');
		bool load = attachment.groups & (possible | ALWAYS) && tracepoint &&
			    bpf_kernel_has_tracepoint(btf, tracepoint + 1);

		bpf_program__set_autoload(program, load);
		if (load)
			g_array_append_val(bpf->attachments, attachment);
	}
}

static void set_syscall_plans(struct bpf_settings *settings, const struct wl_syscall_plan *plans)
{
	for (u32 id = 0; id < WL_NR_SYSCALLS; id++) {
		const struct wl_syscall_plan *plan = &plans[id];

		settings->syscalls[id] = *plan;
		if (plan->arg || plan->extra)
			settings->planned_at[id] |= PLANNED_AT_ENTRY;
		/* A 32-bit call's error needs its sign back. */
		if (plan->path || plan->flags & (WL_SYSCALL_CONNECTS | WL_SYSCALL_RETURNS_FD) ||
		    id & WL_SYSCALL_COMPAT)
			settings->planned_at[id] |= PLANNED_AT_EXIT;
	}
}

static int load(struct bpf_backend *bpf, const struct backend_config *config)
{
	struct btf *btf = btf__parse_raw(KERNEL_BTF);
	int err;

	if (!btf)
		return fail_errno("cannot read the kernel's BTF, " KERNEL_BTF);
	bpf->settings.ring_size = config->ring_size;
	bpf->settings.ring_mask = config->ring_size - 8;
	bpf->settings.whole_machine = config->whole_machine;
	bpf->settings.prompt = config->prompt;
	bpf->settings.launch = config->launch;
	set_syscall_plans(&bpf->settings, config->syscalls);
	err = bpf_kernel_settings(btf, &bpf->settings) ?: open_skeleton(bpf, &bpf->skeleton);
	if (!err)
		choose_programs(bpf, btf,
				WL_KERNEL_GROUPS |
					(config->sleep_stacks ? WL_GROUP_BIT(STACK) : 0));
	btf__free(btf);
	if (err)
		return err;
	err = wakeline_bpf__load(bpf->skeleton);
	return err ? load_failure(bpf, err) : 0;
}

static size_t rings_bytes(const struct bpf_backend *bpf)
{
	return bpf->backend.nr_cpus * WL_RING_BYTES(bpf->settings.ring_size);
}

static int ignore_sample(void *context, void *data, size_t size)
{
	return 0;
}

static int map_rings(struct bpf_backend *bpf)
{
	void *rings = mmap(NULL, rings_bytes(bpf), PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(bpf->skeleton->maps.rings), 0);

	if (rings == MAP_FAILED)
		return fail_errno("cannot map the rings");
	bpf->backend.rings = rings;
	bpf->backend.wake_fd = bpf_map__fd(bpf->skeleton->maps.doorbell);
	bpf->doorbell = ring_buffer__new(bpf->backend.wake_fd, ignore_sample, NULL, NULL);
	return bpf->doorbell ? 0 : fail_errno("cannot map the doorbell");
}

static int bpf_set_groups(struct backend *backend, u32 groups)
{
	struct bpf_backend *bpf = to_bpf(backend);
	u32 served = 0;

	bpf->skeleton->bss->control.groups = groups;
	for (guint i = 0; i < bpf->attachments->len; i++) {
		struct attachment *at = &g_array_index(bpf->attachments, struct attachment, i);

		served |= at->groups;
		if (!(at->groups & (groups | ALWAYS))) {
			g_clear_pointer(&at->link, bpf_link__destroy);
		} else if (!at->link) {
			at->link = bpf_program__attach(at->program);
			if (!at->link)
				return fail_errno("cannot attach to %s",
						  bpf_program__section_name(at->program));
		}
	}
	if (groups & WL_KERNEL_GROUPS & ~served) {
		g_autofree char *names = groups_text(groups & WL_KERNEL_GROUPS & ~served);

		return fail(-EOPNOTSUPP, "this kernel has no tracepoints for %s; %s", names,
			    "choose other groups with -e");
	}
	return 0;
}

static int bpf_set_scope(struct backend *backend, u32 pid, enum wl_scope scope)
{
	if (pid >= WL_PID_LIMIT)
		return fail(-ESRCH, "there is no process %u", pid);
	__atomic_store_n(&to_bpf(backend)->skeleton->bss->control.scope[pid], scope,
			 __ATOMIC_SEQ_CST);
	return 0;
}

static enum wl_scope bpf_get_scope(struct backend *backend, u32 pid)
{
	if (pid >= WL_PID_LIMIT)
		return WL_SCOPE_NONE;
	return __atomic_load_n(&to_bpf(backend)->skeleton->bss->control.scope[pid],
			       __ATOMIC_ACQUIRE);
}

static void bpf_acknowledge(struct backend *backend)
{
	ring_buffer__consume(to_bpf(backend)->doorbell);
}

static u64 bpf_missed(struct backend *backend)
{
	struct bpf_backend *bpf = to_bpf(backend);
	u64 missed = 0;

	for (guint i = 0; i < bpf->attachments->len; i++) {
		struct attachment *at = &g_array_index(bpf->attachments, struct attachment, i);
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		if (!bpf_obj_get_info_by_fd(bpf_program__fd(at->program), &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}

static void bpf_destroy(struct backend *backend)
{
	struct bpf_backend *bpf = to_bpf(backend);

	for (guint i = 0; i < bpf->attachments->len; i++)
		bpf_link__destroy(g_array_index(bpf->attachments, struct attachment, i).link);
	g_array_unref(bpf->attachments);
	ring_buffer__free(bpf->doorbell);
	if (backend->rings)
		munmap(backend->rings, rings_bytes(bpf));
	wakeline_bpf__destroy(bpf->skeleton);
	g_free(bpf);
}

static int bpf_create(const struct backend_config *config, struct backend **backend)
{
	int nr_cpus = libbpf_num_possible_cpus(), err;
	struct bpf_backend *bpf;

	if (nr_cpus < 0)
		return fail(nr_cpus, "cannot count the CPUs; is /sys mounted?");
	libbpf_set_print(print_if_debugging);
	bpf = g_new0(struct bpf_backend, 1);
	bpf->backend.ops = &bpf_ops;
	bpf->backend.nr_cpus = nr_cpus;
	bpf->attachments = g_array_new(FALSE, FALSE, sizeof(struct attachment));
	err = load(bpf, config) ?: map_rings(bpf) ?: bpf_set_groups(&bpf->backend, 0);
	if (err)
		bpf_destroy(&bpf->backend);
	else
		*backend = &bpf->backend;
	return err;
}

static int bpf_check(void)
{
	return bpf_check_privileges() ?: bpf_check_btf();
}

static const struct backend_ops bpf_ops = {
	.name = "bpf",
	.check = bpf_check,
	.create = bpf_create,
	.destroy = bpf_destroy,
	.set_groups = bpf_set_groups,
	.set_scope = bpf_set_scope,
	.get_scope = bpf_get_scope,
	.acknowledge = bpf_acknowledge,
	.missed = bpf_missed,
	.uprobes = &bpf_uprobe_ops,
};
REGISTER_BACKEND(bpf_ops);
