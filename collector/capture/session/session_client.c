// SPDX-License-Identifier: GPL-2.0-only
/* One request to a session, and its reply. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "capture/session/session.h"

static int explain_end(const struct session *session)
{
	if (!session_has_died(session))
		return fail(-ESRCH, "session '%s' has ended; 'wakeline stop' shows how",
			    session->name);
	return fail(-EOWNERDEAD, "session '%s' has died; its trace reads up to that moment",
		    session->name);
}

static int connect_to(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct session session;
	int err = session_find(name, &session), fd;

	if (err)
		return err;
	g_strlcpy(address.sun_path, session.socket_path, sizeof(address.sun_path));
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (void *)&address, sizeof(address))) {
		err = fail_errno("cannot reach session '%s'", name);
		if (!session_is_running(&session) || error_code(err) == -ENOENT)
			err = explain_end(&session);
		close_if_open(&fd);
	}
	session_release(&session, error_code(err) != -EOWNERDEAD);
	return err ?: fd;
}

static int add_word(struct session_request *request, const char *word)
{
	size_t size = strlen(word) + 1;

	if (size > sizeof(request->words) - request->size)
		return fail(-E2BIG, "the options are too long; give them in several commands");
	memcpy(request->words + request->size, word, size);
	request->size += size;
	return 0;
}

static bool send_request(int peer, struct session_request *request, int remarks, int fd)
{
	const int fds[] = { remarks, fd };
	size_t size = fd < 0 ? sizeof(int) : sizeof(fds);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))] = {};
	struct iovec body = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = CMSG_SPACE(size) };
	struct cmsghdr *rights = (void *)control;

	*rights = (struct cmsghdr){ CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), fds, size);
	return sendmsg(peer, &message, MSG_NOSIGNAL) > 0;
}

/* Passes on the notices that come first. Returns the size of what follows them. */
static ssize_t receive_reply(int peer, const struct listener *listener, struct session_reply *reply)
{
	for (;;) {
		ssize_t size = recv(peer, reply, sizeof(*reply), 0);
		struct session_notice notice = {};

		if (size <= 0 || (size_t)size >= sizeof(notice))
			return size;
		memcpy(&notice, reply, size);
		if (listener)
			listener_notify(listener, &(struct notice){ notice.kind, notice.text });
	}
}

static int call(const char *name, struct session_request *request, int fd,
		const struct listener *listener, struct session_reply *reply)
{
	__autoclose int peer = connect_to(name);
	__autoclose int unheard = open("/dev/null", O_WRONLY | O_CLOEXEC);
	ssize_t size = 0;

	if (peer < 0)
		return peer;
	if (unheard < 0)
		return fail_errno("/dev/null");
	*reply = (struct session_reply){};
	if (send_request(peer, request, listener ? listener->fd : unheard, fd))
		size = receive_reply(peer, listener, reply);
	if (size <= 0)
		return fail(-ESRCH, "session '%s' ended before it answered", name);
	if ((size_t)size < SHORTEST_SESSION_REPLY)
		return fail(-EPROTO, "session '%s' is run by another release of wakeline", name);
	return reply->error ? fail(reply->error, "%s", reply->failure) : 0;
}

int session_call(const char *name, enum session_action action, int fd, struct session_reply *reply)
{
	struct session_request request = { .action = action, .size = 1 };

	return call(name, &request, fd, NULL, reply);
}

int session_call_change(const char *name, enum session_action action, char **arguments,
			const struct listener *listener)
{
	g_autofree char *directory = g_get_current_dir();
	struct session_request request = { .action = action };
	int err = add_word(&request, directory);
	struct session_reply reply;

	for (; !err && *arguments; arguments++)
		err = add_word(&request, *arguments);
	return err ?: call(name, &request, -1, listener, &reply);
}

int session_trace_path(const char *name, char **path)
{
	struct session_reply reply;
	int err = session_call(name ? name : DEFAULT_SESSION, SESSION_STATUS, -1, &reply);

	if (err)
		return err;
	if (reply.status.flight_ns)
		return fail(-EINVAL, "a flight recorder writes no file to follow; take a snapshot");
	*path = g_strdup(reply.status.output);
	return 0;
}
