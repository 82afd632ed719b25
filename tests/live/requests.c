// SPDX-License-Identifier: GPL-2.0-only
/* A real server alone in the recording, with this process as its clients and their clock. */
#include <arpa/inet.h>
#include <sys/socket.h>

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

TEST(requests_agree_with_their_clients_on_old_connections_and_new)
{
	int port = free_loopback_port(), old, fresh;
	struct child *server = SPAWN(workload_path("web"), "serve", "127.0.0.1", strf("%d", port));
	s64 old_ns, fresh_ns, stopped_ns;
	struct child *recorder;
	json_t *path;

	child_wait_for(server, "listening");
	old = connect_to(port);
	ask(old, 1);
	await_reply(old);
	recorder = WAKELINE_SPAWN("record", "-p", strf("%d", server->pid), "--", "sh", "-c",
				  "echo live; cat");
	child_wait_for(recorder, "live");

	old_ns = -ask(old, SLEEP_MS);
	old_ns += await_reply(old);

	/* Its connection waits in the accept queue, and its request in the socket. */
	kill(server->pid, SIGSTOP);
	WAIT_UNTIL(strstr(test_read_file(strf("/proc/%d/stat", server->pid), NULL), ") T "));
	fresh_ns = -test_now_ns();
	fresh = connect_to(port);
	stopped_ns = -ask(fresh, SLEEP_MS);
	g_usleep(SLEEP_MS * 1000);
	stopped_ns += test_now_ns();
	kill(server->pid, SIGCONT);
	fresh_ns += await_reply(fresh);
	child_finish_ok(recorder);

	EXPECT_EQ(2, j_len(WAKELINE_JSON("requests"), "requests"));
	EXPECT_WITHIN(old_ns, length_of(listed_from(old)), 5);
	EXPECT_WITHIN(fresh_ns, length_of(listed_from(fresh)), 5);
	path = path_check(WAKELINE_JSON("path", "--request", "slowest"));
	EXPECT_LE(stopped_ns * 95 / 100, j_int(path, "queued_ns")) TH_LOG("%s", path_lines(path));
	EXPECT_WITHIN(SLEEP_MS * 1000, path_us(path, "timer", false), 5);
}

TEST_HARNESS_MAIN
