// SPDX-License-Identifier: GPL-2.0-only
/* What -F decides before it touches the kernel. */
#include "capture/probes/plan.h"
#include "recorded/probed.h"
#include "test.h"

static char *flow(void)
{
	return workload_path("funcs/flow-pie");
}

/* The dry run's line for a function, from after its name. */
static char *line_for(const char *out, const char *name)
{
	const char *line = strstr(out, strf("\n  %s  ", name));

	if (!line)
		test_fail("no %s in: %s", name, out);
	line += strlen(name) + 3;
	line += strspn(line, " ");
	return strf("%.*s", (int)strcspn(line, "\n"), line);
}

TEST(a_dry_run_says_how_each_function_is_probed_or_why_not)
{
	struct outcome run = WAKELINE_OK("record", "--dry-run", "-F", "*", "--", flow());

	EXPECT_STREQ("entry at +4 (stepped), 1 return", line_for(run.out, "starts_with_avx"));
	EXPECT_STREQ("entry at +3 (stepped), 1 return", line_for(run.out, "starts_with_lock"));
	EXPECT_STREQ("entry at +6 (emulated), 1 return, 1 jump", line_for(run.out, "tail_if_odd"));
	EXPECT_STREQ("entry at +5 (emulated), 2 returns, 1 jump, 1 more version",
		     line_for(run.out, "split"));
	EXPECT_CONTAINS(line_for(run.out, "has_cold_part"), "1 cold part");
	EXPECT_CONTAINS(line_for(run.out, "by_table"), "return");
	EXPECT_LACKS(line_for(run.out, "by_table"), "jump");
	EXPECT_CONTAINS(line_for(run.out, "keeps_data"), "not probed: it keeps data");
	EXPECT_CONTAINS(line_for(run.out, "has_no_size"), "not probed: its size is unknown");
	EXPECT_CONTAINS(line_for(run.out, "starts_with_syscall"), "not probed: the kernel cannot");
	EXPECT_CONTAINS(line_for(run.out, "_start"), "not probed: it is the entry point");
	EXPECT_LACKS(run.out, ".cold");
	EXPECT_LACKS(run.out, "uretprobe");
	/* Nothing ran, and nothing was written. */
	EXPECT_LACKS(run.out, "calls ");
	EXPECT_NE(0, access("wakeline.data", F_OK));
}

TEST(fast_returns_leave_out_what_would_be_miscounted_or_crash)
{
	const char *out =
		WAKELINE_OK("record", "--dry-run", "--fast-returns", "-F", "*", "--", flow()).out;

	EXPECT_CONTAINS(line_for(out, "recurse"), "uretprobe");
	EXPECT_LACKS(line_for(out, "loops_to_its_start"), "uretprobe");
	EXPECT_LACKS(line_for(out, "split"), "uretprobe");
	out = WAKELINE_OK("record", "--dry-run", "--fast-returns", "-F", "main.grow", "--",
			  workload_path("funcs/goroutines"))
		      .out;
	EXPECT_CONTAINS(line_for(out, "main.grow"), "return");
	EXPECT_LACKS(out, "uretprobe");
}

