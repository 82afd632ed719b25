// SPDX-License-Identifier: GPL-2.0-only
/* syscalls, io and cpus, where the test owns the machine, its disks and its 32-bit ABI. */
#include "test.h"

TEST(int_0x80_from_a_64_bit_program_has_the_32_bit_names)
{
	char *truth = WAKELINE_OK("record", "--", workload_path("io_truth"), "int80").out;
	json_t *all = WAKELINE_JSON("syscalls");

	EXPECT_EQ(truth_int(truth, "rounds"),
		  j_int(j_find(all, "syscalls", "name", "getppid"), "calls"));
	/* It also asks for its pid the usual way. */
	EXPECT_EQ(truth_int(truth, "rounds") + 1,
		  j_int(j_find(all, "syscalls", "name", "getpid"), "calls"));
	EXPECT_EQ(0, j_len(j_where(all, "syscalls", "name", "semget"), ""));
}

TEST(a_32_bit_program_has_the_right_names_errors_and_paths)
{
	json_t *all;

	WAKELINE_OK("record", "--", workload_path("syscalls_i386"));
	all = WAKELINE_JSON("syscalls");
	for (const char *const *name = ARGV("open", "getpid", "exit"); *name; name++)
		EXPECT_EQ(1, j_int(j_find(all, "syscalls", "name", *name), "calls"));
	EXPECT_STREQ("ENOENT", j_str(j_find(all, "failures", "object", "/no/such/file"), "error"));
}

TEST(written_and_synced_bytes_count_once_and_to_their_writer)
{
	for (const char *const *name = ARGV("vda", "nvme0n1"); *name; name++) {
		char *truth = WAKELINE_OK("record", "--", workload_path("io_truth"), "fsync",
					  strf("/dev/%s", *name))
				      .out;
		json_t *disk = j_find(WAKELINE_JSON("io"), "devices", "name", *name);
		json_t *writer = j_find_int(disk, "processes", "pid", truth_int(truth, "pid"));

		EXPECT_EQ(truth_int(truth, "bytes"), j_int(disk, "written_bytes"));
		EXPECT_EQ(truth_int(truth, "bytes"), j_int(writer, "written_bytes"));
		EXPECT_EQ(j_int(disk, "flushes"), j_int(writer, "flushes"));
		if (strstr(SHELL_OK("cat /sys/block/%s/queue/write_cache", *name).out, "back"))
			EXPECT_EQ(truth_int(truth, "rounds"), j_int(writer, "flushes"));
	}
}

TEST(an_idle_machines_cpu_times_sum_to_the_traces_length)
{
	json_t *answer, *cpu;
	size_t i;

	WAKELINE_OK("record", "-a", "-d", "500ms");
	answer = WAKELINE_JSON("cpus");
	EXPECT_EQ(j_int(WAKELINE_JSON("info"), "duration_ns"), j_int(answer, "duration_ns"));
	EXPECT_GE(j_len(answer, "cpus"), sysconf(_SC_NPROCESSORS_ONLN));
	json_array_foreach(j_array(answer, "cpus"), i, cpu)
		EXPECT_EQ(j_int(answer, "duration_ns"),
			  j_int(cpu, "busy_ns") + j_int(cpu, "other_ns") + j_int(cpu, "idle_ns") +
				  j_int(cpu, "unknown_ns"));
	EXPECT_GT(j_sum(answer, "cpus", "idle_ns"), 0);
}

TEST_HARNESS_MAIN
