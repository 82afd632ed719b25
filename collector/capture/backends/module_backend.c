// SPDX-License-Identifier: GPL-2.0-only
/* The back end on wakeline.ko. The module does the work; this passes requests to its device. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <wakeline/ioctl.h>

#include "capture/backends/backend.h"
#include "capture/backends/bpf_kernel.h"
#include "capture/backends/kernel_layout.h"
#include "capture/rings/clock.h"
#include "capture/backends/uprobe_backend.h"

#define DEVICE_PATH "/dev/" WL_DEVICE_NAME

/* The device's descriptor is backend.wake_fd. */
struct module_backend {
	struct backend backend;
	size_t mapped;
};

struct backend_uprobes {
	int device;
	u32 set;
};

static int explain_open_failure(int err)
{
	if (error_code(err) == -EACCES || error_code(err) == -EPERM)
		return fail(-EPERM, "only root may use " DEVICE_PATH "; run this with sudo");
	if (error_code(err) != -ENOENT && error_code(err) != -ENODEV && error_code(err) != -ENXIO)
		return fail(err, "cannot open " DEVICE_PATH ": %s", failure(err));
	if (!access("/sys/module/" WL_DEVICE_NAME, F_OK))
		return fail(err, "the module is loaded, but there is no " DEVICE_PATH " here; "
				 "in a container, pass the device in, or use --backend bpf");
	return fail(err, "the module is not loaded; in the source tree run 'make module' and "
			 "'sudo insmod build/module/wakeline.ko' (after a DKMS install, "
			 "'sudo modprobe wakeline'), or use --backend bpf");
}

static int open_device(void)
{
	int fd = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return explain_open_failure(-errno);
	if (ioctl(fd, WL_IOC_VERSION, 0) == WL_ABI_VERSION)
		return fd;
	close(fd);
	return fail(-EPROTONOSUPPORT, "the loaded module is from another release; 'sudo rmmod "
				      "wakeline' and load this release's, or use --backend bpf");
}

static int module_check(void)
{
	__autoclose int fd = open_device();

	return MIN(fd, 0);
}

static int create_rings(struct module_backend *m, const struct backend_config *config)
{
	struct wl_create_request request = {
		.flags = (config->whole_machine ? WL_CREATE_WHOLE_MACHINE : 0) |
			 (config->sleep_stacks ? WL_CREATE_SLEEP_STACKS : 0) |
			 (config->prompt ? WL_CREATE_PROMPT : 0) |
			 (m->backend.stamps_cycles ? WL_CREATE_CYCLES : 0),
		.ring_size = config->ring_size,
		.launch = config->launch,
		.layout = m->backend.layout,
	};
	int nr_cpus;
	void *rings;

	memcpy(request.syscalls, config->syscalls, sizeof(request.syscalls));
	nr_cpus = ioctl(m->backend.wake_fd, WL_IOC_CREATE, &request);
	if (nr_cpus < 0 && errno == ENOMEM)
		return fail(-ENOMEM,
			    "not enough memory for a ring of %" PRIu64
			    " KiB on every CPU; choose a smaller --buffer",
			    config->ring_size >> 10);
	if (nr_cpus < 0)
		return fail_errno("the module cannot start a recording");

	m->backend.nr_cpus = nr_cpus;
	m->mapped = nr_cpus * WL_RING_BYTES(config->ring_size);
	rings = mmap(NULL, m->mapped, PROT_READ | PROT_WRITE, MAP_SHARED, m->backend.wake_fd, 0);
	if (rings == MAP_FAILED)
		return fail_errno("cannot map the module's rings");
	m->backend.rings = rings;
	/* A child with the mapping would keep the recording alive in the kernel. */
	if (madvise(rings, m->mapped, MADV_DONTFORK))
		return fail_errno("cannot keep the module's rings from children");
	return 0;
}

static void module_destroy(struct backend *backend)
{
	struct module_backend *m = container_of(backend, struct module_backend, backend);

	if (backend->rings)
		munmap(backend->rings, m->mapped);
	close(backend->wake_fd);
	g_free(m);
}

static struct wl_kernel_layout running_kernel_layout(void)
{
	struct btf *btf = access(KERNEL_BTF, R_OK) ? NULL : btf__parse_raw(KERNEL_BTF);
	struct wl_kernel_layout layout = kernel_layout(btf);

	btf__free(btf);
	return layout;
}

static const struct backend_ops module_ops;

static int module_create(const struct backend_config *config, struct backend **backend)
{
	struct module_backend *m;
	int fd = open_device(), err;

	if (fd < 0)
		return fd;
	m = g_new0(struct module_backend, 1);
	m->backend.ops = &module_ops;
	m->backend.wake_fd = fd;
	m->backend.stamps_cycles = cycles_are_reliable();
	m->backend.layout = running_kernel_layout();
	err = create_rings(m, config);
	if (err) {
		module_destroy(&m->backend);
		return err;
	}
	*backend = &m->backend;
	return 0;
}

