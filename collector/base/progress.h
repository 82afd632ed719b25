/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One line on stderr, such as "reading: 42%, 3 s", for work that has taken over a second. Nothing
 * is ever written unless stderr is a terminal. A thread of its own draws it, so it goes on while
 * the work is blocked.
 */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

/* From the main thread. what must outlive the work. Ending twice is harmless. */
void progress_begin(const char *what);
void progress_end(void);

/* Any thread may call these, whether or not work has begun. */
void progress_next(const char *what);
/* The fraction of this step that is done; at 1 only the time is shown. */
void progress_set(double done);
/* Takes the line away until its next update, so that another can be printed. */
void progress_hide(void);

#endif
