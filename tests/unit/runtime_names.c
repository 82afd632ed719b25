// SPDX-License-Identifier: GPL-2.0-only
/* Perf maps, and CPython's texts, lines and versions. */
#include "capture/runtimes/python_codes.h"
#include "symbols/perf_map.h"
#include "symbols/python.h"
#include "test.h"

#define PYTHON "/usr/bin/python3"

static const char *label_at(const struct perf_map *map, u64 address)
{
	const struct jit_code *code = perf_map_find(map, address);

	return code ? code->label : "";
}

TEST(a_perf_map_is_followed_as_it_grows_and_new_code_replaces_all_that_it_overlaps)
{
	struct perf_map *map = perf_map_create();
	int fd __autoclose = open("perf.map", O_RDWR | O_CREAT, 0600);

	dprintf(fd, "7f00 20 first one\nnonsense\n7f20 20 second\n0x7f40 0x10 ha");
	EXPECT_TRUE(perf_map_read(map, fd));
	EXPECT_STREQ("first one", label_at(map, 0x7f1f));
	EXPECT_STREQ("", label_at(map, 0x7f40));
	EXPECT_FALSE(perf_map_read(map, fd));
	dprintf(fd, "lf\r\n7f18 10 across\nffffffffffffffff 2 wraps\n7f40 0 empty\n");
	perf_map_read(map, fd);
	EXPECT_STREQ("half", label_at(map, 0x7f40));
	EXPECT_STREQ("across", label_at(map, 0x7f27));
	EXPECT_STREQ("", label_at(map, 0x7f00));
	EXPECT_STREQ("", label_at(map, 0x7f30));
	EXPECT_STREQ("", label_at(map, UINT64_MAX));
	perf_map_destroy(map);
}

TEST(one_that_is_written_anew_is_read_anew)
{
	struct perf_map *map = perf_map_create();
	int fd __autoclose = open("perf.map", O_RDWR | O_CREAT, 0600);

	dprintf(fd, "100 10 freed\n");
	perf_map_read(map, fd);
	lseek(fd, 0, SEEK_SET);
	dprintf(fd, "200 10 newer\n300 10 newest\n");
	perf_map_read(map, fd);
	EXPECT_STREQ("", label_at(map, 0x100));
	EXPECT_STREQ("newer", label_at(map, 0x200));
	perf_map_destroy(map);
}

static void run_code(struct perf_map *map, u64 address, u32 symbol)
{
	perf_map_find(map, address)->symbol = symbol;
	perf_map_find(map, address)->has_run = true;
}

static void write_anew(struct perf_map *map, int fd, const char *lines)
{
	MUST(ftruncate(fd, 0));
	perf_map_read(map, fd);
	dprintf(fd, "%s", lines);
	perf_map_read(map, fd);
}

TEST(a_name_is_doubtful_if_it_was_used_and_the_next_map_has_other_code_there)
{
	struct perf_map *map = perf_map_create();
	int fd __autoclose = open("perf.map", O_RDWR | O_CREAT | O_APPEND, 0600);

	write_anew(map, fd, "100 10 stays\n200 10 replaced\n300 10 freed\n400 10 idle\n");
	for (u32 symbol = 1; symbol <= 3; symbol++)
		run_code(map, symbol * 0x100, symbol);
	write_anew(map, fd, "100 10 stays\n208 10 newer\n400 10 newest\n");
	EXPECT_EQ(2, perf_map_take_doubtful(map));
	EXPECT_EQ(0, perf_map_take_doubtful(map));
	EXPECT_EQ(1, perf_map_find(map, 0x100)->symbol);
	EXPECT_EQ(0, perf_map_find(map, 0x208)->symbol);

	/* Each of its samples lies between two maps that had it. */
	write_anew(map, fd, "100 10 other\n");
	EXPECT_EQ(0, perf_map_take_doubtful(map));

	/* A map that grows says when its code was replaced. */
	run_code(map, 0x100, 4);
	dprintf(fd, "100 10 appended\n");
	perf_map_read(map, fd);
	EXPECT_EQ(0, perf_map_take_doubtful(map));
	perf_map_destroy(map);
}

static void send_code(struct python_codes *codes, u64 id)
{
	python_codes_add(codes, &(struct wl_python_code){ id, 1, 1, 1, 1, 1 }, (const u8 *)"nf", 2,
			 true);
}

TEST(python_code_is_forgotten_only_once_the_kernel_would_send_it_again)
{
	const u64 in_own_slot = 0x102, same_slot = 1ULL << 32, ousted = 2, in_use = same_slot + 2;
	struct python_codes *codes = python_codes_create();

	send_code(codes, in_own_slot);
	for (u64 i = 0; i < 4 * WL_PYTHON_CODE_SLOTS; i++) {
		send_code(codes, ousted + i * same_slot);
		ASSERT_TRUE(!i || python_codes_find(codes, in_use));
	}
	EXPECT_TRUE(python_codes_find(codes, in_own_slot));
	EXPECT_FALSE(python_codes_find(codes, ousted));
	python_codes_destroy(codes);
}

