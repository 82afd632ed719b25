// SPDX-License-Identifier: GPL-2.0-only
/* The record verb as a user meets it: its files, its status and its refusals. */
#include <glob.h>
#include <sys/stat.h>

#include "recorded/recording.h"
#include "test.h"

#define TRACE "wakeline.data"
#define NOBODY 65534
#define AS_NOBODY "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"

static size_t count_files(const char *pattern)
{
	glob_t found = {};

	glob(pattern, GLOB_PERIOD, NULL, &found);
	return found.gl_pathc;
}

TEST(the_status_is_the_commands_own)
{
	EXPECT_EQ(3, WAKELINE("record", "--", "sh", "-c", "exit 3").status);
	EXPECT_EQ(128 + SIGSEGV, WAKELINE("record", "--", "sh", "-c", "kill -SEGV $$").status);
	/* Also when the recording is over first. */
	EXPECT_EQ(4,
		  WAKELINE("record", "-d", "10ms", "--", "sh", "-c", "sleep 0.3; exit 4").status);
}

TEST(the_command_starts_as_it_would_untraced)
{
	const char *look = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; "
			   "nice; ulimit -n; env | sort";

	EXPECT_STREQ(RUN_OK("sh", "-c", look).out,
		     WAKELINE_OK("record", "--", "sh", "-c", look).out);
}

TEST(under_sudo_the_command_and_the_file_are_the_invoking_users)
{
	struct stat file;

	setenv("SUDO_UID", "65534", 1);
	setenv("SUDO_GID", "65534", 1);
	EXPECT_STREQ("65534\n", WAKELINE_OK("record", "--", "id", "-u").out);
	EXPECT_STREQ("0\n", WAKELINE_OK("record", "--user", "root", "--", "id", "-u").out);
	ASSERT_EQ(0, stat(TRACE, &file));
	EXPECT_EQ(NOBODY, file.st_uid);
	EXPECT_EQ(0600, file.st_mode & 0777);
	EXPECT_CONTAINS(WAKELINE_OK("dump", "-i", TRACE ".old").out, "id -u");
}

TEST(a_refusal_names_its_cause_and_keeps_the_previous_trace)
{
	char *wakeline = private_copy(build_path("wakeline"));

	test_write_file(TRACE, "previous", 8);
	test_write_file("script", "#!/no/such/shell\n", 17);
	chmod("script", 0755);

	EXPECT_FAILS(WAKELINE("record", "--", "no-such-command"), 1, "command not found");
	EXPECT_FAILS(WAKELINE("record", "--", "make -C a/b"), 1, "sh -c");
	EXPECT_FAILS(WAKELINE("record", "-p", " a/4194303  4194302"), 1, "no process 4194303");
	EXPECT_FAILS(WAKELINE("record", "--", "./" TRACE), 1, "not an executable");
	EXPECT_FAILS(WAKELINE("record", "--", "./script"), 1, "interpreter");
	EXPECT_FAILS(WAKELINE("record", "-p", "4194303"), 1, "no process 4194303");
	EXPECT_FAILS(WAKELINE("record", "--name", "no-such-name"), 1, "no running process");
	EXPECT_FAILS(WAKELINE("record", "--unit", "no-such-unit"), 1, "not running");
	EXPECT_FAILS(WAKELINE("record", "-F", "no_such_function", "--",
			      private_copy(workload_path("puppet"))),
		     1, "no_such_function");
	EXPECT_FAILS(WAKELINE("record", "-o", "/no/such/dir/t", "--", "touch", "ran"), 1,
		     "cannot write /no/such/dir/t");
	EXPECT_FAILS(WAKELINE("record", "-o", ".", "--", "touch", "ran"), 1, "directory");
	EXPECT_FAILS(RUN(AS_NOBODY, wakeline, "record", "--", "touch", "ran"), 1, "sudo");
	EXPECT_FAILS(
		RUN("unshare", "--mount", "sh", "-c",
		    "mount -t tmpfs none /sys/kernel/btf && \"$WAKELINE\" record -- touch ran"),
		1, "CONFIG_DEBUG_INFO_BTF");
	EXPECT_FAILS(WAKELINE("record"), 2, "nothing to record");
	EXPECT_FAILS(WAKELINE("record", "-e", "shed", "--", "true"), 2, "choose from sched");
	EXPECT_FAILS(WAKELINE("record", "-d", "soon", "--", "true"), 2, "250ms");
	EXPECT_FAILS(WAKELINE("record", "--bufer", "1M", "--", "true"), 2, "--buffer");
	EXPECT_FAILS(WAKELINE("recrod"), 2, "'record'");
	EXPECT_FAILS(WAKELINE("threads"), 1, "not a trace");

	EXPECT_STREQ("previous", test_read_file(TRACE, NULL));
	EXPECT_EQ(0, count_files(TRACE ".*") + count_files(".wakeline*") + count_files("ran"));
}

