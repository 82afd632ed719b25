// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/distant_server.h"

struct child *start_distant_server(const char *delay)
{
	struct child *server =
		SPAWN("unshare", "--net", workload_path("web"), "serve", "0.0.0.0", "80");

	if (!test_in_vm())
		test_fail("links are made only in the VM");
	child_wait_for(server, "listening");
	SHELL_OK(
		"modprobe -a veth sch_netem && ip link add near type veth peer name far netns %d &&"
		"ip address add 10.77.0.1/24 dev near && ip link set near up &&"
		"nsenter -n -t %d sh -c 'ip address add 10.77.0.2/24 dev far && ip link set far up &&"
		" tc qdisc add dev far root netem delay %s'",
		server->pid, server->pid, delay);
	return server;
}

void remove_distant_link(void)
{
	SHELL_OK("ip link delete near");
}
