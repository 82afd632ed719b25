// SPDX-License-Identifier: GPL-2.0-only
/* Containers are chosen by their ids, and threads carry their cgroups. */
#include "recorded/cgroups.h"
#include "test.h"

#define FIRST "3f2a91c07be45d1e8a6b0c9d2e7f41a35b8c6d0e9f1a2b3c4d5e6f708192a3b4"
#define SECOND "3f2b00000be45d1e8a6b0c9d2e7f41a35b8c6d0e9f1a2b3c4d5e6f708192a3b4"

static json_t *row_of(json_t *threads, int64_t tid)
{
	return j_find_int(threads, "threads", "tid", tid);
}

/* Returns the pid of its one process. */
static int64_t start_container(const char *id, const char *cgroup)
{
	const char *config = strf(
		"{\"ociVersion\": \"1.0.0\", \"root\": {\"path\": \"root\"},"
		"\"process\": {\"cwd\": \"/\", \"args\": [\"/busybox\", \"sleep\", \"1000\"]},"
		"\"mounts\": [{\"destination\": \"/proc\", \"type\": \"proc\", \"source\": \"proc\"}],"
		"\"linux\": {\"cgroupsPath\": \"%s\","
		"\"namespaces\": [{\"type\": \"pid\"}, {\"type\": \"mount\"}]}}",
		cgroup);

	SHELL_OK("mkdir -p /run/bundle/root/dev && cp -n /run/vm/busybox /run/bundle/root");
	test_write_file("/run/bundle/config.json", config, strlen(config));
	SHELL_OK(
		"crun run -d -b /run/bundle --pid-file /run/bundle/pid %s </dev/null >/run/bundle/log 2>&1"
		" || { cat /run/bundle/log; exit 1; }",
		id);
	return number_in_file("/run/bundle/pid", "");
}

TEST(a_container_is_chosen_by_the_start_of_its_id)
{
	int64_t first = start_container(FIRST, "/engine/libpod-" FIRST);
	int64_t second = start_container(SECOND, "/engine/libpod-" SECOND);
	int64_t named = start_container("webshop", "/engine/webshop");
	struct outcome run =
		WAKELINE("record", "--container", "3f2a", "--container", "websh", "-d", "100ms");
	struct outcome ambiguous = WAKELINE("record", "--container", "3f2");
	struct outcome absent = WAKELINE("record", "--container", "engine");
	json_t *threads;

	SHELL_OK("for id in " FIRST " " SECOND " webshop; do crun delete -f $id; done");
	cgroup_remove("/engine", "");
	/* crun has switched every controller on. */
	SHELL_OK("cd " CGROUPS "; for name in $(cat cgroup.subtree_control); do "
		 "echo -$name >cgroup.subtree_control; done");
	ASSERT_EQ(0, run.status) TH_LOG("%s", run.err);
	threads = WAKELINE_JSON("threads");

	EXPECT_STREQ(FIRST, j_str(row_of(threads, first), "container"));
	EXPECT_STREQ("webshop", j_str(row_of(threads, named), "container"));
	EXPECT_EQ(0, j_len(j_where_int(threads, "threads", "tid", second), ""));
	EXPECT_CONTAINS(WAKELINE_OK("threads").out, " in container 3f2a91c07be4\n");
	EXPECT_FAILS(ambiguous, 1, "2 containers begin with '3f2'");
	EXPECT_FAILS(absent, 1, "no running container");
}

/* The second thread sleeps all along, so only the move itself can tell of it. */
TEST(a_moved_process_has_its_new_cgroup_in_a_flight_recording)
{
	struct child *app = SPAWN("/usr/bin/python3", "-uc",
				  "import threading, time\n"
				  "other = threading.Thread(target=time.sleep, args=[1000])\n"
				  "other.start()\n"
				  "print(f'other={other.native_id}')");
	int64_t other = child_truth_int(app, "other");
	json_t *threads;

	cgroup_create("/apps/shop.service", "");
	WAKELINE_OK("start", "--session", "moved", "--flight", "1s", "-p", strf("%d", app->pid));
	SHELL_OK("echo %d >" CGROUPS "/apps/shop.service/cgroup.procs", app->pid);
	WAKELINE_OK("snapshot", "--session", "moved", "-o", "wakeline.data");
	WAKELINE_OK("stop", "--session", "moved");
	cgroup_remove("/apps", "");
	threads = WAKELINE_JSON("threads");

	EXPECT_STREQ("/apps/shop.service", j_str(row_of(threads, app->pid), "cgroup"));
	EXPECT_STREQ("shop.service", j_str(row_of(threads, other), "unit"));
}

TEST_HARNESS_MAIN
