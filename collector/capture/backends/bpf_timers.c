// SPDX-License-Identifier: GPL-2.0-only
/* By CPU and not by task: an event that follows a task adds to each of its context switches. */
#include "capture/backends/bpf_timers.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

struct cpu_timer {
	int fd;
	u64 count; /* when it was last read */
};

struct bpf_timers {
	int program_fd;
	u64 period_ns;
	u32 nr_cpus;
	struct cpu_timer cpus[];
};

struct bpf_timers *bpf_timers_create(const struct bpf_program *program, u32 nr_cpus, u64 period_ns)
{
	struct bpf_timers *timers = g_malloc(sizeof(*timers) + nr_cpus * sizeof(*timers->cpus));

	*timers = (struct bpf_timers){ bpf_program__fd(program), period_ns, nr_cpus };
	for (u32 cpu = 0; cpu < nr_cpus; cpu++)
		timers->cpus[cpu] = (struct cpu_timer){ .fd = -1 };
	return timers;
}

void bpf_timers_destroy(struct bpf_timers *timers)
{
	for (u32 cpu = 0; timers && cpu < timers->nr_cpus; cpu++)
		close_if_open(&timers->cpus[cpu].fd);
	g_free(timers);
}

/* An event stops for good when its CPU goes offline, however briefly. It counts nanoseconds. */
static bool is_running(struct cpu_timer *timer)
{
	u64 before = timer->count;

	return timer->fd >= 0 && read(timer->fd, &timer->count, sizeof(timer->count)) > 0 &&
	       timer->count != before;
}

static int start_on(struct bpf_timers *timers, u32 cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = timers->period_ns,
	};
	struct cpu_timer *timer = &timers->cpus[cpu];

	close_if_open(&timer->fd);
	timer->count = 0;
	timer->fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (timer->fd < 0 && errno == ENODEV) /* it is offline */
		return 0;
	if (timer->fd < 0 || ioctl(timer->fd, PERF_EVENT_IOC_SET_BPF, timers->program_fd))
		return fail_errno("cannot open a cpu-clock perf event on CPU %u", cpu);
	return 0;
}

int bpf_timers_start(struct bpf_timers *timers)
{
	int err = 0;

	for (u32 cpu = 0; !err && cpu < timers->nr_cpus; cpu++)
		if (!is_running(&timers->cpus[cpu]))
			err = start_on(timers, cpu);
	return err;
}
