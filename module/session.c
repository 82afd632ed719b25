// SPDX-License-Identifier: GPL-2.0-only
/* Setting a recording up and tearing it down. */
#include <linux/pid_namespace.h>
#include <linux/random.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "hooks.h"
#include "ring.h"
#include "samples.h"
#include "uprobe.h"

#define MAX_QUEUE_OFFSET 1024

/* Members of a struct cfs_rq are read at every switch, with no guard against faults. */
static bool is_queue_offset(u32 offset, u32 size)
{
	return offset < MAX_QUEUE_OFFSET && IS_ALIGNED(offset, size);
}

/* Syscall plans need no check: every value has a meaning, if only "no argument". */
static bool settings_are_valid(const struct session *s)
{
	return !(s->flags & ~WL_CREATE_FLAGS) && is_power_of_2(s->ring_size) &&
	       s->ring_size >= WL_RING_MIN_SIZE && s->ring_size <= WL_RING_MAX_SIZE &&
	       is_queue_offset(s->layout.bandwidth.throttle_count, sizeof(u32)) &&
	       is_queue_offset(s->layout.bandwidth.throttled_time, sizeof(u64)) &&
	       s->launch.prefix_length <= WL_LAUNCH_AFFIX &&
	       s->launch.suffix_length <= WL_LAUNCH_AFFIX;
}

static int session_start(struct session *s, const struct wl_create_request __user *request)
{
	struct pid_namespace *pid_namespace = task_active_pid_ns(current);
	int err;

	if (get_user(s->flags, &request->flags) || get_user(s->ring_size, &request->ring_size) ||
	    copy_from_user(s->syscalls, request->syscalls, sizeof(s->syscalls)) ||
	    copy_from_user(&s->layout, &request->layout, sizeof(s->layout)) ||
	    copy_from_user(&s->launch, &request->launch, sizeof(s->launch)))
		return -EFAULT;
	if (!settings_are_valid(s))
		return -EINVAL;

	for (u32 id = 0; id < WL_NR_SYSCALLS; id++) {
		s->planned_at[id] = wl_planned_at(&s->syscalls[id], id);
		s->copies_data |= s->syscalls[id].data;
	}
	s->whole_machine = s->flags & WL_CREATE_WHOLE_MACHINE;
	s->prompt = s->flags & WL_CREATE_PROMPT;
	if (pid_namespace != &init_pid_ns)
		s->pid_namespace = get_pid_ns(pid_namespace);
	s->is_plain = !s->pid_namespace && s->flags & WL_CREATE_CYCLES;
	s->chosen_scopes = s->whole_machine ? ~(1U << WL_SCOPE_COLLECTOR) : 1U << WL_SCOPE_CHOSEN;
	s->secret = get_random_u64();

	err = rings_create(s);
	if (err)
		return err;
	samples_init(s);
	return hooks_set_groups(s, 0);
}

struct session *session_create(const struct wl_create_request __user *request)
{
	struct session *s = vzalloc(sizeof(*s));
	int err;

	if (!s)
		return ERR_PTR(-ENOMEM);
	mutex_init(&s->hooks_lock);
	mutex_init(&s->uprobes_lock);
	xa_init_flags(&s->uprobe_sets, XA_FLAGS_ALLOC1);
	init_waitqueue_head(&s->readers);

	err = session_start(s, request);
	if (err) {
		session_destroy(s);
		return ERR_PTR(err);
	}
	return s;
}

void session_destroy(struct session *s)
{
	int cpu;

	/* Each returns only when none of its functions is running, so no writer is left after them. */
	samples_stop(s);
	uprobes_detach_all(s);
	hooks_detach_all(s);
	for_each_possible_cpu(cpu) {
		if (s->cpus)
			irq_work_sync(&per_cpu_ptr(s->cpus, cpu)->unlock);
	}

	rings_destroy(s);
	if (s->pid_namespace)
		put_pid_ns(s->pid_namespace);
	vfree(s);
}
