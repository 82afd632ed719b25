/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A small trace with a little of everything, for the tests of funcs and export.
 * In microseconds:
 *
 *	app/100		main 0-400: fetch 10-130, a timer 150-350, runnable until 360
 *			fetch: read() 15-128, blocked 20-120, runnable until 125
 *	EVIL_COMM/101	EVIL_NAME 0-120, at whose end it wakes app; then asleep
 */
#ifndef TESTS_EXPORT_SAMPLE_H
#define TESTS_EXPORT_SAMPLE_H

#define EVIL_COMM "=1+\"<b>',\033[31m"
#define EVIL_COMM_SHOWN "=1+\"<b>',\\x1b[31m"
#define EVIL_NAME "@</text><script>a;b]]>&\n\xff\xef\xbf\xbf \xc3\xa9"
#define EVIL_NAME_SHOWN "@</text><script>a;b]]>&\\x0a\\xff\xef\xbf\xbf \xc3\xa9"

/* Writes wakeline.data. */
void export_sample_save(void);

#endif
