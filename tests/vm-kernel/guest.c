// SPDX-License-Identifier: GPL-2.0-only
/* The guest is the machine that the other suites assume. */
#include <fcntl.h>

#include "test.h"

TEST(has_four_preemptible_cpus_and_a_spare)
{
	EXPECT_STREQ("0-3\n", test_read_file("/sys/devices/system/cpu/online", NULL));
	EXPECT_STREQ("4\n", test_read_file("/sys/devices/system/cpu/offline", NULL));
	/* The debug kernel is built that way; Debian's choose when they boot. */
	if (!strstr(test_read_file("/proc/version", NULL), " PREEMPT "))
		EXPECT_CONTAINS(test_read_file("/sys/kernel/debug/sched/preempt", NULL), "(full)");
}

TEST(cannot_write_to_the_host)
{
	EXPECT_EQ(-1, open("/etc/written-by-the-guest", O_WRONLY | O_CREAT, 0600));
	EXPECT_EQ(EROFS, errno);
}

TEST(has_disks_network_cards_and_modules)
{
	RUN_OK("ls", "/dev/vda", "/dev/nvme0n1", "/sys/class/net/eth0", "/sys/class/net/eth1");
	RUN_OK("modprobe", "sch_netem");
}

TEST_HARNESS_MAIN
