// SPDX-License-Identifier: GPL-2.0-only
#include "capture/gate.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>

struct gate {
	int fanotify;
	int stop;
	GThread *thread;
	void (*arrived)(void *context, struct gate *gate, u32 pid, int fd);
	void *context;
};

void gate_release(struct gate *gate, int fd)
{
	struct fanotify_response response = { fd, FAN_ALLOW };

	/* Fails only if the process was killed meanwhile. */
	(void)!write(gate->fanotify, &response, sizeof(response));
	close(fd);
}

static void *keep_gate(void *context)
{
	struct gate *gate = context;
	struct pollfd fds[] = { { gate->fanotify, POLLIN }, { gate->stop, POLLIN } };
	struct fanotify_event_metadata event;

	while ((poll(fds, ARRAY_SIZE(fds), -1) >= 0 || errno == EINTR) && !fds[1].revents) {
		if (read(gate->fanotify, &event, sizeof(event)) != sizeof(event) || event.fd < 0)
			continue;
		if (event.pid == getpid())
			gate_release(gate, event.fd);
		else
			gate->arrived(gate->context, gate, event.pid, event.fd);
	}
	return NULL;
}

int gate_create(void (*arrived)(void *context, struct gate *gate, u32 pid, int fd), void *context,
		struct gate **result)
{
	int fanotify =
		fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK | FAN_UNLIMITED_QUEUE,
			      O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct gate *gate;

	if (fanotify < 0)
		return fail_errno("fanotify");
	gate = g_new(struct gate, 1);
	*gate = (struct gate){ fanotify, eventfd(0, EFD_CLOEXEC), NULL, arrived, context };
	gate->thread = g_thread_new("gate", keep_gate, gate);
	*result = gate;
	return 0;
}

void gate_destroy(struct gate *gate)
{
	if (!gate)
		return;
	eventfd_write(gate->stop, 1);
	g_thread_join(gate->thread);
	close(gate->stop);
	/* Lets go whoever still waits. */
	close(gate->fanotify);
	g_free(gate);
}

int gate_hold_opens(struct gate *gate, int fd)
{
	return fanotify_mark(gate->fanotify, FAN_MARK_ADD, FAN_OPEN_PERM, fd, NULL) ?
		       fail_errno("fanotify") :
		       0;
}

void gate_forget(struct gate *gate, int fd)
{
	fanotify_mark(gate->fanotify, FAN_MARK_REMOVE, FAN_OPEN_PERM, fd, NULL);
}

int gate_hold_execs(struct gate *gate, const char *directory, bool whole_file_system)
{
	if (fanotify_mark(gate->fanotify,
			  FAN_MARK_ADD | (whole_file_system ? FAN_MARK_FILESYSTEM : 0),
			  FAN_OPEN_EXEC_PERM | (whole_file_system ? 0 : FAN_EVENT_ON_CHILD),
			  AT_FDCWD, directory))
		return fail_errno("fanotify on %s", directory);
	return 0;
}