TEST(cxx_functions_match_by_any_of_their_names)
{
	static const char *const cases[][2] = {
		{ "app::Box::get", "app::Box<int>::get" },
		{ "app::Box<int>::*", "app::Box<int>::get" },
		{ "app::add(int)", "app::add(int)" },
		{ "app::add", "app::add(long, long)" },
		{ "_ZN3app7throwerEi", "app::thrower" },
		{ "unwind:app::thrower", "app::thrower" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_CONTAINS(line_for(WAKELINE_OK("record", "--dry-run", "-F", cases[i][0], "--",
						     workload_path("funcs/unwind"))
						 .out,
					 cases[i][1]),
				"entry");
}

#define RECORD(...) WAKELINE("record", __VA_ARGS__)

TEST(a_pattern_that_cannot_work_is_an_error_with_the_way_out)
{
	test_write_file("notes.txt", "text", 4);
	EXPECT_FAILS(RECORD("-F", "recursee", "--", flow()), 1, "did you mean recurse?");
	EXPECT_FAILS(RECORD("-F", "thrower", "--", workload_path("funcs/unwind")), 1,
		     "did you mean app::thrower");
	EXPECT_FAILS(RECORD("-F", "usleep", "--", flow()), 1, "-F LIBRARY:usleep");
	EXPECT_FAILS(RECORD("-F", "keeps_data", "--", flow()), 1, "keeps data");
	EXPECT_FAILS(RECORD("-F", "leaves", "--", workload_path("funcs/small32")), 1,
		     "a 32-bit file");
	EXPECT_FAILS(RECORD("-F", "./notes.txt:main", "--", flow()), 1, "not an ELF");
	EXPECT_FAILS(RECORD("-F", "libc:", "--", flow()), 2, "BINARY:GLOB");
	EXPECT_FAILS(RECORD("--dry-run", "-a", "-F", "main"), 2, "BINARY:main");
	EXPECT_FAILS(RECORD("-F", "main", "--max-slowdown", "1", "--", flow()), 2, "above 1");
	EXPECT_FAILS(RECORD("-F", "main", "--probe-budget", "lots", "--", flow()), 2, "nor off");
	EXPECT_FAILS(RECORD("--args", "--", flow()), 2, "goes with -F");
	EXPECT_NE(0, access("wakeline.data", F_OK));
}

TEST(a_debug_file_of_another_build_is_refused)
{
	char *program = probed_copy("flow-debuglink");

	EXPECT_FAILS(RECORD("-F", "recurse", "--", program), 1, "it is stripped");
	RUN_OK("cp", workload_path("funcs/flow-fixed"), "flow-debuglink.debug");
	EXPECT_FAILS(RECORD("-F", "recurse", "--", program), 1,
		     "flow-debuglink.debug is of another build");
}

TEST(a_program_behind_a_launcher_is_found_beforehand)
{
	probed_copy("flow-pie");
	EXPECT_CONTAINS(WAKELINE_OK("record", "--dry-run", "-F", "recurse", "--", "sh", "-c",
				    "true;./flow-pie>x")
				.out,
			"flow-pie");
	EXPECT_CONTAINS(
		WAKELINE_OK("record", "--dry-run", "-F", "recurse", "--", "sh", "-c", "true").err,
		"loaded later");
}

/* With no symbols, only the unwind table and the jumps tell a cold part from another function. */
TEST(a_stripped_file_gives_the_same_plans)
{
	struct image *named __autoimage = NULL, *bare __autoimage = NULL;
	struct function_plan *expected, *seen;
	size_t count, compared = 0;
	struct name *names;

	RUN_OK("strip", "-o", "bare", flow());
	ASSERT_EQ(0, image_open(flow(), &named) ?: image_open("bare", &bare));
	names = names_all(image_functions(named), &count);
	for (struct name *name = names; count--; name++) {
		if (clone_suffix(name->raw) ||
		    plan_function(named, name->address, name->size, 0, &expected))
			continue;
		ASSERT_EQ(0, plan_function(bare, name->address, 0, 0, &seen))
		TH_LOG("%s has no plan without symbols", name->raw);
		EXPECT_EQ(expected->entry.address, seen->entry.address);
		EXPECT_EQ(expected->exits->len, seen->exits->len) TH_LOG("%s", name->raw);
		compared += expected->pieces->len > 1;
		plan_destroy(expected);
		plan_destroy(seen);
	}
	EXPECT_LT(0, compared);
}

#define JUMPS(condition, flags)                                                 \
	({                                                                      \
		bool jumps;                                                     \
		__asm__("lea -128(%%rsp), %%rsp; push %1; popf; set" #condition \
			" %0; lea 128(%%rsp), %%rsp"                            \
			: "=q"(jumps)                                           \
			: "r"(flags)                                            \
			: "cc");                                                \
		jumps;                                                          \
	})

TEST(conditions_are_decided_as_the_processor_does)
{
	for (u64 flags = 0; flags < 0x1000; flags++) {
		if (flags & ~0x8c5)
			continue;
		const bool taken[] = { JUMPS(o, flags),	 JUMPS(no, flags), JUMPS(b, flags),
				       JUMPS(ae, flags), JUMPS(e, flags),  JUMPS(ne, flags),
				       JUMPS(be, flags), JUMPS(a, flags),  JUMPS(s, flags),
				       JUMPS(ns, flags), JUMPS(p, flags),  JUMPS(np, flags),
				       JUMPS(l, flags),	 JUMPS(ge, flags), JUMPS(le, flags),
				       JUMPS(g, flags) };

		for (size_t condition = 0; condition < ARRAY_SIZE(taken); condition++)
			EXPECT_EQ(taken[condition], arch_condition_holds(condition, flags));
	}
}

TEST_HARNESS_MAIN
