/* SPDX-License-Identifier: GPL-2.0-only */
/* The events of a small machine that does things at random, as a fallible tracer records them. */
#ifndef TESTS_RANDOM_MACHINE_H
#define TESTS_RANDOM_MACHINE_H

#include "trace/event.h"

#define MACHINE_LOSES_EVENTS 0x1
#define MACHINE_MISSES_SWITCHES 0x2

/*
 * An array of struct event. Threads sleep, wake (also early), migrate, fork, exec (also from
 * a thread that is not the leader) and exit, inside syscalls, calls, goroutines and spans.
 */
GArray *random_machine_events(u32 seed, u32 steps, u32 faults);

#endif
