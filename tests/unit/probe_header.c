// SPDX-License-Identifier: GPL-2.0-only
/* probe.h as compilers and other tools see it, and the list verb. Nothing is traced. */
#include "test.h"

static const char *const builds[] = { "shop", "shop-O0", "shop-cxx", "shop-clang", "shop-clangxx" };

static json_t *listed(const char *workload, const char *glob)
{
	return j_get(WAKELINE_JSON("list", workload_path(workload), glob), "binaries.0");
}

TEST(every_compiler_gives_the_same_probes)
{
	for (size_t i = 0; i < sizeof(builds) / sizeof(*builds); i++) {
		json_t *binary = listed(builds[i], "shop:*");
		json_t *order = j_find(binary, "probes", "name", "order");
		char *notes = RUN_OK("readelf", "-n", workload_path(builds[i])).out;

		EXPECT_EQ(7, j_len(binary, "probes"));
		EXPECT_EQ(2, j_int(j_find(binary, "probes", "kind", "counter"), "sites"));
		EXPECT_STREQ("error", j_str(j_find(binary, "probes", "name", "trouble"), "level"));
		EXPECT_STREQ("item", j_str(order, "arguments.0.name"));
		EXPECT_STREQ("string", j_str(order, "arguments.0.type"));
		EXPECT_STREQ("uint64", j_str(order, "arguments.4.type"));
		EXPECT_TRUE(j_bool(order, "semaphore"));
		EXPECT_CONTAINS(notes, "Provider: shop\n    Name: request__begin\n");
	}
}

static struct outcome compile(const char *compiler, const char *body)
{
	char *source = strf("#include <wakeline/probe.h>\n%s\n", body);

	test_write_file("case.c", source, strlen(source));
	return SHELL("%s -O2 -Wall -Wextra -Werror -I%s -c case.c", compiler,
		     source_path("include"));
}

static char *code_of(const char *compiler, const char *body)
{
	struct outcome built = compile(compiler, body);

	if (built.status)
		test_fail("%s", built.err);
	return SHELL_OK("objdump -d --no-show-raw-insn case.o | cut -sf2 | xargs").out;
}

TEST(a_probe_is_one_nop_and_one_below_the_level_is_nothing)
{
	const char *body =
		"void f(int n, const char *s) { WAKELINE_INSTANT(a, b, INFO, (n, n), (s, s)); }";

	EXPECT_STREQ("nop ret\n", code_of("gcc -fcf-protection=none", body));
	EXPECT_STREQ("nop ret\n", code_of("g++ -fcf-protection=none", body));
	EXPECT_STREQ("ret\n", code_of("gcc -fcf-protection=none "
				      "-DWAKELINE_PROBE_LEVEL=WAKELINE_LEVEL_WARNING",
				      body));
	EXPECT_EQ(0, j_len(listed("shop-off", "*"), "probes"));
	EXPECT_CONTAINS(SHELL_OK("echo | %s", workload_path("shop-off")).out, "enabled1=0");
}

TEST(words_that_are_also_macros_stay_words)
{
	code_of("gcc -DDEBUG=1", "void f(void) { WAKELINE_INSTANT(linux, unix, DEBUG); }");
	EXPECT_CONTAINS(RUN_OK("readelf", "-n", "case.o").out, "Provider: linux\n    Name: unix\n");
}

TEST(a_value_that_a_probe_cannot_carry_does_not_compile)
{
	const char *body = "void f(double d) { WAKELINE_COUNTER(a, b, INFO, d); }";

	EXPECT_FAILS(compile("gcc", body), 1, "a probe takes integers");
	EXPECT_FAILS(compile("g++", body), 1, "a probe takes integers");
}

TEST(an_inline_function_in_two_files_is_one_site)
{
	const char *shared =
		"inline __attribute__((noinline)) void f() { WAKELINE_INSTANT(a, b, INFO); }";

	code_of("g++", strf("%s void g() { f(); }", shared));
	RUN_OK("mv", "case.o", "first.o");
	code_of("g++", strf("%s int main() { f(); return WAKELINE_ENABLED(a, b); }", shared));
	SHELL_OK("gcc first.o case.o -o both && ./both");
	EXPECT_EQ(1, j_int(WAKELINE_JSON("list", "both"), "binaries.0.probes.0.sites"));
}

