// SPDX-License-Identifier: GPL-2.0-only
/* A session's side of the control socket. */
#include <fcntl.h>
#include <sys/socket.h>

#include "base/account.h"
#include "capture/recording_private.h"
#include "capture/session.h"
#include "trace/schema.h"

struct request {
	struct session_request message;
	int client_stderr;
	int file;
};

struct session_change {
	u32 groups;
	struct feature_set features;
};

struct session_change *session_change_create(const char **session_name)
{
	static const struct option_spec name_specs[] = {
		{ 0, "session", "NAME", option_string, 0, "which session (default: default)" },
		{},
	};
	static const struct option_spec group_specs[] = {
		OPTION('e', "events", "GROUP,...", option_groups, struct session_change, groups,
		       "of sched,irq,block,net,syscall"),
		{},
	};
	struct session_change *change = g_new0(struct session_change, 1);
	const struct option_group leading[] = {
		{ "Options", name_specs, session_name },
		{ NULL, group_specs, change },
		{},
	};

	feature_set_init(&change->features, leading, true);
	return change;
}

const struct option_group *session_change_options(struct session_change *change)
{
	return change->features.groups;
}

void session_change_destroy(struct session_change *change)
{
	feature_set_release(&change->features);
	g_free(change);
}

static int change_features(struct recording *recording, struct session_change *change, bool enable)
{
	struct capture *capture = &recording->capture;
	bool was_idle = !capture->groups;
	int err = 0;

	for_each_feature(&change->features, asked)
		if (!err)
			err = asked->feature->change(capture_state(capture, asked->feature),
						     capture, asked->state, enable);
	/* With every group off the back end records nothing, probes included. */
	if (!err && was_idle && capture->backend && !recording->paused_at)
		err = capture->backend->ops->set_groups(capture->backend, capture->groups);
	return err   ?:
		       recording_set_groups(recording, enable ? capture->groups | change->groups :
								capture->groups & ~change->groups);
}

/* The words are the client's directory and its own command line, verb first. */
static int apply_change(struct recording *recording, struct session_request *message)
{
	__autoclose int own_directory = open(".", O_PATH | O_CLOEXEC);
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	g_autofree char *line = NULL;
	struct session_change *change;
	const char *ignored;
	int err;

	for (u32 at = 0; at < message->size; at += strlen(message->words + at) + 1)
		g_ptr_array_add(words, message->words + at);
	if (words->len < 2)
		return fail(-EPROTO, "the request is empty");
	g_ptr_array_add(words, NULL);
	line = g_strjoinv(" ", (char **)words->pdata + 1);
	if (chdir(words->pdata[0]))
		return fail_errno("cannot enter %s", (char *)words->pdata[0]);

	change = session_change_create(&ignored);
	err = options_parse(change->features.groups, (int)words->len - 2, (char **)words->pdata + 1,
			    false);
	if (err > 0)
		err = change_features(recording, change, message->action == SESSION_ENABLE);
	session_change_destroy(change);
	if (fchdir(own_directory))
		remark("warning: the session's directory is gone");
	if (err)
		return err;
	g_string_append_printf(recording->changes, "%s\n", line);
	return 0;
}

static u64 fullest_ring(const struct capture *capture)
{
	u64 fullest = 0;

	for (u32 cpu = 0; capture->backend && cpu < capture->backend->nr_cpus; cpu++) {
		const struct wl_ring *ring = capture_ring(capture, cpu);

		fullest = MAX(fullest, __atomic_load_n(&ring->head, __ATOMIC_RELAXED) - ring->tail);
	}
	return fullest;
}

