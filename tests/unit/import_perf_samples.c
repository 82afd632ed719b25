// SPDX-License-Identifier: GPL-2.0-only
/* Samples in the text of perf script. tests/host/perf_samples.c has perf itself. */
#include "base/base.h"
#include "test.h"

static const char with_chains[] =
	"cc 4711/4712 [001] 12.500100:     250000 cpu-clock:pppH: \n"
	"\tffffffff81a01234 copy_user+0x14 ([kernel.kallsyms])\n"
	"\tffffffffc0001234 [unknown] (/lib/modules/xfs.ko)\n"
	"\t           f81d2 read@@GLIBC_2.2.5+0x12 (/usr/lib/libc.so.6)\n"
	"\t            1200 Parser::fill(char (&)[4])+0x2 (/opt/my app/cc (deleted))\n"
	"\t            1100 main+0x9 (/opt/my app/cc (deleted))\n"
	"\n"
	"cc 4711/4712 [001] 12.500350:     250000 cpu-clock:pppH: \n"
	"\t            1300 next+0x1 (inlined)\n"
	"\t            1100 main+0x19 (/opt/my app/cc (deleted))\n"
	"\n"
	"cc 4711/4712 [001] 12.500360:          7 cache-misses: \n"
	"\t            1100 main+0x19 (/opt/my app/cc (deleted))\n"
	"\n"
	"swapper 0/0 [000] 12.500400:     250000 cpu-clock:pppH: \n"
	"\tffffffff81a00000 default_idle+0x1 ([kernel.kallsyms])\n"
	"\n"
	"cc 4711/4712 [001] 12.500600:     250000 cpu-clock:pppH: \n"
	"\t            2000 [unknown] (/usr/lib/libz.so.1)\n"
	"\tffffffffffffffff [unknown] ([unknown])\n";

static char *cpu_stacks(const char *text)
{
	test_write_file("perf.txt", text, strlen(text));
	return WAKELINE_OK("export", "-i", "perf.txt", "-f", "folded", "-w", "cpu").out;
}

static char *with_line_ends(const char *end)
{
	return g_strjoinv(end, g_strsplit(with_chains, "\n", -1));
}

TEST(call_chains_become_stacks_however_the_text_was_saved)
{
	const char *forms[] = { with_chains, with_line_ends("\r\n"), with_line_ends(" \n\n"),
				g_strchomp(g_strdup(with_chains)),
				g_strdelimit(g_strdup(with_chains), "\t", ' ') };
	struct outcome profile;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		EXPECT_STREQ("cc;[truncated];[libz.so.1] 250000\n"
			     "cc;main;Parser::fill(char (&)[4]);read;[kernel];copy_user 250000\n"
			     "cc;main;next 250000\n",
			     cpu_stacks(forms[i]));
	profile = WAKELINE_OK("profile", "-i", "perf.txt", "--json");
	EXPECT_CONTAINS(profile.err, "1 samples of other counters were left out");
	EXPECT_LACKS(profile.err, "not understood");
	EXPECT_EQ(250000, j_int(j_parse(profile.out), "kernel_ns"));
	EXPECT_LACKS(WAKELINE_OK("dump", "-i", "perf.txt", "--all").out, "ffffffff81");
}

TEST(a_sample_with_no_chain_has_its_frame_on_its_line)
{
	EXPECT_STREQ(
		"add;malloc 1000000\nadd;sum 2000000\n",
		cpu_stacks(
			"   add  123  55.001000:  1000000 task-clock:u:  7f01 malloc+0x3 (/lib/libc.so)\n"
			"   add  123  55.002000:  1000000 task-clock:u:  4010 sum+0x3 (/bin/add)\n"
			"   add  123  55.003000:  1000000 task-clock:u:  4014 sum+0x7 (/bin/add)\n"));
}

/* 99 a second at 2 GHz, with a second's sleep after every fourth. */
TEST(cycles_are_turned_into_time_by_how_often_they_came)
{
	GString *text = g_string_new(NULL);
	double time = 100;
	struct outcome profile;

	for (int i = 0; i < 200; i++, time += 0.0101 + (i % 4 == 0))
		g_string_append_printf(
			text, "app 7 %.6f: 20200000 cpu_core/cycles/P: 10 f (/app)\n", time);
	cpu_stacks(text->str);
	profile = WAKELINE_OK("profile", "-i", "perf.txt", "--json");
	EXPECT_WITHIN(200 * 10100000L, j_int(j_parse(profile.out), "functions.0.self_ns"), 1);
	EXPECT_CONTAINS(profile.err, "estimated");
}

TEST(beside_the_schedulers_events_they_are_on_the_path)
{
	GString *text = g_string_new(
		"swapper 0/0 [000] 1.000000: sched:sched_switch: prev_comm=swapper prev_pid=0 "
		"prev_prio=120 prev_state=R ==> next_comm=app next_pid=7 next_prio=120\n"
		"\tffffffff81a00000 schedule+0x1 ([kernel.kallsyms])\n\n");

	for (int i = 0; i < 40; i++)
		g_string_append_printf(
			text, "app 7/7 [000] 1.%03d500: 1000000 cpu-clock: \n\t10 %s (/app)\n\n", i,
			i < 30 ? "parse" : "emit");
	g_string_append(
		text,
		"app 7/7 [000] 1.040000: sched:sched_switch: prev_comm=app prev_pid=7 "
		"prev_prio=120 prev_state=S ==> next_comm=swapper next_pid=0 next_prio=120\n");
	cpu_stacks(text->str);
	EXPECT_EQ(30000000, j_int(j_find(WAKELINE_JSON("path", "-i", "perf.txt", "-t", "7"),
					 "by_function", "name", "parse"),
				  "self_ns"));
}

TEST_HARNESS_MAIN