TEST(a_stripped_program_keeps_its_probes_descriptions)
{
	RUN_OK("strip", "-o", "stripped", workload_path("shop"));
	EXPECT_CONTAINS(WAKELINE_OK("list", "stripped").out, "pointer span, string path");
}

TEST(list_shows_other_programs_probes_and_functions)
{
	json_t *binary = listed("sdt_user", "*");
	json_t *values = j_find(binary, "probes", "name", "values");
	char *address =
		SHELL_OK("nm %s | awk '$3 == \"main\" { print $1 }'", workload_path("sdt_user")).out;

	EXPECT_STREQ("int16", j_str(values, "arguments.2.type"));
	EXPECT_STREQ("float64", j_str(values, "arguments.4.type"));
	EXPECT_EQ(strtoll(address, NULL, 16),
		  j_int(j_find(binary, "functions", "name", "main"), "address"));
	EXPECT_EQ(1, j_len(listed("sdt_user", "by-name"), "probes"));
	/* Past the first line: that is the path, which may hold any word. */
	EXPECT_LACKS(strchr(WAKELINE_OK("list", "--probes", workload_path("sdt_user")).out, '\n'),
		     "main");
}

TEST(list_takes_a_running_process)
{
	struct child *shop = SPAWN(workload_path("shop"));

	child_wait_for(shop, "ready");
	EXPECT_CONTAINS(WAKELINE_OK("list", "-p", strf("%d", shop->pid), "shop:*").out,
			"shop:request");
	EXPECT_CONTAINS(WAKELINE_OK("list", "-p", strf("%d", shop->pid), "nanosleep").out,
			"libc.so");
}

TEST(list_explains_bad_input)
{
	test_write_file("notes.txt", "no program", 10);
	EXPECT_FAILS(WAKELINE("list"), 2, "BINARY");
	EXPECT_FAILS(WAKELINE("list", "./missing"), 1, "missing");
	EXPECT_FAILS(WAKELINE("list", "notes.txt"), 1, "ELF");
	EXPECT_FAILS(WAKELINE("list", workload_path("shop"), "absent*"), 1, "nothing matches");
	EXPECT_FAILS(WAKELINE("list", "-p", "4194303"), 1, "no process");
}

static struct outcome dry_run(const char *program, const char *probe)
{
	return WAKELINE("record", "--dry-run", "--probe", probe, "--", program);
}

TEST(a_probe_that_is_not_there_fails_before_the_command_runs)
{
	char *shop = workload_path("shop");

	EXPECT_CONTAINS(dry_run(shop, "shop:[ot]*").out, "  shop:trouble\n");
	EXPECT_FAILS(dry_run(shop, "shop:requets"), 1, "did you mean shop:request?");
	EXPECT_FAILS(dry_run(shop, "nobody:nothing_like_it"), 1, "wakeline list");
	EXPECT_FAILS(dry_run(shop, "shop"), 2, "PROVIDER:NAME");
	EXPECT_FAILS(dry_run(shop, "shop:order(text)"), 2, "not int, str or hex");
	EXPECT_FAILS(WAKELINE("record", "--dry-run", "--probe", "shop:chatter", "--probe-level",
			      "info", "--", shop),
		     1, "has the level debug");
	EXPECT_FAILS(WAKELINE("record", "--probe", "a:b", "--probe-level", "loud", "--", shop), 2,
		     "error, warning, info or debug");
}

TEST(a_note_that_points_into_an_instruction_is_refused)
{
	SHELL_OK("sed 's/770: nop/770: pause/' %s >wrong.h && echo '#include \"wrong.h\"\n"
		 "int main(void) { WAKELINE_INSTANT(a, b, INFO); }' | gcc -xc - -o wrong",
		 source_path("include/wakeline/probe.h"));
	EXPECT_FAILS(dry_run("./wrong", "a:b"), 1, "no nop");
}

TEST_HARNESS_MAIN
