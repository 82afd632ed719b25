// SPDX-License-Identifier: GPL-2.0-only
/* One request to a session, and its reply. */
#include <sys/socket.h>
#include <sys/un.h>

#include "capture/session.h"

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
		if (!session_is_running(&session) || err == -ENOENT)
			err = explain_end(&session);
		close_if_open(&fd);
	}
	session_release(&session, err != -EOWNERDEAD);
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

/* Our stderr goes along, so that remarks reach the person who asked. */
static bool send_request(int peer, struct session_request *request, int fd)
{
	const int fds[] = { STDERR_FILENO, fd };
	size_t size = fd < 0 ? sizeof(int) : sizeof(fds);
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))] = {};
	struct iovec body = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = CMSG_SPACE(size) };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	*rights = (struct cmsghdr){ CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), fds, size);
	return sendmsg(peer, &message, MSG_NOSIGNAL) > 0;
}

int session_call(const char *name, enum session_action action, char **arguments, int fd,
		 struct session_reply *reply)
{
	g_autofree char *directory = g_get_current_dir();
	struct session_request request = { .action = action };
	__autoclose int peer = connect_to(name);
	int err = peer < 0 ? peer : add_word(&request, directory);
	ssize_t size;

	for (; !err && arguments && *arguments; arguments++)
		err = add_word(&request, *arguments);
	if (err)
		return err;
	size = send_request(peer, &request, fd) ? recv(peer, reply, sizeof(*reply), MSG_TRUNC) : 0;
	if (size <= 0)
		return fail(-ESRCH, "session '%s' ended before it answered", name);
	if (size != sizeof(*reply))
		return fail(-EPROTO, "session '%s' is run by another release of wakeline", name);
	return reply->error ? fail(reply->error, "%s", reply->failure) : 0;
}

int session_trace_path(const char *name, char **path)
{
	struct session_reply reply;
	int err = session_call(name ? name : DEFAULT_SESSION, SESSION_STATUS, NULL, -1, &reply);

	if (err)
		return err;
	if (reply.status.flight_ns)
		return fail(-EINVAL, "a flight recorder writes no file to follow; take a snapshot");
	*path = g_strdup(reply.status.output);
	return 0;
}
