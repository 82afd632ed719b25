/* SPDX-License-Identifier: GPL-2.0-only */
/* Types, small macros and error reporting that every part of the collector uses. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define __printf(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* Integers as keys and values of GLib's containers. */
#define INT_KEY(value) ((void *)(uintptr_t)(value))
#define KEY_INT(pointer) ((u64)(uintptr_t)(pointer))

static inline void close_if_open(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}
#define __autoclose __attribute__((cleanup(close_if_open)))

/* Verbs, importers and capture features list themselves, in link order. */
#define REGISTER(list, type, object)                          \
	static const type *const registered_##list##_##object \
		__attribute__((used, section("wl_" #list))) = &(object)
#define DECLARE_REGISTRY(list, type)                                        \
	extern const type *const __start_wl_##list[] __attribute__((weak)); \
	extern const type *const __stop_wl_##list[] __attribute__((weak))
#define for_each_registered(list, it) \
	for (__auto_type it = &__start_wl_##list[0]; (it) < __stop_wl_##list; (it)++)

/* The user asked for something that makes no sense: exit status 2. */
#define EUSAGE 4096

void set_failure(const char *format, ...) __printf(1, 2);

/*
 * Keeps the message for the user, in this thread, and gives err, a negative
 * errno. The arguments may include failure() to add context to an earlier one.
 */
#define fail(err, ...)                    \
	({                                \
		int failed_with = (err);  \
		set_failure(__VA_ARGS__); \
		failed_with;              \
	})

static inline int negative_errno(void)
{
	int err = -errno;

	return err < 0 ? err : -EIO;
}

/* The same for a call that set errno, whose text is appended. */
#define fail_errno(format, ...)                                                  \
	({                                                                       \
		int saved_err = negative_errno();                                \
		set_failure(format ": %s", ##__VA_ARGS__, strerror(-saved_err)); \
		saved_err;                                                       \
	})

/* The last message; empty if there was none. */
const char *failure(void);

/* A line for the user on stderr, made safe for a terminal. */
void remark(const char *format, ...) __printf(1, 2);

u64 monotonic_ns(void);
u64 realtime_ns(void);

#endif
