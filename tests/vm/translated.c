// SPDX-License-Identifier: GPL-2.0-only
/*
 * Connections whose addresses change on the way, as containers' do:
 *
 *	neighbour 10.88.0.3 --+
 *			      +-- bridge, host 10.88.0.1: port 8080 is the server's 80
 *	server    10.88.0.2 --+
 *
 * The server's own namespace also turns port 81 into 80, from outside and on loopback.
 */
#include "analysis/graph/graph.h"
#include "path_checks.h"
#include "recorded/recording.h"
#include "recorded/rounds.h"
#include "test.h"

#define REQUESTS 3

static struct child *namespace_create(void)
{
	struct child *holder = SPAWN("unshare", "--net", "sh", "-c",
				     "ip link set lo up && echo ready && exec cat");

	child_wait_for(holder, "ready");
	return holder;
}

static void plug_in(struct child *host, struct child *guest, int number)
{
	SHELL_OK("nsenter -n -t %d sh -c 'ip link add v%d type veth peer name eth0 netns %d &&"
		 " ip link set v%d master br0 up' && nsenter -n -t %d sh -c '"
		 "ip address add 10.88.0.%d/24 dev eth0 && ip link set eth0 up'",
		 host->pid, number, guest->pid, number, guest->pid, number);
}

static void translate(struct child *namespace, const char *incoming, const char *outgoing)
{
	char *rules = strf("table ip nat {\n"
			   "chain arriving { type nat hook prerouting priority -100; %s; }\n"
			   "chain local { type nat hook output priority -100; %s; }\n"
			   "chain leaving { type nat hook postrouting priority 100; %s; }\n}\n",
			   incoming, incoming, outgoing);

	test_write_file("rules", rules, strlen(rules));
	SHELL_OK("nsenter -n -t %d nft -f rules", namespace->pid);
}

/* Of the reads that this thread slept for: how many are known to come from a thread of that name. */
static u32 reads_from(const struct graph *graph, s64 tid, const char *name, u32 *sender)
{
	struct timeline *timeline = graph_timeline(graph);
	struct read_record read;
	u32 count = 0;

	for (u32 i = 0; i < timeline->catalog->threads->len; i++) {
		if (timeline_thread(timeline, i)->tid != tid)
			continue;
		for (u64 at = 0; series_get(messages_reads(graph_messages(graph), i), at, &read);
		     at++) {
			const struct thread *from = timeline_thread(timeline, read.message.sender);

			if (!from || strcmp(from->comm, name) != 0)
				continue;
			if (count++ && *sender != from->tid)
				test_fail("thread %" PRId64 " is paired with two others", tid);
			*sender = from->tid;
		}
	}
	return count;
}

/* A client that is kept off the CPU until its reply has come would never wait for it. */
static char *fetch(struct child *from, const char *address, int count)
{
	return strf("sh -c 'exec nsenter -n -t %d %s fetch %s /slow?after=$$ %d'", from->pid,
		    workload_path("web"), address, count);
}

TEST(each_client_is_paired_with_its_own_worker)
{
	struct child *host = namespace_create(), *neighbour = namespace_create();
	struct child *inside = namespace_create(), *server, *chatter;
	g_autoptr(GArray) slept = g_array_new(FALSE, FALSE, sizeof(s64));
	GString *script = g_string_new(NULL);
	struct timeline *timeline;
	struct graph *graph;
	u32 worker, client;
	json_t *request;
	size_t at;
	char *out;

	SHELL_OK("modprobe -a veth bridge nft_chain_nat nft_nat nft_masq nft_redir &&"
		 "nsenter -n -t %d sh -c 'ip link add br0 type bridge && ip link set br0 up &&"
		 " ip address add 10.88.0.1/24 dev br0 && echo 1 >/proc/sys/net/ipv4/ip_forward'",
		 host->pid);
	plug_in(host, inside, 2);
	plug_in(host, neighbour, 3);
	translate(host, "tcp dport 8080 dnat to 10.88.0.2:80", "masquerade fully-random");
	translate(inside, "tcp dport 81 redirect to :80", "accept");
	server = SPAWN("nsenter", "-n", "-t", strf("%d", inside->pid), workload_path("web"),
		       "serve", "0.0.0.0", "80");
	child_wait_for(server, "listening");
	chatter = SPAWN("sh", "-c", strf("exec %s", fetch(neighbour, "10.88.0.1 8080", 0)));
	child_wait_for(chatter, "client=");

	g_string_append_printf(script, "%s & ", fetch(host, "10.88.0.1 8080", REQUESTS));
	g_string_append_printf(script, "%s & ", fetch(neighbour, "10.88.0.1 8080", REQUESTS));
	g_string_append_printf(script, "%s & ", fetch(neighbour, "10.88.0.2 81", REQUESTS));
	g_string_append_printf(script, "%s & wait", fetch(inside, "127.0.0.1 81", REQUESTS));
	out = WAKELINE_OK("record", "-p", strf("%d,%d", server->pid, chatter->pid), "--", "sh",
			  "-c", script->str)
		      .out;

	timeline = timeline_create(open_trace("wakeline.data"), GRAPH_KEEP);
	graph = graph_create(timeline);
	MUST(timeline_load(timeline));
	for (int i = 0; i < 4; i++) {
		s64 tid = truth_int(out, "client");
		json_t *path = WAKELINE_JSON("path", "-t", strf("%" PRId64, tid)), *sleeps;

		ASSERT_EQ(REQUESTS, reads_from(graph, tid, "worker", &worker));
		/* It may have read the connection's end too. */
		ASSERT_GE(reads_from(graph, worker, "client", &client), REQUESTS);
		EXPECT_EQ(tid, client);
		sleeps =
			j_where(j_where_int(path, "segments", "tid", worker), "", "state", "timer");
		EXPECT_GE(j_len(sleeps, ""), REQUESTS);
		/* A pause of the guest after a timer is set shortens that sleep. */
		EXPECT_GE(median_of(segment_lengths(sleeps, 0)), 45 * NSEC_PER_MSEC);
		out = strstr(out, "client=") + 1;
	}
	/* A sample of the requests, which are all /slow. */
	json_array_foreach(j_array(WAKELINE_JSON("requests"), "requests"), at, request) {
		json_t *path;
		s64 ns;

		if (j_int(request, "id") % 4)
			continue;
		path = WAKELINE_JSON("path", "--request", strf("%" PRId64, j_int(request, "id")));
		ns = path_ns(path_check(path), 0, "timer");
		EXPECT_GT(ns, 0);
		g_array_append_val(slept, ns);
	}
	EXPECT_GE(median_of(slept), 45 * NSEC_PER_MSEC);
	EXPECT_GE(j_sum(WAKELINE_JSON("requests"), "groups", "count"), 4 * REQUESTS);
	/* This one was open before the recording. */
	ASSERT_GT(reads_from(graph, chatter->pid, "worker", &worker), 0);
	ASSERT_GT(reads_from(graph, worker, "chatter", &client), 0);
}

TEST_HARNESS_MAIN