TEST(python_code_that_the_collector_read_gives_way_to_any_later_reading)
{
	static const struct {
		const char *texts;
		bool is_from_kernel;
		const char *name;
	} steps[] = { { "af", false, "a" },
		      { "bf", false, "b" },
		      { "cf", true, "c" },
		      { "df", false, "c" } };
	struct python_codes *codes = python_codes_create();

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		python_codes_add(codes, &(struct wl_python_code){ 6, 1, 1, 1, 1, 1 },
				 (const u8 *)steps[i].texts, 2, steps[i].is_from_kernel);
		EXPECT_STREQ(steps[i].name, python_codes_find(codes, 6)->name);
	}
	python_codes_destroy(codes);
}

TEST(labels_become_a_name_a_file_and_a_line)
{
	static const char *const cases[][2] = {
		{ "JS:*render /srv/app.js:7:16", "render|/srv/app.js|7" },
		{ "LazyCompile:~größe /my srv/é.js:12", "größe|/my srv/é.js|12" },
		{ "JS:^get size node:internal/util:3:4", "get size|node:internal/util|3" },
		{ "JS:~ file:///srv/a.mjs:1:1", "(anonymous)|file:///srv/a.mjs|1" },
		{ "Eval:~ :1:1", "(anonymous)||1" },
		{ "JS:", "(anonymous)||0" },
		{ "RegExp:^secret$", "(regular expression)||0" },
		{ "Builtin:ArrayMap", "Builtin:ArrayMap||0" },
		{ "int[] shop.Cart$Item.total(java.util.List, int)", "shop.Cart$Item.total||0" },
		{ "void Main.<init>()", "Main.<init>||0" },
		{ "StubRoutines (1)", "StubRoutines (1)||0" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct jit_name name = jit_name_parse(cases[i][0]);

		EXPECT_STREQ(cases[i][1], strf("%s|%s|%u", name.function, name.file, name.line));
		jit_name_release(&name);
	}
}

TEST(pythons_strings_of_each_width_become_utf8)
{
	EXPECT_STREQ("größe", python_text((const u8 *)"gr\xf6\xdf\x65", 5, 1));
	EXPECT_STREQ("生成", python_text((const u8 *)(u16[]){ 0x751f, 0x6210 }, 4, 2));
	EXPECT_STREQ("a𠀀", python_text((const u8 *)(u32[]){ 'a', 0x20000 }, 8, 4));
	/* A byte of a file's name, and half of a pair. */
	EXPECT_STREQ("\xff\uFFFD", python_text((const u8 *)(u16[]){ 0xdcff, 0xd800 }, 4, 2));
}

/* Python prints the table of each function in a module of its own, and what it makes of it. */
TEST(lines_are_those_that_python_gives)
{
	static const char script[] = "import argparse\n"
				     "def show(code):\n"
				     " print(code.co_firstlineno, bytes(code.co_linetable).hex(),\n"
				     "       *(line or 0 for line, *_ in code.co_positions()))\n"
				     " for inner in code.co_consts:\n"
				     "  if type(inner) is type(code): show(inner)\n"
				     "show(compile(open(argparse.__file__).read(), '', 'exec'))\n";
	char **functions = g_strsplit(g_strchomp(RUN_OK(PYTHON, "-c", script).out), "\n", -1);

	ASSERT_GT(g_strv_length(functions), 100);
	for (; *functions; functions++) {
		char **words = g_strsplit(*functions, " ", -1);
		size_t size = strlen(words[1]) / 2;
		u8 *table = g_malloc(size);

		for (size_t i = 0; i < size; i++)
			table[i] = g_ascii_xdigit_value(words[1][2 * i]) << 4 |
				   g_ascii_xdigit_value(words[1][2 * i + 1]);
		for (u64 i = 0; words[2 + i]; i++)
			ASSERT_EQ(strtoul(words[2 + i], NULL, 10),
				  python_line(table, size, strtoul(words[0], NULL, 10), 2 * i));
	}
}

/* What python_layout() makes of Debian's Python with this word of a variable changed. */
static int layout_with(const char *variable, u64 offset, u32 word)
{
	char *path = private_copy(PYTHON);
	int fd __autoclose = open(path, O_WRONLY);
	struct image *image __autoimage = NULL, *changed __autoimage = NULL;

	MUST(image_open(path, &image));
	if (!image_file_offset(image, image_exported(image, variable) + offset, &offset) ||
	    pwrite(fd, &word, sizeof(word), offset) != sizeof(word))
		test_fail("%s cannot be changed", variable);
	MUST(image_open(path, &changed));
	return python_layout(changed, &(struct wl_python){});
}

TEST(a_python_that_is_not_known_is_refused)
{
	EXPECT_EQ(0, layout_with("Py_Version", 0, 0x030b09f0));
	EXPECT_ERROR(layout_with("Py_Version", 0, 0x036300f0), -EOPNOTSUPP, "it is Python 3.99");
	EXPECT_ERROR(layout_with("Py_Version", 0, 0x030b00b1), -EOPNOTSUPP, "pre-release");
	EXPECT_ERROR(layout_with("Py_Version", 0, 0x030d00f0), -EOPNOTSUPP, "does not list");
	EXPECT_ERROR(layout_with("PyCode_Type", 32, 200), -EOPNOTSUPP, "not laid out");
}

TEST_HARNESS_MAIN