static int module_set_groups(struct backend *backend, u32 groups)
{
	if (ioctl(backend->wake_fd, WL_IOC_SET_GROUPS, (unsigned long)groups))
		return fail_errno("the module cannot attach its probes");
	return 0;
}

static bool module_has_hook(struct backend *backend, const char *tracepoint)
{
	struct wl_hook_request request = {};

	g_strlcpy(request.tracepoint, tracepoint, sizeof(request.tracepoint));
	return ioctl(backend->wake_fd, WL_IOC_HAS_HOOK, &request) > 0;
}

static int module_set_scope(struct backend *backend, u32 pid, enum wl_scope scope)
{
	struct wl_scope_request request = { pid, scope };

	if (ioctl(backend->wake_fd, WL_IOC_SET_SCOPE, &request))
		return fail_errno("the module cannot choose process %u", pid);
	return 0;
}

static enum wl_scope module_get_scope(struct backend *backend, u32 pid)
{
	int scope = ioctl(backend->wake_fd, WL_IOC_GET_SCOPE, (unsigned long)pid);

	return scope < 0 ? WL_SCOPE_NONE : scope;
}

static void module_choose_port(struct backend *backend, u16 port, u8 mark)
{
	ioctl(backend->wake_fd, WL_IOC_CHOOSE_PORT, (unsigned long)mark << 16 | port);
}

static int module_set_sampling(struct backend *backend, const struct wl_sampling *sampling)
{
	if (ioctl(backend->wake_fd, WL_IOC_SET_SAMPLING, sampling))
		return fail_errno("the module cannot take samples");
	return 0;
}

static void module_set_program(struct backend *backend, const struct wl_program_request *request)
{
	ioctl(backend->wake_fd, WL_IOC_SET_PROGRAM, request);
}

static void module_visit_sleepers(struct backend *backend)
{
	ioctl(backend->wake_fd, WL_IOC_VISIT_SLEEPERS, 0);
}

static void module_name_address(struct backend *backend, struct wl_kernel_name *request)
{
	if (ioctl(backend->wake_fd, WL_IOC_NAME_ADDRESS, request))
		*request->name = '\0';
}

static void module_acknowledge(struct backend *backend)
{
	ioctl(backend->wake_fd, WL_IOC_ACKNOWLEDGE, 0);
}

static int module_attach(struct backend *backend, const struct uprobe_request *request,
			 const struct uprobe_reach *reach, struct backend_uprobes **attached)
{
	g_autofree struct wl_site_request *sites = g_new(struct wl_site_request, request->nr_sites);
	struct wl_attach_request attach = {
		.sites = (uintptr_t)sites,
		.nr_sites = request->nr_sites,
		.first_id = request->first_id,
		.fd = request->fd,
		.refused = request->nr_sites,
	};
	int set;

	for (u32 i = 0; i < request->nr_sites; i++) {
		const struct uprobe_site *site = &request->sites[i];

		sites[i] = (struct wl_site_request){ site->offset, site->semaphore, site->record };
	}
	set = ioctl(backend->wake_fd, WL_IOC_ATTACH, &attach);
	if (set < 0 && attach.refused < request->nr_sites)
		return fail_errno("the kernel refuses a probe at file offset %#" PRIx64,
				  request->sites[attach.refused].offset);
	if (set < 0)
		return fail_errno("the module cannot attach %u probes", request->nr_sites);

	*attached = g_new(struct backend_uprobes, 1);
	**attached = (struct backend_uprobes){ backend->wake_fd, set };
	return 0;
}

static int module_remove(struct backend_uprobes *attached, const u32 *indexes, u32 count)
{
	struct wl_remove_request request = { (uintptr_t)indexes, count, attached->set };

	if (ioctl(attached->device, WL_IOC_REMOVE, &request))
		return fail_errno("the module cannot remove %u probes", count);
	return 0;
}

static void module_detach(struct backend_uprobes *attached)
{
	ioctl(attached->device, WL_IOC_DETACH, (unsigned long)attached->set);
	g_free(attached);
}

static const struct uprobe_ops module_uprobe_ops = {
	.follows_scope = true,
	.attach = module_attach,
	.remove = module_remove,
	.detach = module_detach,
};

static const struct backend_ops module_ops = {
	.name = "module",
	.check = module_check,
	.create = module_create,
	.destroy = module_destroy,
	.set_groups = module_set_groups,
	.set_scope = module_set_scope,
	.get_scope = module_get_scope,
	.choose_port = module_choose_port,
	.has_hook = module_has_hook,
	.set_sampling = module_set_sampling,
	.set_program = module_set_program,
	.visit_sleepers = module_visit_sleepers,
	.name_address = module_name_address,
	.acknowledge = module_acknowledge,
	.uprobes = &module_uprobe_ops,
};
REGISTER_BACKEND(module_ops);
