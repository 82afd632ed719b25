/* SPDX-License-Identifier: GPL-2.0-only */
/* For the tests of -F, and the programs in tests/workloads/funcs/. */
#ifndef TESTS_PROBED_H
#define TESTS_PROBED_H

#include "helpers.h"

/* A private copy of one of them. */
char *probed_copy(const char *name);

/* The row of 'funcs' for a function of the binary with this base name; there must be one. */
json_t *probed_row(json_t *funcs, const char *binary, const char *name);
/* Of all such rows together. */
int64_t probed_calls(json_t *funcs, const char *binary, const char *name);

/* Holds 'funcs' to a workload's lines "calls N NAME". Returns how many names agreed. */
int probed_check_calls(json_t *funcs, const char *binary, const char *output);

/* The nth order to host. Returns whether the function that it calls has a breakpoint. */
int probed_order(struct child *host, int number, const char *text);
/* An order to timing; done counts them. */
void probed_tell(struct child *target, const char *text, int *done);

/* Waits until a recording of running processes, which writes wakeline.data, is live. */
void probed_await_recording(void);

#endif
