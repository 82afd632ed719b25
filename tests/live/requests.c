// SPDX-License-Identifier: GPL-2.0-only
/* A real server alone in the recording, with this process as its clients and their clock. */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "recorded/rounds.h"
#include "test.h"
#include "written/service.h"

/* Under emulation the client's clock also counts up to 100 ms of the other CPUs' turns. */
#define SLEEP_MS (test_in_vm() ? 4000 : 1000)

static int connect_to(int port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		test_fail("connect: %m");
	return fd;
}

static s64 ask(int fd, int ms)
{
	s64 now = test_now_ns();

	if (dprintf(fd, "GET /sleep/%d HTTP/1.1\r\n\r\n", ms) < 0)
		test_fail("write: %m");
	return now;
}

static s64 await_reply(int fd)
{
	char reply[4096];

	if (read(fd, reply, sizeof(reply)) <= 0)
		test_fail("read: %m");
	return test_now_ns();
}

static json_t *listed_from(int fd)
{
	struct sockaddr_in address = {};
	socklen_t size = sizeof(address);

	getsockname(fd, (struct sockaddr *)&address, &size);
	return j_find(WAKELINE_JSON("requests"), "requests", "peer",
		      strf("127.0.0.1:%d", ntohs(address.sin_port)));
}

static s64 length_of(json_t *request)
{
	return j_int(request, "end_ns") - j_int(request, "start_ns");
}

/* Two connections, and what their client timed. */
struct asked {
	int old, fresh;
	s64 old_ns, fresh_ns, stopped_ns;
};

static struct asked record_requests(void)
{
	int port = free_loopback_port();
	struct child *server = SPAWN(workload_path("web"), "serve", "127.0.0.1", strf("%d", port));
	struct child *recorder;
	struct asked asked;

	child_wait_for(server, "listening");
	asked.old = connect_to(port);
	ask(asked.old, 1);
	await_reply(asked.old);
	recorder = WAKELINE_SPAWN("record", "-p", strf("%d", server->pid), "--", "sh", "-c",
				  "echo live; cat");
	child_wait_for(recorder, "live");

	asked.old_ns = -ask(asked.old, SLEEP_MS);
	asked.old_ns += await_reply(asked.old);

	/* Its connection waits in the accept queue, and its request in the socket. */
	kill(server->pid, SIGSTOP);
	WAIT_UNTIL(strstr(test_read_file(strf("/proc/%d/stat", server->pid), NULL), ") T "));
	asked.fresh_ns = -test_now_ns();
	asked.fresh = connect_to(port);
	asked.stopped_ns = -ask(asked.fresh, SLEEP_MS);
	g_usleep(SLEEP_MS * 1000);
	asked.stopped_ns += test_now_ns();
	kill(server->pid, SIGCONT);
	asked.fresh_ns += await_reply(asked.fresh);
	child_finish_ok(recorder);
	return asked;
}

TEST(requests_agree_with_their_clients_on_old_connections_and_new)
{
	struct asked asked;
	json_t *path;

	do
		asked = record_requests();
	while (round_is_spoiled("wakeline.data", 0));

	EXPECT_EQ(2, j_len(WAKELINE_JSON("requests"), "requests"));
	EXPECT_WITHIN(asked.old_ns, length_of(listed_from(asked.old)), 5);
	EXPECT_WITHIN(asked.fresh_ns, length_of(listed_from(asked.fresh)), 5);
	path = path_check(WAKELINE_JSON("path", "--request", "slowest"));
	EXPECT_LE(asked.stopped_ns * 95 / 100, j_int(path, "queued_ns"))
	TH_LOG("%s", path_lines(path));
	EXPECT_WITHIN(SLEEP_MS * 1000, path_us(path, "timer", false), 5);
}

TEST_HARNESS_MAIN