static void fill_status(struct recording *recording, struct session_status *status)
{
	const struct capture *capture = &recording->capture;
	const GString *changes = recording->changes;
	g_autofree char *scope = scope_describe(recording);

	status->pid = getpid();
	status->owner = invoking_account().uid;
	status->groups = capture->groups;
	status->nr_processes = g_hash_table_size(capture->processes);
	status->nr_rings = capture->backend ? capture->backend->nr_cpus : 0;
	status->paused = recording->paused_at;
	status->ring_size = capture->config.ring_size;
	status->running_ns = monotonic_ns() - recording->started_at;
	status->flight_ns = recording->options.flight;
	status->snapshots = recording->snapshots;
	status->events_per_second = recording->events_per_second;
	status->totals = writer_totals(recording->writer);
	g_strlcpy(status->backend, capture->backend ? capture->backend->ops->name : "none",
		  sizeof(status->backend));
	g_strlcpy(status->scope, scope, sizeof(status->scope));
	g_strlcpy(status->changes,
		  changes->str + changes->len - MIN(changes->len, sizeof(status->changes) - 1),
		  sizeof(status->changes));
	g_strlcpy(status->output, recording->absolute_output, sizeof(status->output));
}

static int act(struct recording *recording, struct request *request, struct session_reply *reply)
{
	reply->status.fullest_ring = fullest_ring(&recording->capture);
	/* What came before the request is recorded as it was then. */
	recording_catch_up(recording);
	switch (request->message.action) {
	case SESSION_STATUS:
		return 0;
	case SESSION_ENABLE:
	case SESSION_DISABLE:
		return apply_change(recording, &request->message);
	case SESSION_PAUSE:
		return recording_pause(recording);
	case SESSION_RESUME:
		return recording_resume(recording);
	case SESSION_SNAPSHOT:
		return writer_snapshot(recording->writer, request->file, &reply->written);
	case SESSION_STOP:
		recording->stopping = true;
		return 0;
	default:
		return fail(-EPROTO, "the session does not know this request");
	}
}

static bool receive(int client, struct request *request)
{
	int fds[2] = { -1, -1 };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))];
	struct iovec body = { &request->message, sizeof(request->message) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = recvmsg(client, &message, MSG_CMSG_CLOEXEC);
	struct cmsghdr *rights = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;

	if (rights && rights->cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(rights), MIN(sizeof(fds), rights->cmsg_len - CMSG_LEN(0)));
	request->client_stderr = fds[0];
	request->file = fds[1];
	return size == sizeof(request->message) &&
	       request->message.size - 1 < sizeof(request->message.words) &&
	       !request->message.words[request->message.size - 1];
}

/* Remarks made while changing a session belong with the command that caused them. */
static int act_aloud(struct recording *recording, struct request *request,
		     struct session_reply *reply)
{
	enum session_action action = request->message.action;
	__autoclose int log = -1;
	int err;

	if (action != SESSION_ENABLE && action != SESSION_DISABLE)
		return act(recording, request, reply);
	recording_catch_up(recording);
	log = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(request->client_stderr, STDERR_FILENO);
	err = act(recording, request, reply);
	dup2(log, STDERR_FILENO);
	return err;
}

static void serve_client(void *context, int client)
{
	struct recording *recording = context;
	struct session_reply reply = {};
	struct request request;

	if (receive(client, &request)) {
		reply.error = act_aloud(recording, &request, &reply);
		g_strlcpy(reply.failure, failure(), sizeof(reply.failure));
		fill_status(recording, &reply.status);
		send(client, &reply, sizeof(reply), MSG_NOSIGNAL);
	}
	close_if_open(&request.client_stderr);
	close_if_open(&request.file);
	capture_unwatch(&recording->capture, client);
	close(client);
}

static void accept_client(void *context, int listener)
{
	int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct recording *recording = context;
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (client < 0)
		return;
	/* The socket's mode says the same, but someone may have changed that. */
	if (!getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	    (!peer.uid || peer.uid == invoking_account().uid))
		capture_watch(&recording->capture, client, serve_client, recording);
	else
		close(client);
}

void session_serve(struct session *session, struct recording *recording)
{
	capture_watch(&recording->capture, session->listener, accept_client, recording);
}
