// SPDX-License-Identifier: GPL-2.0-only
#include "capture/watches.h"

#include <poll.h>

struct watch {
	int fd;
	void (*ready)(void *context, int fd);
	void *context;
	bool is_resting;
};

GArray *watches_create(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct watch));
}

void capture_watch(struct capture *capture, int fd, void (*ready)(void *context, int fd),
		   void *context)
{
	struct watch watch = { fd, ready, context };

	g_array_append_val(capture->watches, watch);
}

void capture_unwatch(struct capture *capture, int fd)
{
	GArray *watches = capture->watches;

	for (guint i = watches->len; i--;)
		if (g_array_index(watches, struct watch, i).fd == fd)
			g_array_remove_index(watches, i);
}

void capture_rest_watch(struct capture *capture, int fd)
{
	for (guint i = 0; i < capture->watches->len; i++) {
		struct watch *watch = &g_array_index(capture->watches, struct watch, i);

		watch->is_resting |= watch->fd == fd;
	}
}

void watches_serve(struct capture *capture, u64 timeout)
{
	GArray *watches = capture->watches;
	g_autofree struct pollfd *polled = g_new0(struct pollfd, watches->len);
	struct timespec limit = { (time_t)(timeout / NSEC_PER_SEC),
				  (long)(timeout % NSEC_PER_SEC) };
	guint count = watches->len;
	int ready;

	for (guint i = 0; i < count; i++) {
		struct watch *watch = &g_array_index(watches, struct watch, i);

		polled[i] = (struct pollfd){ watch->is_resting ? -1 : watch->fd, POLLIN };
		watch->is_resting = false;
	}
	ready = ppoll(polled, count, &limit, NULL);
	/* It refuses more descriptors than the process's limit, which others can lower. */
	if (ready < 0 && errno != EINTR)
		nanosleep(&limit, NULL);
	if (ready <= 0)
		return;
	/* By descriptor, since a handler may add or remove watches. */
	for (guint i = 0; i < count; i++) {
		for (guint at = 0; polled[i].revents && at < watches->len; at++) {
			struct watch watch = g_array_index(watches, struct watch, at);

			if (watch.fd == polled[i].fd) {
				watch.ready(watch.context, watch.fd);
				break;
			}
		}
	}
}
