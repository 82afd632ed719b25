// SPDX-License-Identifier: GPL-2.0-only
#include "capture/tcp_listeners.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>

#include "base/ranking.h"

/* The kernel fills no more than this at a time. */
#define REPLY_BYTES 32768

static int open_diag(void)
{
	return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* A socket stays in the namespace that it was made in. A thread that ends here need not go back. */
static void *open_diag_beside(void *pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/ns/net", GPOINTER_TO_UINT(pid));
	__autoclose int namespace = open(path, O_RDONLY | O_CLOEXEC);

	return GINT_TO_POINTER(setns(namespace, CLONE_NEWNET) ? -1 : open_diag());
}

static int open_diag_in_thread(u32 pid)
{
	GThread *thread = g_thread_try_new(NULL, open_diag_beside, GUINT_TO_POINTER(pid), NULL);

	return thread ? GPOINTER_TO_INT(g_thread_join(thread)) : -1;
}

static void add_listener(GArray *listeners, struct nlmsghdr *header)
{
	struct inet_diag_msg *message = NLMSG_DATA(header);
	int left = (int)NLMSG_PAYLOAD(header, sizeof(*message));
	struct tcp_listener listener = {
		.cookie = (u64)message->id.idiag_cookie[1] << 32 | message->id.idiag_cookie[0],
		.port = ntohs(message->id.idiag_sport),
		.backlog = message->idiag_wqueue,
		.is_full = message->idiag_rqueue > message->idiag_wqueue,
	};

	for (struct rtattr *it = (void *)(message + 1); RTA_OK(it, left); it = RTA_NEXT(it, left))
		if (it->rta_type == INET_DIAG_SKMEMINFO &&
		    RTA_PAYLOAD(it) > SK_MEMINFO_DROPS * sizeof(u32))
			listener.drops = ((const u32 *)RTA_DATA(it))[SK_MEMINFO_DROPS];
	g_array_append_val(listeners, listener);
}

static bool add_listeners(GArray *listeners, int fd, u8 family)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP },
		{ family, IPPROTO_TCP, 1 << (INET_DIAG_SKMEMINFO - 1),
		  .idiag_states = 1 << TCP_LISTEN },
	};
	g_autofree struct nlmsghdr *reply = g_malloc(REPLY_BYTES);
	ssize_t left;

	if (send(fd, &request, sizeof(request), 0) < 0)
		return false;
	while ((left = TEMP_FAILURE_RETRY(recv(fd, reply, REPLY_BYTES, 0))) > 0) {
		for (struct nlmsghdr *it = reply; NLMSG_OK(it, left); it = NLMSG_NEXT(it, left)) {
			/* Either of the two messages that end a dump begins with an error, or 0. */
			if (it->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return !*(const int *)NLMSG_DATA(it);
			add_listener(listeners, it);
		}
	}
	return false;
}

int tcp_listener_compare(const void *a, const void *b)
{
	const struct tcp_listener *x = a, *y = b;

	return least_first(x->cookie, y->cookie);
}

GArray *tcp_listeners_beside(u32 pid, bool is_own_namespace)
{
	__autoclose int fd = is_own_namespace ? open_diag() : open_diag_in_thread(pid);
	g_autoptr(GArray) listeners = g_array_new(FALSE, FALSE, sizeof(struct tcp_listener));

	if (!add_listeners(listeners, fd, AF_INET) || !add_listeners(listeners, fd, AF_INET6))
		return NULL;
	g_array_sort(listeners, tcp_listener_compare);
	return g_steal_pointer(&listeners);
}
