// SPDX-License-Identifier: GPL-2.0-only
/* Names for addresses, held against what binutils say of the same files. */
#include "image_reading.h"
#include "recorded/probed.h"
#include "symbols/namer.h"
#include "symbols/unwind.h"
#include "test.h"

static char *built(const char *name)
{
	return workload_path(strf("funcs/%s", name));
}

static u64 address_of(const char *program, const char *name)
{
	return strtoull(SHELL_OK("nm %s | grep ' %s$'", built(program), name).out, NULL, 16);
}

static struct image *opened(const char *path)
{
	struct image *image;

	MUST(image_open(path, &image));
	return image;
}

static const char *name_at(struct names *names, u64 address)
{
	struct name *name = names_at(names, address);

	return name ? names_readable(names, name) : "";
}

TEST(every_kind_of_debug_information_gives_the_same_names)
{
	struct image *plain __autoimage = opened(built("flow-pie"));
	const char *id = image_build_id(plain);
	u64 address = address_of("flow-pie", "recurse");

	EXPECT_CONTAINS(RUN_OK("readelf", "-n", built("flow-pie")).out, strf("Build ID: %s\n", id));
	SHELL_OK(
		"strip -o by-id %s && mkdir -p debug/.build-id/%.2s && cp %s debug/.build-id/%.2s/%s.debug",
		built("flow-pie"), id, built("flow-debuglink.debug"), id, id + 2);
	setenv("WAKELINE_DEBUG_DIR", scratch_path("debug"), 1);
	for (const char *const *path = ARGV(built("flow-pie"), "by-id"); *path; path++) {
		struct image *image __autoimage = opened(*path);
		const char *file = "";
		u32 line = 0;

		EXPECT_STREQ("recurse", name_at(image_functions(image), address + 1));
		EXPECT_TRUE(image_source_line(image, address, &file, &line));
		EXPECT_CONTAINS(
			SHELL_OK("addr2line -e %s %" PRIx64, built("flow-pie"), address).out,
			strf("%s:%u\n", file, line));
	}
	unsetenv("WAKELINE_DEBUG_DIR");
	for (const char *const *name = ARGV("flow-debuglink", "flow-mini"); *name; name++) {
		struct image *image __autoimage = opened(built(*name));

		EXPECT_STREQ("recurse", name_at(image_functions(image), address));
	}
}

TEST(an_address_outside_every_function_has_no_name)
{
	struct names *names = names_create();

	names_add(names, &(struct name){ 0x100, 0x100, "__outer_alias" });
	names_add(names, &(struct name){ 0x100, 0x100, "outer" });
	names_add(names, &(struct name){ 0x120, 0x10, "inner" });
	names_add(names, &(struct name){ 0x300, 0, "label" });
	EXPECT_STREQ("", name_at(names, 0xff));
	EXPECT_STREQ("inner", name_at(names, 0x12f));
	EXPECT_STREQ("outer", name_at(names, 0x130));
	EXPECT_STREQ("", name_at(names, 0x200));
	EXPECT_STREQ("label", name_at(names, 0x300));
	EXPECT_STREQ("", name_at(names, 0x301));
	names_destroy(names);
}

TEST(names_read_as_their_authors_wrote_them)
{
	static const char *const cases[][2] = {
		{ "parse.isra.0.cold", "parse" },
		{ "_ZN3app7throwerEi.cold", "app::thrower" },
		{ "_Z4nameB5cxx11v", "name" },
		{ "_ZN8generics7Counter4bump17h0123456789abcdefE.llvm.123",
		  "generics::Counter::bump" },
		{ "_RNvCs1234_7mycrate3foo", "mycrate::foo" },
		{ "app::Box<int>::get() const", "app::Box<int>::get" },
		{ "app::call(void (*)(int)) [clone .cold]", "app::call" },
		{ "main.(*Server).Serve", "main.(*Server).Serve" },
		{ "_Z", "_Z" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		g_autofree char *name = readable_name(cases[i][0]);

		EXPECT_STREQ(cases[i][1], name);
	}
}

TEST(nm_output_is_read_however_it_was_made_and_saved)
{
	u64 address = address_of("unwind", "_ZN3app7throwerEi");

	for (const char *const *how = ARGV("nm $0", "nm -C $0", "nm -CS $0", "nm -A -l $0",
					   "nm $0 | sed 's/$/\\r/;G'",
					   "printf '\\357\\273\\277'; nm $0 | grep throwerEi$",
					   "nm -C $0 | iconv -t UTF-16");
	     *how; how++) {
		struct names *names = names_create();

		RUN_OK("sh", "-c", strf("(%s) > map", *how), built("unwind"));
		EXPECT_EQ(0, names_read_nm(names, "map"));
		EXPECT_STREQ("app::thrower", name_at(names, address)) TH_LOG("%s", *how);
		names_destroy(names);
	}
}

/* What a trace's unnamed address in /opt/app/flow is called, and any note. */
static char *named_later(const char *file, const char *sysroot, const char *build_id, u64 address)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	struct catalog *catalog = catalog_create();
	char *strings = strf("/opt/app/flow%c%s", 0, build_id), *result;
	struct event ev =
		event_definition(WL_EV_BINARY, 0, strings, strlen(strings) + 1 + strlen(build_id));
	struct namer *namer = NULL;
	int err;

	if (file)
		g_ptr_array_add(files, (void *)file);
	err = namer_create(files, sysroot, &namer);
	if (!err)
		namer_attach(namer, catalog);
	ev.binary.id = 1;
	catalog_update(catalog, &ev);
	ev = event_definition(WL_EV_SYMBOL, 0, "", 0);
	ev.symbol = (struct wl_symbol){ .id = 1, .binary = 1, .address = address };
	catalog_update(catalog, &ev);
	result = strf("%s%s", namer ? catalog_symbol(catalog, 0, 1)->name : failure(err),
		      catalog->notes->len ? strf("; %s", (char *)catalog->notes->pdata[0]) : "");
	catalog_destroy(catalog);
	namer_destroy(namer);
	return result;
}

