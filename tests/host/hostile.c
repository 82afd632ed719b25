// SPDX-License-Identifier: GPL-2.0-only
/* Root records among other users' links, and programs that are out to trip it. */
#include <elf.h>
#include <glib.h>
#include <sys/stat.h>

#include "recorded/probed.h"
#include "recorded/recording.h"
#include "test.h"

#define TRACE "wakeline.data"
#define NOBODY 65534

static void plant_link(const char *target, const char *name)
{
	if (symlink(target, name) || lchown(name, NOBODY, NOBODY))
		test_fail("%s: %m", name);
}

TEST(no_output_follows_another_users_link_or_goes_into_their_pipe)
{
	struct puppet *puppet = puppet_start(NULL);

	use_private_sessions();
	WAKELINE_OK("record", "--", "true");
	WAKELINE_OK("start", "-p", puppet->pid, "-o", "session.data");
	SHELL_OK("mkdir victim && echo precious > victim/file && ln -s way mine && "
		 "ln -s link my-link && mkfifo pipe && chown %d pipe",
		 NOBODY);
	plant_link("victim/file", "link");
	plant_link("victim", "way");
	plant_link("/dev/null", "device");

	for (const char *const *verb =
		     ARGV("record -d 1ms -p $0 -o", "snapshot -o", "convert -o", "bundle -o",
			  "report --html", "export --format csv -o", "export --format sqlite -o",
			  "start --session other -p $0 -o");
	     *verb; verb++)
		for (const char *const *path = ARGV("link", "way/file", "way/new", "mine/file",
						    "my-link", "device", "pipe");
		     *path; path++)
			EXPECT_FAILS(RUN("sh", "-c", strf("\"$WAKELINE\" %s %s", *verb, *path),
					 puppet->pid),
				     1, "another user's");

	/* The names that a recording goes on to use are replaced, whoever's they are. */
	plant_link("victim/file", TRACE ".old");
	WAKELINE_OK("record", "--", "true");
	WAKELINE_OK("stop");
	EXPECT_STREQ("file\nprecious\n", SHELL_OK("ls -A victim; cat victim/file").out);
}

TEST(an_output_may_be_behind_ones_own_link_or_be_a_descriptor)
{
	struct stat file;

	SHELL_OK("mkdir real && ln -s real mine && ln -s /proc/self/fd/3 descriptor");
	WAKELINE_OK("record", "-o", "mine/t", "--", "true");
	WAKELINE_OK("export", "-i", "real/t", "-o", "mine/t.sqlite");
	SHELL_OK("\"$WAKELINE\" record -o descriptor -- true 3> first && test -L descriptor && "
		 "\"$WAKELINE\" convert -i first -o /dev/fd/1 | cat > second");
	EXPECT_EQ(1, syscall_count("second", "exit_group"));

	setenv("SUDO_UID", "65534", 1);
	setenv("SUDO_GID", "65534", 1);
	WAKELINE_OK("bundle", "-i", "first", "-o", "b.tar");
	ASSERT_EQ(0, stat("b.tar", &file));
	EXPECT_EQ(NOBODY, file.st_uid);
	EXPECT_EQ(0600, file.st_mode & 0777);
}

TEST(session_files_go_only_where_no_other_user_has_a_say)
{
	struct puppet *puppet = puppet_start(NULL);

	SHELL_OK("mkdir victim theirs open run && chown %d theirs && chmod 777 open", NOBODY);
	plant_link("victim", "way");
	for (const char *const *place = ARGV("way", "way/run", "theirs", "open"); *place; place++) {
		setenv("WAKELINE_SESSION_DIR", scratch_path(*place), 1);
		EXPECT_FAILS(WAKELINE("start", "-p", puppet->pid), 1, "user");
		EXPECT_FAILS(WAKELINE("stop"), 1, "user");
	}
	use_private_sessions();
	plant_link("../victim/log", "run/default.log");
	EXPECT_FAILS(WAKELINE("start", "-p", puppet->pid), 1, "cannot create");
	EXPECT_EQ(0, rmdir("victim"));
}

/* The loader reads nothing from here on, so the program still runs. */
static size_t end_of_segments(const char *bytes)
{
	const Elf64_Ehdr *header = (const void *)bytes;
	const Elf64_Phdr *segments = (const void *)(bytes + header->e_phoff);
	size_t end = 0;

	for (int i = 0; i < header->e_phnum; i++)
		end = MAX(end, segments[i].p_offset + segments[i].p_filesz);
	return end;
}

TEST(a_running_program_with_damaged_symbols_and_debug_information_is_recorded)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	size_t size, named = 0;
	const char *whole = test_read_file(workload_path("puppet"), &size);

	for (int round = 0; round < 8; round++) {
		g_autofree char *bytes = g_memdup2(whole, size);
		char *program = strf("./damaged%d", round);
		struct outcome run;

		for (int i = 0; i < 1 << round; i++)
			bytes[g_rand_int_range(random, end_of_segments(whole), size)] =
				g_rand_int(random);
		test_write_file(program, bytes, size);
		chmod(program, 0755);
		run = SHELL_OK("echo request 1 | \"$WAKELINE\" record --stacks --heap -- %s",
			       program);
		EXPECT_CONTAINS(run.out, "done1=1");
		EXPECT_TRUE(j_bool(WAKELINE_JSON("info"), "complete"));
		named += !!strstr(WAKELINE_OK("dump", "--all", "-e", "symbol").out, "request");
	}
	EXPECT_LT(0, named);
}

/* The workload writes through whatever has the name of its map. */
static char *symbols_with_map(const char *preparation)
{
	struct outcome run =
		WAKELINE_OK("record", "--stacks", "--", "sh", "-c",
			    strf("map=/tmp/perf-$$.map; %s; exec \"$0\" jit", preparation),
			    workload_path("funcs/timing"));

	unlink(truth_str(run.out, "map"));
	return WAKELINE_OK("dump", "--all", "-e", "symbol").out;
}

TEST(a_perf_map_that_is_a_link_to_another_file_is_not_read)
{
	EXPECT_CONTAINS(symbols_with_map("touch $map"), "render app.js");
	EXPECT_LACKS(symbols_with_map("ln -s \"$PWD/secret\" $map"), "render app.js");
	EXPECT_CONTAINS(test_read_file("secret", NULL), "JS:*render");
}

TEST_HARNESS_MAIN
