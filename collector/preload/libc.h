/* SPDX-License-Identifier: MIT */
/*
 * All that the library takes from the C library. A dynamic loader refuses to start
 * a program if a preloaded library asks for a file, a version or a symbol that is
 * not there. So the library names no file and no version, and each reference is
 * weak: the same file then loads under musl and under any glibc. The link fails if
 * the code uses a symbol that is not listed here.
 */
#ifndef PRELOAD_LIBC_H
#define PRELOAD_LIBC_H

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

/* Without one of these, nothing is recorded. */
/* clang-format off */
#define LIBC_REQUIRED(F) \
	F(__errno_location) F(clock_gettime) F(dl_iterate_phdr) F(environ) F(getauxval) F(getcwd) \
	F(getenv) F(getpid) F(getppid) F(getrlimit) F(madvise) F(memcpy) F(memset) F(pthread_self) \
	F(readlink) F(shmat) F(shmctl) F(shmdt) F(stpcpy) F(strchr) F(strcmp) F(strlen) F(strrchr) \
	F(syscall)
/* clang-format on */

/* Before 2.34, glibc has most of these in libraries that a program may not load. */
#define LIBC_OPTIONAL(F)    \
	F(__libc_stack_end) \
	F(dladdr) F(dlclose) F(dlerror) F(dlopen) F(dlsym) F(pthread_getcpuclockid)

extern void *__libc_stack_end;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration */
#define DECLARE_WEAK(name) extern __typeof__(name) name __attribute__((weak));
LIBC_REQUIRED(DECLARE_WEAK)
LIBC_OPTIONAL(DECLARE_WEAK)

#endif
