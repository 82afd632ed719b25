// SPDX-License-Identifier: GPL-2.0-only
#include "output/format/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "base/text.h"

static FILE *pager;

unsigned int terminal_columns(void)
{
	/* Remembered, because the pager replaces stdout. */
	static int columns = -1;
	struct winsize size = {};

	if (columns < 0) {
		columns = 0;
		if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
			columns = size.ws_col ? size.ws_col : 80;
	}
	return columns;
}

const char *terminal_style(enum style style)
{
	static const char *const codes[] = { "\033[0m",	 "\033[1m",  "\033[2m", "\033[31m",
					     "\033[32m", "\033[33m", "\033[34m" };
	const char *no_color = getenv("NO_COLOR");

	if (!terminal_columns() || (no_color && *no_color) || !g_strcmp0(getenv("TERM"), "dumb"))
		return "";
	return codes[style];
}

void terminal_make_way(void)
{
	struct stat status;

	/* A pipe, too, may well lead to this terminal. */
	if (fstat(STDOUT_FILENO, &status) || !S_ISREG(status.st_mode))
		progress_end();
}

void pager_start(void)
{
	g_autofree char *less = g_find_program_in_path("less");
	const char *command = getenv("PAGER") ?: less;

	terminal_make_way();
	if (pager || !terminal_columns() || !command || !*command)
		return;
	/* Quit at once if it fits, pass colours, leave the text on the screen. */
	setenv("LESS", "FRX", 0);
	fflush(stdout);
	pager = popen(command, "we"); /* NOLINT(cert-env33-c): $PAGER is a shell command */
	if (pager)
		dup2(fileno(pager), STDOUT_FILENO);
}

void pager_stop(void)
{
	if (!pager)
		return;
	fflush(stdout);
	close(STDOUT_FILENO);
	/* Ctrl-C is for the pager, which the shell must not take the terminal from. */
	signal(SIGINT, SIG_IGN);
	pclose(pager);
	pager = NULL;
}

void print_line(const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	g_autofree char *line = text_printable(text);

	puts(line);
}

void print_heading(const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	g_autofree char *line = text_printable(text);

	printf("%s%s%s\n\n", terminal_style(STYLE_BOLD), line, terminal_style(STYLE_PLAIN));
}
