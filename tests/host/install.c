// SPDX-License-Identifier: GPL-2.0-only
/* What gets installed works away from the source tree. */
#include "test.h"

static void expect_it_explains_a_sleep(const char *wakeline)
{
	json_t *path;

	RUN_OK(wakeline, "record", "--", "sleep", "0.2");
	path = j_parse(RUN_OK(wakeline, "path", "--json").out);
	if (j_int(path, "by_state.timer") + j_int(path, "by_state.unknown") < 150000000)
		test_fail("%s does not show the sleep", wakeline);
}

static void make_target(const char *arguments)
{
	SHELL_OK("MAKEFLAGS= make -s -C '%s' %s", source_path(""), arguments);
}

TEST(make_install_gives_a_program_with_its_pages_and_completion)
{
	char *root = scratch_path("stage/opt/w");
	char *where = strf("PREFIX=/opt/w DESTDIR=%s", scratch_path("stage"));
	char *complete =
		strf(". %s/share/bash-completion/completions/wakeline; COMP_WORDS=(\"$@\"); "
		     "COMP_CWORD=$(($# - 1)); _wakeline $1 ${@: -1} ${@: -2:1}; "
		     "echo ${COMPREPLY[*]}",
		     root);
	char *wakeline = strf("%s/bin/wakeline", root);
	struct outcome page;

	make_target(strf("install %s", where));
	expect_it_explains_a_sleep(wakeline);

	page = SHELL_OK("groff -man -ww -Tutf8 -P-cbou %s/share/man/man1/*", root);
	EXPECT_STREQ("", page.err);
	EXPECT_CONTAINS(page.out, "wakeline-snapshot");
	EXPECT_CONTAINS(page.out, "--wakeups-only");
	EXPECT_STREQ("record\n", RUN_OK("bash", "-c", complete, "-", wakeline, "rec").out);
	EXPECT_STREQ("--wakeups-only\n",
		     RUN_OK("bash", "-c", complete, "-", wakeline, "path", "--wak").out);
	SHELL_OK("zsh -n %s/share/zsh/vendor-completions/_wakeline", root);
	SHELL_OK("echo '#include <wakeline/probe.h>' | gcc -fsyntax-only -xc - "
		 "$(PKG_CONFIG_SYSROOT_DIR=stage PKG_CONFIG_PATH=%s/share/pkgconfig "
		 "pkg-config --cflags wakeline)",
		 root);

	make_target(strf("uninstall %s", where));
	EXPECT_STREQ("", RUN_OK("find", "stage", "-type", "f").out);
}

TEST(the_package_holds_a_working_program_and_names_its_libraries)
{
	char *package;

	make_target("deb");
	package = SHELL_OK("printf %%s '%s'/wakeline_*.deb", build_path("")).out;
	RUN_OK("dpkg-deb", "-x", package, "root");
	expect_it_explains_a_sleep("root/usr/bin/wakeline");
	EXPECT_CONTAINS(RUN_OK("dpkg-deb", "-f", package, "Depends").out, "libbpf1");
	/* A host that only records does without the importers' and the viewer's. */
	EXPECT_LACKS(RUN_OK("dpkg-deb", "-f", package, "Depends").out, "babeltrace");
	EXPECT_CONTAINS(RUN_OK("dpkg-deb", "-f", package, "Recommends").out, "libbabeltrace2-0");
	EXPECT_CONTAINS(SHELL_OK("dpkg-deb -c '%s'/wakeline-dkms_*.deb", build_path("")).out,
			"/dkms.conf");
}

TEST_HARNESS_MAIN