TEST(two_capabilities_are_enough_and_doctor_names_a_missing_one)
{
	char *wakeline = private_copy(build_path("wakeline"));
	json_t *doctor = j_parse(RUN_OK(AS_NOBODY, "--inh-caps=+bpf", "--ambient-caps=+bpf",
					wakeline, "doctor", "--json")
					 .out);

	EXPECT_FALSE(j_bool(doctor, "can_record"));
	EXPECT_CONTAINS(j_str(j_find(doctor, "checks", "name", "privileges"), "detail"),
			"grant CAP_PERFMON");
	EXPECT_TRUE(j_bool(WAKELINE_JSON("doctor"), "can_record"));

	RUN_OK(AS_NOBODY, "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon", wakeline,
	       "record", "--", "true");
	EXPECT_EQ(1, syscall_count(TRACE, "exit_group"));
}

/* In a mount namespace of its own, where /sys says this. */
static json_t *checks_with(const char *governor, const char *clock)
{
	return j_parse(
		RUN_OK("unshare", "--mount", "sh", "-ec",
		       "cd /sys/devices/system; mount -t tmpfs none cpu/cpu0; "
		       "mkdir cpu/cpu0/cpufreq; echo $0 > cpu/cpu0/cpufreq/scaling_governor; "
		       "mount -t tmpfs none clocksource/clocksource0; "
		       "echo $1 > clocksource/clocksource0/current_clocksource; "
		       "exec \"$WAKELINE\" doctor --json",
		       governor, clock)
			.out);
}

TEST(doctor_warns_of_a_governor_or_a_clock_that_distorts_times)
{
	json_t *bad = checks_with("powersave", "hpet"), *good = checks_with("performance", "tsc");

	for (const char *const *name = ARGV("frequency", "clock"); *name; name++) {
		EXPECT_STREQ("warning", j_str(j_find(bad, "checks", "name", *name), "status"));
		EXPECT_STREQ("ok", j_str(j_find(good, "checks", "name", *name), "status"));
	}
	EXPECT_CONTAINS(j_str(j_find(bad, "checks", "name", "frequency"), "detail"), "powersave");
	EXPECT_CONTAINS(j_str(j_find(bad, "checks", "name", "clock"), "detail"), "hpet");
	EXPECT_STRNE("missing", j_str(j_find(good, "checks", "name", "module"), "status"));
}

TEST(a_long_name_matches_whole_and_in_every_process)
{
	char *name = strf("p%d_a_long_name_one", getpid());
	char *sibling = strf("./p%d_a_long_name_two", getpid());
	struct puppet *puppets[3];

	use_private_sessions();
	RUN_OK("cp", workload_path("puppet"), name);
	RUN_OK("cp", workload_path("puppet"), sibling);
	puppets[0] = puppet_start(strf("./%s", name));
	puppets[1] = puppet_start(strf("./%s", name));
	puppets[2] = puppet_start(sibling);
	WAKELINE_OK("start", "--name", name);
	puppet_do(puppets[0], "syscalls 1");
	puppet_do(puppets[1], "syscalls 20");
	puppet_do(puppets[2], "syscalls 300");
	WAKELINE_OK("stop");
	EXPECT_EQ(21, syscall_count(TRACE, "getppid"));
}

TEST(a_late_attach_knows_what_was_there)
{
	struct puppet *puppet = puppet_adopt(SPAWN(workload_path("puppet"), "its", "arguments"));
	char *all;
	json_t *thread;

	test_write_file("opened-earlier", "", 0);
	puppet_do(puppet, "open opened-earlier");
	WAIT_UNTIL(!strncmp(test_read_file(strf("/proc/%s/syscall", puppet->pid), NULL), "0 ", 2));
	WAKELINE_OK("record", "-p", puppet->pid, "-d", "300ms");

	/* It never ran during the recording. */
	thread = j_find_int(WAKELINE_JSON("threads"), "threads", "tid", puppet->child->pid);
	EXPECT_STREQ("puppet", j_str(thread, "comm"));
	EXPECT_EQ(j_int(WAKELINE_JSON("info"), "duration_ns"), j_int(thread, "blocked_ns"));
	all = WAKELINE_OK("dump", "--all").out;
	EXPECT_CONTAINS(all, "puppet its arguments");
	EXPECT_CONTAINS(all, scratch_path("opened-earlier"));
	EXPECT_CONTAINS(all, "syscall=read");
	EXPECT_EQ(2,
		  j_len(j_where(WAKELINE_LINES("dump", "--all"), "", "event", "process_list"), ""));
}

TEST_HARNESS_MAIN
