// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int module_load(void)
{
	static const char *image;
	static size_t size;

	if (!getenv("WAKELINE_KO") || !*getenv("WAKELINE_KO"))
		test_fail("this suite runs only under tools/vmrun --module");
	if (!image)
		image = test_read_file(getenv("WAKELINE_KO"), &size);
	return syscall(SYS_init_module, image, size, "") ? -errno : 0;
}

int module_unload(void)
{
	return syscall(SYS_delete_module, WL_DEVICE_NAME, O_NONBLOCK) ? -errno : 0;
}

void module_ensure_loaded(void)
{
	if (access(MODULE_DEVICE, F_OK) && module_load())
		test_fail("cannot load the module: %m");
}

int module_users(void)
{
	return atoi(test_read_file("/sys/module/" WL_DEVICE_NAME "/refcnt", NULL));
}

struct raw_recording raw_start(uint32_t flags, uint32_t ring_size, uint32_t groups)
{
	struct wl_create_request request = { .flags = flags, .ring_size = ring_size };
	struct raw_recording r = { open(MODULE_DEVICE, O_RDWR | O_CLOEXEC),
				   .ring_size = ring_size };

	request.syscalls[SYS_write] = (struct wl_syscall_plan){ 1, 3, 0, WL_SYSCALL_ARG_IS_FD };
	request.syscalls[SYS_openat] = (struct wl_syscall_plan){ 0, 0, 2, WL_SYSCALL_RETURNS_FD };
	r.nr_cpus = ioctl(r.fd, WL_IOC_CREATE, &request);
	if (r.nr_cpus < 0)
		test_fail("cannot start a recording: %m");
	r.mapped = r.nr_cpus * WL_RING_BYTES(ring_size);
	r.rings = mmap(NULL, r.mapped, PROT_READ | PROT_WRITE, MAP_SHARED, r.fd, 0);
	if (r.rings == MAP_FAILED || ioctl(r.fd, WL_IOC_SET_GROUPS, (unsigned long)groups))
		test_fail("cannot set a recording up: %m");
	raw_choose(&r, getpid());
	return r;
}

void raw_stop(struct raw_recording *r)
{
	munmap(r->rings, r->mapped);
	close(r->fd);
}

void raw_choose(struct raw_recording *r, pid_t pid)
{
	struct wl_scope_request request = { pid, WL_SCOPE_CHOSEN };

	if (ioctl(r->fd, WL_IOC_SET_SCOPE, &request))
		test_fail("cannot choose process %d: %m", pid);
}

struct wl_ring *raw_ring(struct raw_recording *r, int cpu)
{
	return r->rings + cpu * WL_RING_BYTES(r->ring_size);
}

int raw_probe(struct raw_recording *r, void *function, struct wl_uprobe_site record)
{
	struct wl_site_request site = { .record = record };
	struct wl_attach_request request = { (uintptr_t)&site, .nr_sites = 1, .first_id = 1 };
	Dl_info image;
	int set;

	/* GNU ld puts code at the same offset in the file as in memory. */
	dladdr(function, &image);
	site.offset = function - image.dli_fbase;
	request.fd = open("/proc/self/exe", O_RDONLY);
	set = ioctl(r->fd, WL_IOC_ATTACH, &request);
	if (set < 0)
		test_fail("cannot attach a probe: %m");
	close(request.fd);
	return set;
}

long raw_count(struct raw_recording *r, enum wl_event_type type, pid_t tid, uint64_t first_field)
{
	long count = 0;

	for (int cpu = 0; cpu < r->nr_cpus; cpu++) {
		struct wl_ring *ring = raw_ring(r, cpu);
		uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE), commit;

		for (uint64_t at = 0; at < head; at += WL_RECORD_STRIDE(WL_COMMIT_SIZE(commit))) {
			struct wl_record *record = (void *)(ring->data + at);

			WAIT_UNTIL((commit = __atomic_load_n(&record->commit, __ATOMIC_ACQUIRE)));
			count += WL_COMMIT_TYPE(commit) == type && WL_COMMIT_TID(commit) == tid &&
				 record->field[0] == first_field;
		}
	}
	return count;
}

long raw_lost(struct raw_recording *r)
{
	long lost = 0;

	for (int cpu = 0; cpu < r->nr_cpus; cpu++) {
		for (int cause = 0; cause < WL_NR_RING_LOSSES; cause++)
			lost += raw_ring(r, cpu)->lost[cause];
	}
	return lost;
}
