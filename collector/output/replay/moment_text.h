/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread at an instant, in words and as JSON. Callers free the strings, which are raw text. */
#ifndef OUTPUT_REPLAY_MOMENT_TEXT_H
#define OUTPUT_REPLAY_MOMENT_TEXT_H

#include "analysis/replay/moment.h"
#include "output/format/json.h"

/* "1.000000250s": exact, and as the options take it. */
#define INSTANT_FORMAT "%" PRIu64 ".%09" PRIu64 "s"
#define INSTANT(ns) (ns) / NSEC_PER_SEC, (ns) % NSEC_PER_SEC

/* "read(3 pipe:123) = 5" */
char *syscall_span_text(const struct timeline *timeline, const struct thread *thread,
			const struct syscall_span *span);
/* Members of an open object. */
void syscall_span_json(struct json *json, const struct timeline *timeline,
		       const struct thread *thread, const struct syscall_span *span);

/* "worker/131", by its name at that time. */
void append_thread_name(GString *text, const struct moments *moments, const struct thread *thread,
			u64 time);

/* "blocked for 20.0 ms, until woken by worker/131" */
char *moment_state_text(const struct moments *moments, const struct moment *moment);

/* "as sampled 3 ms later"; NULL unless its frames are those of a sample. */
char *moment_sample_text(const struct moment *moment);

/* Some lines on stdout. */
void moment_print(const struct timeline *timeline, const struct moments *moments,
		  const struct moment *moment);
/* Members of an open object. */
void moment_json(struct json *json, const struct timeline *timeline, const struct moments *moments,
		 const struct moment *moment);

/* A register's value: in decimal, or in hexadecimal if it looks like an address. */
void append_word(GString *text, u64 word);

#endif
