// SPDX-License-Identifier: GPL-2.0-only
/* Bundles, checked with tar and binutils. */
#include "test.h"
#include "written/events.h"

/* A trace of one call, by address alone, in a stripped program with a separate debug file. */
static char *make_trace(void)
{
	struct trace_file file = trace_file_create("wakeline.data");
	char *id, *binary;
	u64 address;
	int size;

	SHELL_OK(
		"mkdir gone && cd gone && echo 'void handle(void) {} int main(void) { handle(); }' "
		"> app.c && gcc -g -Wl,--build-id -o app app.c && "
		"objcopy --only-keep-debug app app.debug && "
		"objcopy --strip-all --add-gnu-debuglink=app.debug app");
	id = g_strchomp(SHELL_OK("readelf -n gone/app | sed -n 's/.*Build ID: //p'").out);
	address = strtoull(SHELL_OK("nm gone/app.debug | grep -w handle").out, NULL, 16);
	binary = strf("%s %s", scratch_path("gone/app"), id);
	size = (int)strlen(binary);
	*strrchr(binary, ' ') = '\0';
	trace_file_add(file,
		       EV_DEFINITION(BINARY, 1, .field = { 1 }, .data = binary, .size = size));
	trace_file_add(file, EV_DEFINITION(BINARY, 1, .field = { 2 }, EV_TEXT("/bin/sh\0feed")));
	trace_file_add(file, EV_DEFINITION(BINARY, 1, .field = { 3 }, EV_TEXT("/etc/passwd")));
	trace_file_add(file, EV_DEFINITION(SYMBOL, 1, .symbol = { 1, 1, address }));
	trace_file_add(file, EV_DEFINITION(PROCESS_LIST, 1, EV_TEXT("7 app\n")));
	trace_file_add(file, EV(FUNC_ENTRY, 1, 0, 7, .field = { 1, 8 }));
	trace_file_add(file, EV(FUNC_EXIT, 9, 0, 7, .field = { 1, 8 }));
	trace_file_add(file, EV_DEFINITION(PROCESS_LIST, 9, .field = { 1 }, EV_TEXT("none\n")));
	trace_file_finish(file);
	return id;
}

TEST(a_bundle_holds_the_right_builds_and_reads_where_they_are_gone)
{
	char *id = make_trace();
	char *packed = strf("wakeline-bundle/.build-id/%.2s/%s", id, id + 2);
	json_t *told = WAKELINE_JSON("bundle", "-o", "b.tar.gz");

	EXPECT_EQ(1, j_int(told, "binaries"));
	EXPECT_EQ(1, j_int(told, "debug_files"));
	EXPECT_STREQ("/bin/sh: not the build that was traced", j_str(told, "missing.0"));
	EXPECT_STREQ("/etc/passwd: not an ELF file", j_str(told, "missing.1"));
	SHELL_OK("tar xzf b.tar.gz && cmp gone/app %s && cmp gone/app.debug %s.debug", packed,
		 packed);
	EXPECT_STREQ(
		"7 app\nnone\n",
		SHELL_OK("cd wakeline-bundle; cat processes-before.txt processes-after.txt").out);

	for (const char *const *name = ARGV("b.zip", "b.tar", "b.tar.zst", "b.tar.xz"); *name;
	     name++)
		WAKELINE_OK("bundle", "-o", *name);
	SHELL_OK("rm -r gone wakeline-bundle wakeline.data");
	for (const char *const *name = ARGV("b.tar.gz", "b.zip", "b.tar", "b.tar.zst", "b.tar.xz");
	     *name; name++)
		EXPECT_STREQ("handle",
			     j_str(WAKELINE_JSON("funcs", "-i", *name), "functions.0.name"));
	EXPECT_CONTAINS(WAKELINE_OK("info", "--processes", "-i", "b.zip").out, "7 app");
}

