// SPDX-License-Identifier: GPL-2.0-only
/* Setting a recording up and tearing it down. */
#include <linux/pid_namespace.h>
#include <linux/random.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "hooks.h"
#include "ring.h"
#include "uprobe.h"

/* Syscall plans need no check: every value has a meaning, if only "no argument". */
static bool config_is_valid(const struct wl_create_request *config)
{
	return !(config->flags & ~WL_CREATE_FLAGS) && is_power_of_2(config->ring_size) &&
	       config->ring_size >= WL_RING_MIN_SIZE && config->ring_size <= WL_RING_MAX_SIZE &&
	       config->launch.prefix_length <= WL_LAUNCH_AFFIX &&
	       config->launch.suffix_length <= WL_LAUNCH_AFFIX;
}

static int session_start(struct session *s, const struct wl_create_request __user *request)
{
	struct pid_namespace *pid_namespace = task_active_pid_ns(current);
	int err;

	if (copy_from_user(&s->config, request, sizeof(s->config)))
		return -EFAULT;
	if (!config_is_valid(&s->config))
		return -EINVAL;

	if (pid_namespace != &init_pid_ns)
		s->pid_namespace = get_pid_ns(pid_namespace);
	s->is_plain = !s->pid_namespace && s->config.flags & WL_CREATE_CYCLES;
	s->chosen_scopes = whole_machine(s) ? ~(1U << WL_SCOPE_COLLECTOR) : 1U << WL_SCOPE_CHOSEN;
	s->secret = get_random_u64();

	err = rings_create(s);
	return err ?: hooks_set_groups(s, 0);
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
	/* Both return only when none of their probes is running, so no writer is left after them. */
	uprobes_detach_all(s);
	hooks_detach_all(s);

	rings_destroy(s);
	if (s->pid_namespace)
		put_pid_ns(s->pid_namespace);
	vfree(s);
}
