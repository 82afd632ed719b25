// SPDX-License-Identifier: GPL-2.0-only
/* The verbs against a stand-in for a session of release 0.1.0, with that release's messages. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/base.h"
#include "recorded/recording.h"
#include "test.h"

enum {
	STATUS,
	ENABLE,
	DISABLE,
	PAUSE,
	RESUME,
	SNAPSHOT,
	STOP
};

struct old_request {
	u32 action, size;
	char words[8192];
};

struct old_reply {
	s32 error;
	char failure[4096];
	u64 written_events, written_lost, written_bytes;
	u32 pid, owner, groups, nr_processes, nr_rings;
	bool paused;
	u64 ring_size, fullest_ring, running_ns, flight_ns, snapshots, events_per_second;
	u64 events, lost, bytes;
	char backend[16], scope[256], changes[1024], output[4096];
};

/* Returns the action. */
static u32 answer(int listener)
{
	struct old_reply reply = { .written_events = 12,
				   .written_lost = 3,
				   .ring_size = 4096,
				   .events = 77,
				   .backend = "bpf",
				   .output = "/srv/old.data" };
	__autoclose int client = accept(listener, NULL, NULL);
	int fds[2] = { -1, -1 };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fds))];
	struct old_request request;
	struct iovec body = { &request, sizeof(request) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = (void *)control;

	if (recvmsg(client, &message, 0) != sizeof(request) || !message.msg_controllen)
		_exit(1);
	memcpy(fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
	if (request.action == ENABLE)
		dprintf(fds[0], "a remark\n");
	if (request.action == SNAPSHOT)
		dprintf(fds[1], "a snapshot");
	close_if_open(&fds[0]);
	close_if_open(&fds[1]);
	send(client, &reply, sizeof(reply), 0);
	return request.action;
}

static void start_old_session(void)
{
	struct sockaddr_un address = { AF_UNIX, "run/default.sock" };
	__autoclose int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	__autoclose int log = mkdir("run", 0700) ?: creat("run/default.log", 0600);

	use_private_sessions();
	if (fcntl(log, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) ||
	    bind(listener, (void *)&address, sizeof(address)) || listen(listener, 1))
		test_fail("cannot set the session up: %s", strerror(errno));
	if (fork())
		return;
	while (answer(listener) != STOP)
		continue;
	dprintf(log, "its last words\n");
	_exit(unlink(address.sun_path));
}

TEST(a_session_of_the_first_release_is_controlled)
{
	g_autofree char *snapshot = NULL;
	json_t *status;

	start_old_session();
	status = WAKELINE_JSON("status");
	EXPECT_EQ(77, j_int(status, "events"));
	EXPECT_STREQ("/srv/old.data", j_str(status, "output"));
	EXPECT_STREQ("a remark\n", WAKELINE_OK("enable", "-e", "net").err);
	EXPECT_CONTAINS(WAKELINE_OK("snapshot", "-o", "now.data").err, "12 events, 3 lost, 0 B");
	ASSERT_TRUE(g_file_get_contents("now.data", &snapshot, NULL, NULL));
	EXPECT_STREQ("a snapshot", snapshot);
	EXPECT_STREQ("its last words\n", WAKELINE_OK("stop").err);
}

TEST_HARNESS_MAIN