TEST(a_reader_names_addresses_from_the_right_build_only)
{
	struct image *image __autoimage = opened(built("flow-pie"));
	u64 address = address_of("flow-pie", "recurse");
	const char *id = image_build_id(image);

	SHELL_OK(
		"nm %s > names.txt; mkdir -p root/opt/app; cp %s root/opt/real; ln -s /opt/real root/opt/app/flow; echo hello > notes",
		built("flow-pie"), built("flow-pie"));
	EXPECT_STREQ("recurse", named_later(built("flow-pie"), NULL, id, address + 4));
	EXPECT_STREQ("recurse", named_later(NULL, "root", id, address + 4));
	EXPECT_STREQ("recurse", named_later("names.txt", NULL, id, address));
	EXPECT_STREQ(strf("flow+0x%" PRIx64, address + 4),
		     named_later("names.txt", NULL, id, address + 4));
	EXPECT_CONTAINS(named_later(built("flow-lld"), NULL, id, address),
			strf("flow+0x%" PRIx64 "; ", address));
	EXPECT_CONTAINS(named_later(NULL, "root", "0123", address), "had build id 0123");
	EXPECT_CONTAINS(named_later("notes", NULL, id, address),
			"neither an ELF file nor the output of nm");
	EXPECT_CONTAINS(named_later("absent", NULL, id, address), "No such file");
	EXPECT_CONTAINS(named_later(NULL, "absent", id, address), "--sysroot absent");
}

TEST(a_string_table_without_its_last_nul_is_not_read_past)
{
	u64 address = address_of("flow-pie", "recurse");

	for (const char *const *how = ARGV("none", "zlib", "zlib-gnu"); *how; how++) {
		struct image *image __autoimage = NULL;
		const char *file = "";
		size_t size;
		u32 line;

		SHELL_OK("objcopy --dump-section .debug_line_str=old %s copy && "
			 "tr -c x x < old > new && "
			 "objcopy --update-section .debug_line_str=new copy && "
			 "objcopy --compress-debug-sections=%s copy",
			 built("flow-pie"), *how);
		test_read_file("new", &size);
		image = opened("copy");
		ASSERT_TRUE(image_source_line(image, address, &file, &line));
		EXPECT_GT(size, strlen(strrchr(file, '/') + 1));
		image_read_everything(image, 60);
	}
}

TEST(debug_information_that_dwz_moved_is_found_but_no_pipe_is_opened)
{
	u64 address = address_of("flow-pie", "recurse");
	struct signature expected, found;
	struct image *image = opened(built("flow-pie"));

	ASSERT_TRUE(image_signature(image, address, &expected));
	ASSERT_LT(0, expected.nr_parameters);
	image_unref(image);
	SHELL_OK("cp %s one && cp one two && dwz -m shared one two", built("flow-pie"));
	image = opened("one");
	EXPECT_TRUE(image_signature(image, address, &found));
	EXPECT_EQ(0, memcmp(&expected, &found, sizeof(found)));
	image_unref(image);

	/* Opening it would wait for a writer. */
	SHELL_OK("rm shared && mkfifo shared");
	image = opened("one");
	EXPECT_LT(0, image_read_everything(image, 60));
	image_unref(image);
}

TEST(debug_information_that_unpacks_to_far_more_than_the_file_is_left_alone)
{
	u64 address = address_of("flow-pie", "recurse");

	for (const char *const *how = ARGV("zlib", "zlib-gnu"); *how; how++) {
		struct image *image __autoimage = NULL;
		const char *file;
		u32 line;

		SHELL_OK(
			"truncate -s 80M zeros && objcopy --add-section .debug_macro=zeros %s big && "
			"objcopy --compress-debug-sections=%s big",
			built("flow-pie"), *how);
		image = opened("big");
		EXPECT_FALSE(image_source_line(image, address, &file, &line));
		EXPECT_STREQ("recurse", name_at(image_functions(image), address));
	}
}

