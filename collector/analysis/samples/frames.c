// SPDX-License-Identifier: GPL-2.0-only
/*
 * The innermost frames of a stack are the same for every wait, so the name comes from further out:
 *
 *	pthread_cond_timedwait   plumbing
 *	PlatformEvent::park      plumbing
 *	JVM_Sleep                native            <- if the JVM gives no names
 *	java.lang.Thread.sleep   managed library
 *	Orders.retry             managed           <- if it does
 *	Orders.handle            managed
 *
 * It is the innermost frame of the highest rank that the stack has.
 */
#include "analysis/samples/frames.h"

static const char *const c_libraries[] = {
	"libc.so",  "libc-", "libpthread", "ld-", "libstdc++",
	"libgcc_s", "[vdso", "linux-vdso", NULL,
};

static const char *const vdso_functions[] = { "__vdso_",      "__kernel_", "[vdso",	"clock_get",
					      "gettimeofday", "getcpu",	   "getrandom", NULL };

static const char *const plumbing[] = {
	/* Where a program starts */
	"_start",
	"__libc_",
	/* C++ and Rust */
	"std::",
	"<std::",
	"core::",
	"<core::",
	"alloc::",
	"<alloc::",
	"__gthread_",
	"parking_lot",
	"tokio::runtime::",
	"mio::",
	/* Go */
	"runtime.",
	"runtime/",
	"syscall.",
	"internal/",
	"os.",
	"net.",
	"sync.",
	"bufio.",
	"io.",
	"time.",
	"context.",
	"fmt.",
	"log.",
	"os/",
	"net/",
	"crypto/tls.",
	"database/sql",
	"io/",
	"log/",
	"encoding/",
	"compress/",
	"golang.org/x/sync/",
	"golang.org/x/net/",
	"golang.org/x/sys/",
	/* CPython */
	"Py_",
	"PyObject_",
	"PyEval_",
	"PyRun_",
	"PyVectorcall_",
	"PyCFunction_",
	"PyThread_",
	"_Py",
	/* The JVM */
	"os::",
	"PlatformEvent::",
	"PlatformMonitor::",
	"Parker::",
	"PosixSemaphore::",
	"Monitor::",
	"Mutex::",
	"JavaThread::",
	"ObjectMonitor::",
	"ObjectSynchronizer::",
	"JavaCalls::",
	"Thread::call_run",
	"thread_native_entry",
	"thread_entry",
	"Interpreter",
	"StubRoutines",
	"call_stub",
	/* Node */
	"uv_cond_",
	"uv_sem_",
	"uv_mutex_",
	"v8::base::",
	"Builtins_",
	"Builtin:",
	"BytecodeHandler:",
	NULL,
};

static const char *const java_libraries[] = { "java.", "javax.", "jdk.", "sun.", "com.sun.", NULL };

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

static const char *file_name(const struct binary *binary)
{
	const char *slash = binary ? strrchr(binary->path, '/') : NULL;

	return slash ? slash + 1 : binary ? binary->path : "";
}

static bool is_in_c_library(const struct symbol *frame)
{
	/* Our own recordings give the vDSO no binary, since it is in no file. */
	if (!frame->binary)
		return frame->kind == WL_FRAME_NATIVE &&
		       has_any_prefix(frame->name, vdso_functions);
	return has_any_prefix(file_name(frame->binary), c_libraries);
}

static bool is_managed_library(const struct symbol *frame)
{
	/* A script's top level is below everything that it does, and so says least. */
	if (frame->kind == WL_FRAME_PYTHON)
		return strstr(frame->file, "/lib/python3") ||
		       strstr(frame->file, "/lib64/python3") ||
		       g_str_has_prefix(frame->file, "<frozen ") ||
		       !strcmp(frame->name, "<module>");
	return has_any_prefix(frame->name, java_libraries) ||
	       g_str_has_prefix(frame->file, "node:") || strstr(frame->file, "/node_modules/");
}

enum frame_rank frame_rank(const struct symbol *frame)
{
	if (!frame->named)
		return RANK_UNNAMED;
	if (frame->kind == WL_FRAME_PYTHON || frame->kind == WL_FRAME_JIT) {
		if (frame->kind == WL_FRAME_JIT && !*frame->file && !strchr(frame->name, '.'))
			return RANK_PLUMBING;
		return is_managed_library(frame) ? RANK_MANAGED_LIBRARY : RANK_MANAGED;
	}
	if (is_in_c_library(frame) || has_any_prefix(frame->name, plumbing))
		return RANK_PLUMBING;
	return RANK_NATIVE;
}

const struct binary *stack_interpreter(const struct stack *stack)
{
	const struct binary *inside = NULL;
	bool has_python = false;

	for (u32 i = 0; i < stack->depth; i++) {
		const struct symbol *frame = stack->frames[i];

		if (frame->kind == WL_FRAME_PYTHON)
			has_python = true;
		else if (has_python && frame->binary)
			return frame->binary;
		else if (strstr(file_name(frame->binary), "python3"))
			inside = frame->binary;
	}
	/* The stack is cut short, and has no native frame outside the Python ones. */
	return has_python ? inside : NULL;
}

const struct symbol *frame_running(const struct stack *stack)
{
	const struct binary *interpreter = stack_interpreter(stack);

	for (u32 i = 0; i < stack->depth; i++) {
		const struct symbol *frame = stack->frames[i];

		if (frame->kind == WL_FRAME_PYTHON)
			return frame;
		if (!interpreter || (frame->binary != interpreter && !is_in_c_library(frame)))
			break;
	}
	return stack->frames[0];
}

const struct symbol *frame_known_as(const struct stack *stack)
{
	enum frame_rank best = RANK_PLUMBING;
	const struct symbol *found = NULL;

	for (u32 i = 0; i < stack->depth; i++) {
		enum frame_rank rank = frame_rank(stack->frames[i]);

		if (rank > best) {
			best = rank;
			found = stack->frames[i];
		}
	}
	return found;
}

const struct symbol *frame_caller(const struct stack *stack, const struct symbol *frame)
{
	enum frame_rank rank = frame_rank(frame);
	bool is_outside = false;

	for (u32 i = 0; i < stack->depth; i++) {
		const struct symbol *other = stack->frames[i];

		if (is_outside && other->name != frame->name && frame_rank(other) >= rank)
			return other;
		is_outside |= other == frame;
	}
	return NULL;
}
