/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TESTS_FD_SETS_H
#define TESTS_FD_SETS_H

/* Fails the case unless the recorded polls and selects are those that syscall_args printed. */
void check_fd_sets(const char *output);

#endif