TEST(debug_information_may_nest_deeper_than_the_stack)
{
	/* A unit with 200,000 lexical blocks inside each other, and then its function. */
	static const char source[] =
		".text; .globl _start; .type _start, @function; _start: ret; .size _start, 1\n"
		".section .debug_abbrev\n"
		".byte 1, 0x11, 1, 0x11, 1, 0x12, 0xb, 0, 0\n"
		".byte 2, 0x0b, 1, 0, 0\n"
		".byte 3, 0x2e, 0, 0x11, 1, 0x12, 0xb, 0, 0, 0\n"
		".section .debug_info; .long 2f - 1f; 1: .short 4; .long 0; .byte 8\n"
		".byte 1; .quad _start; .byte 1; .fill 200000, 1, 2; .fill 200000, 1, 0\n"
		".byte 3; .quad _start; .byte 1, 0; 2:\n";
	struct image *image __autoimage = NULL;
	struct signature signature;

	test_write_file("deep.s", source, strlen(source));
	RUN_OK("gcc", "-nostdlib", "-static", "-o", "deep", "deep.s");
	image = opened("deep");
	EXPECT_TRUE(image_signature(image, image_entry_point(image), &signature));
}

static bool can_unwind(const char *directives, bool has_sections)
{
	char *source = strf(".text; .globl _start; _start: .cfi_startproc; %s; ret; .cfi_endproc\n",
			    directives);
	struct image *image __autoimage = NULL;
	struct unwind_rule *rule;
	size_t size;
	Elf64_Ehdr *file;

	test_write_file("frame.s", source, strlen(source));
	RUN_OK("gcc", "-nostdlib", "-static", "-Wl,--eh-frame-hdr", "-o", "frame", "frame.s");
	file = (void *)test_read_file("frame", &size);
	if (!has_sections)
		file->e_shoff = file->e_shnum = file->e_shstrndx = 0;
	test_write_file("frame", file, size);
	image = opened("frame");
	rule = unwind_rule_create(image, image_entry_point(image));
	unwind_rule_destroy(rule);
	return rule;
}

/* Small enough for libdw to accept them, so that only the guard makes the difference. */
TEST(an_unwind_table_that_asks_for_ever_more_memory_is_not_used)
{
	for (int has_sections = 0; has_sections <= 1; has_sections++) {
		EXPECT_TRUE(can_unwind(".cfi_undefined 100; .cfi_remember_state", has_sections));
		EXPECT_FALSE(can_unwind(".cfi_undefined 100000", has_sections));
		EXPECT_FALSE(can_unwind(".rept 1000; .cfi_remember_state; .endr", has_sections));
		EXPECT_TRUE(can_unwind(".rept 1000; .cfi_remember_state; .cfi_restore_state; .endr",
				       has_sections));
	}
}

TEST(a_name_that_would_demangle_without_end_stays_as_it_is)
{
	g_autoptr(GString) doubling = g_string_new("_Z1f1AIiiE");
	const char *counting = "_RC1aIC1aFGzzzzzzzzzz_EuE";
	g_autofree char *cxx = NULL, *rust = readable_name(counting);

	/* Each parameter is A<P, P>, where P is the one before it. */
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		g_string_append_printf(doubling, "S_IS%c_S%c_E", *digit, *digit);
	cxx = readable_signature(doubling->str);
	EXPECT_STREQ(doubling->str, cxx);
	EXPECT_STREQ(counting, rust);
	g_free(cxx);
	cxx = readable_signature("_Z1f1AIiiES_IS0_S0_E");
	EXPECT_STREQ("f(A<int, int>, A<A<int, int>, A<int, int> >)", cxx);
}

TEST(a_damaged_file_is_refused_or_read_as_far_as_it_goes)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	size_t refused = 0, planned = 0, size;

	for (const char *const *name = ARGV("flow-pie", "flow-mini", "goroutines-stripped"); *name;
	     name++) {
		const char *whole = test_read_file(built(*name), &size);

		for (int round = 0; round < (size > 1 << 20 ? 20 : 200); round++) {
			g_autofree char *bytes = g_memdup2(whole, size);
			struct image *image __autoimage = NULL;

			/* Anywhere; among the headers at the start; among those at the end. */
			for (int i = 0; i < 30; i++) {
				size_t at = g_rand_int_range(random, 0, round % 3 ? 2048 : size);

				bytes[round % 3 == 2 ? size - 1 - at : at] = g_rand_int(random);
			}
			test_write_file("damaged", bytes,
					round % 10 ? size : g_rand_int_range(random, 0, size));
			if (image_open("damaged", &image))
				refused++;
			else
				planned += image_read_everything(image, 60);
		}
	}
	EXPECT_LT(0, refused);
	EXPECT_LT(0, planned);
}

TEST_HARNESS_MAIN
