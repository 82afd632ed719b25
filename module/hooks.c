// SPDX-License-Identifier: GPL-2.0-only
/* Finds the kernel's tracepoints, and attaches a recording's probes to them. */
#include <linux/tracepoint.h>

#include "hooks.h"

/* Causes are noted before anything asks for them, and syscalls come last. */
static const struct hook *const tables[] = {
	task_hooks, irq_hooks, block_hooks, net_hooks, sched_hooks, syscall_hooks,
};

/* A session's attached_hooks has a bit for each. */
static struct found_hook {
	const struct hook *hook;
	struct tracepoint *tracepoint;
} found[BITS_PER_TYPE(u64)] __ro_after_init;
static unsigned int nr_found __ro_after_init;

static void __init match_name(struct tracepoint *tracepoint, void *data)
{
	struct found_hook *wanted = data;

	if (!strcmp(tracepoint->name, wanted->hook->name))
		wanted->tracepoint = tracepoint;
}

int __init hooks_find(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct hook *hook = tables[i]; hook->name; hook++) {
			if (WARN_ON(nr_found == ARRAY_SIZE(found)))
				return -E2BIG;
			found[nr_found].hook = hook;
			for_each_kernel_tracepoint(match_name, &found[nr_found]);
			if (!found[nr_found++].tracepoint) {
				pr_err("wakeline: this kernel has no tracepoint %s\n", hook->name);
				return -ENODEV;
			}
		}
	}
	return 0;
}

static u64 hooks_for(u32 groups)
{
	u64 wanted = 0;

	for (unsigned int i = 0; i < nr_found; i++) {
		if (!found[i].hook->groups || found[i].hook->groups & groups)
			wanted |= BIT_ULL(i);
	}
	return wanted;
}

static int attach(struct session *s, u64 hooks)
{
	for (unsigned int i = 0; i < nr_found; i++) {
		int err;

		if (!(hooks & ~s->attached_hooks & BIT_ULL(i)))
			continue;
		err = tracepoint_probe_register(found[i].tracepoint, found[i].hook->probe, s);
		if (err)
			return err;
		s->attached_hooks |= BIT_ULL(i);
	}
	return 0;
}

static void detach_all_but(struct session *s, u64 kept)
{
	for (unsigned int i = nr_found; i--;) {
		if (s->attached_hooks & ~kept & BIT_ULL(i))
			tracepoint_probe_unregister(found[i].tracepoint, found[i].hook->probe, s);
	}
	s->attached_hooks &= kept;
}

/* With their hooks gone, causes would stay as they were last noted. */
static void forget_causes(struct session *s)
{
	int cpu;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(s->cpus, cpu)->causes, 0,
		       sizeof_field(struct session_cpu, causes));
}

int hooks_set_groups(struct session *s, u32 groups)
{
	int err;

	mutex_lock(&s->hooks_lock);
	if (groups & ~s->groups & WL_GROUP_BIT(SCHED))
		forget_causes(s);
	err = attach(s, hooks_for(groups));
	if (!err)
		WRITE_ONCE(s->groups, groups);
	detach_all_but(s, hooks_for(s->groups));
	mutex_unlock(&s->hooks_lock);
	return err;
}

void hooks_detach_all(struct session *s)
{
	detach_all_but(s, 0);
	/* Another CPU may still be inside a probe, also one that was detached earlier. */
	tracepoint_synchronize_unregister();
}