TEST(symbols_and_sysroot_name_addresses_and_convert_keeps_the_names)
{
	make_trace();
	SHELL_OK("cp gone/app.debug . && mkdir -p \"root$PWD\" && mv gone \"root$PWD\"");
	EXPECT_CONTAINS(WAKELINE_OK("dump").out, "function=app+0x");
	EXPECT_CONTAINS(WAKELINE_OK("dump", "--symbols", "app.debug").out, "function=handle");
	WAKELINE_OK("convert", "--sysroot", "root", "-o", "named");
	EXPECT_CONTAINS(WAKELINE_OK("dump", "-i", "named").out, "function=handle");
	EXPECT_EQ(1, j_int(WAKELINE_JSON("bundle", "--sysroot", "root", "-o", "b.tar"),
			   "debug_files"));
	SHELL_OK("tar xOf b.tar --wildcards '*.debug' | cmp - app.debug");
}

TEST(opening_a_bundle_writes_none_of_its_entries)
{
	make_trace();
	SHELL_OK("mkdir -p inner/scratch && cd inner && touch ../planted && ln -s .. link && "
		 "tar cPf ../odd.tar ../planted \"$(dirname \"$PWD\")/planted\" link link/planted "
		 "../wakeline.data && rm link ../planted ../wakeline.data");
	EXPECT_EQ(2, j_int(j_parse(SHELL_OK("cd inner && TMPDIR=$PWD/scratch \"$WAKELINE\" info "
					    "--json -i ../odd.tar")
					   .out),
			   "events"));
	EXPECT_STREQ("./inner\n./inner/scratch\n./odd.tar\n",
		     SHELL_OK("rm -r gone; find . -mindepth 1 | LC_ALL=C sort").out);
}

TEST(what_is_not_a_whole_bundle_gets_a_clear_message)
{
	make_trace();
	SHELL_OK(
		"tar czf other.tar.gz gone && gzip -k wakeline.data && tar cf whole.tar wakeline.data "
		"&& head -c $((512 + $(stat -c %%s wakeline.data) - 8)) whole.tar > cut.tar && "
		"truncate -s 200M zeros && tar cf - zeros wakeline.data | zstd -1 > bomb.tar.zst");
	EXPECT_FAILS(WAKELINE("info", "-i", "other.tar.gz"), 1, "not a bundle");
	EXPECT_EQ(2, j_int(WAKELINE_JSON("info", "-i", "wakeline.data.gz"), "events"));
	EXPECT_FAILS(WAKELINE("info", "-i", "bomb.tar.zst"), 1, "times its size");
	EXPECT_FAILS(WAKELINE("info", "-i", "cut.tar"), 1, "cut off");
	EXPECT_FAILS(WAKELINE("bundle", "-o", "/dev/full"), 1, "No space left");
}

/* The archive's first members, and the same again 2^doublings times, come before the trace. */
static void pack_repeated(const char *name, size_t bytes, int doublings)
{
	SHELL_OK("head -c %zu members.tar | zstd > %s && for i in $(seq %d); do "
		 "cat %s %s > twice && mv twice %s; done && tar c wakeline.data | zstd >> %s",
		 bytes, name, doublings, name, name, name, name);
}

TEST(a_bundle_past_the_limits_is_refused)
{
	make_trace();
	SHELL_OK("touch empty && tar cf members.tar empty");
	pack_repeated("few", 512, 4);
	pack_repeated("many", 512, 17);
	EXPECT_EQ(2, j_int(WAKELINE_JSON("info", "-i", "few"), "events"));
	EXPECT_FAILS(WAKELINE("info", "-i", "many"), 1, "over 100000 entries");

	/* Empty members, each with a header of 100 kB. */
	SHELL_OK("tar c -b 1 --format=pax --pax-option=\"comment:=$(printf %%0100000d 0)\" empty | "
		 "head -c -1024 > members.tar");
	pack_repeated("headers", 1 << 20, 11);
	EXPECT_FAILS(WAKELINE("info", "-i", "headers"), 1, "times its size");

	SHELL_OK(
		"truncate -s 100G hole && echo >> hole && tar cSf sparse.tar hole wakeline.data && rm hole && "
		"tar c wakeline.data | gzip | gzip > layers");
	EXPECT_FAILS(WAKELINE("info", "-i", "sparse.tar"), 1, "times its size");
	EXPECT_FAILS(WAKELINE("info", "-i", "layers"), 1, "unpack it first");
}

TEST_HARNESS_MAIN
